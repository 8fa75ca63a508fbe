"""One tenant's exports and imports of device memory."""

from dataclasses import dataclass

from npumux_protocol.codes import AclError, Code
from npumux_protocol.limits import EXPORTS_PER_TENANT

from ...scheduler.pacing import Task
from ..access.exports import Export, Exports, Importer
from .allocator import Allocator
from .blocks import Block
from .freeing import FreeGuard


@dataclass(eq=False)
class MemoryExport(Export):
    allocator: Allocator
    block: Block
    address: int
    size: int


@dataclass
class Import:
    block: Block
    device: int
    """The device that the importer was using."""
    count: int = 0


class SharedMemory:
    def __init__(self, exports: Exports, frees: FreeGuard) -> None:
        self._directory = exports
        self._frees = frees
        self._exports: dict[bytes, MemoryExport] = {}
        self._imports: dict[bytes, Import] = {}

    def export(
        self, block: Block, address: int, size: int, uid: int, pids: set[int] | None
    ) -> bytes:
        if len(self._exports) == EXPORTS_PER_TENANT:
            message = f"{EXPORTS_PER_TENANT} keys are exported (close some with aclrtIpcMemClose)"
            raise AclError(Code.RT_OVER_LIMIT, message)
        export = MemoryExport(self._frees.allocator, block, address, size)
        key = self._directory.publish(export, uid, pids)
        self._exports[key] = export
        self._frees.allocator.has_shared = True
        return key

    def exported(self, key: bytes) -> MemoryExport:
        if key not in self._exports:
            raise AclError(Code.RT_PARAM_INVALID, "this process has no memory under the key")
        return self._exports[key]

    def claim(self, key: bytes, importer: Importer, device: int, is_checked: bool) -> Block:
        export = self._directory.claim(MemoryExport, key, importer)
        if not export.allocator.is_live(export.block):
            raise AclError(Code.RT_PARAM_INVALID, "the exporter has freed this memory")
        if key not in self._imports:
            if len(self._imports) == EXPORTS_PER_TENANT:
                raise AclError(Code.RT_OVER_LIMIT, f"{EXPORTS_PER_TENANT} keys are imported")
            source = export.allocator, export.block, export.address, export.size
            self._imports[key] = Import(self._frees.allocator.borrow(*source), device)
            offset = export.address - export.block.address
            has_same_checker = is_checked and importer.uid == export.uid
            share_shadow(export.block, offset, self._imports[key].block, has_same_checker)
        self._imports[key].count += 1
        self._frees.allocator.has_shared = True
        return self._imports[key].block

    def close_key(self, key: bytes) -> Block | None:
        """Returns the imported block, if this has freed it."""
        if key in self._imports:
            self._imports[key].count -= 1
            if not self._imports[key].count:
                self._frees.free(block := self._imports.pop(key).block)
                return block
        else:
            self._directory.withdraw(self.exported(key))
            del self._exports[key]
        return None

    def end_imports(self, device: int | None = None) -> Task:
        """Ends the imports that were made on the device, or all of them."""
        for key in [*reversed(self._imports)]:
            if device in (None, self._imports[key].device):
                self._frees.free(self._imports.pop(key).block)
            yield 3

    def close(self) -> Task:
        yield from self.end_imports()
        while self._exports:
            self._directory.withdraw(self._exports.popitem()[1])
            yield 1


def share_shadow(source: Block, offset: int, block: Block, has_same_checker: bool) -> None:
    """If the exporter's checker cannot see the importer's writes, it must assume them."""
    if (shadow := source.shadow) is None:
        return
    if has_same_checker:
        block.shadow, block.shadow_offset = shadow, offset
    else:
        shadow.is_initialised = True
