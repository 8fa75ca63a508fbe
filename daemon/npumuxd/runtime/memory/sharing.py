"""One tenant's exports and imports of device memory."""

from collections.abc import Callable
from dataclasses import dataclass

from npumux_protocol.codes import AclError, Code
from npumux_protocol.limits import EXPORTS_PER_TENANT

from ..access.exports import Export, Exports, Importer
from .allocator import Block, Holding


@dataclass(eq=False)
class MemoryExport(Export):
    holding: Holding
    block: Block
    address: int
    size: int

    @property
    def is_live(self) -> bool:
        return self.holding.is_live(self.block)


@dataclass
class Import:
    block: Block
    device: int
    """The importer's."""
    count: int = 0


class SharedMemory:
    def __init__(self, exports: Exports, holding: Holding, free: Callable[[Block], None]) -> None:
        self._directory = exports
        self._holding = holding
        self._free = free
        self._exports: dict[bytes, MemoryExport] = {}
        self._imports: dict[bytes, Import] = {}

    def export(
        self, block: Block, address: int, size: int, uid: int, pids: set[int] | None
    ) -> bytes:
        if len(self._exports) == EXPORTS_PER_TENANT:
            message = f"{EXPORTS_PER_TENANT} keys are exported (close some with aclrtIpcMemClose)"
            raise AclError(Code.RT_OVER_LIMIT, message)
        export = MemoryExport(self._holding, block, address, size)
        key = self._directory.publish(export, uid, pids)
        self._exports[key] = export
        return key

    def exported(self, key: bytes) -> MemoryExport:
        if key not in self._exports:
            raise AclError(Code.RT_PARAM_INVALID, "this process has no memory under the key")
        return self._exports[key]

    def claim(self, key: bytes, importer: Importer, device: int) -> Block:
        export = self._directory.claim(MemoryExport, key, importer)
        if not export.is_live:
            raise AclError(Code.RT_PARAM_INVALID, "the exporter has freed this memory")
        if key not in self._imports:
            if len(self._imports) == EXPORTS_PER_TENANT:
                raise AclError(Code.RT_OVER_LIMIT, f"{EXPORTS_PER_TENANT} keys are imported")
            block = self._holding.borrow(export.holding, export.block, export.address, export.size)
            self._imports[key] = Import(block, device)
        self._imports[key].count += 1
        return self._imports[key].block

    def close_key(self, key: bytes) -> None:
        if key in self._imports:
            self._imports[key].count -= 1
            if not self._imports[key].count:
                self._free(self._imports.pop(key).block)
        else:
            self._directory.withdraw(self.exported(key))
            del self._exports[key]

    def depart_from(self, device: int) -> None:
        for key in [key for key, each in self._imports.items() if each.device == device]:
            self._free(self._imports.pop(key).block)

    def close(self) -> None:
        while self._imports:
            self._free(self._imports.popitem()[1].block)
        while self._exports:
            self._directory.withdraw(self._exports.popitem()[1])
