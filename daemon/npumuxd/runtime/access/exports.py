"""What tenants offer to each other, by key."""

from dataclasses import dataclass, field
from hashlib import sha256
from itertools import count
from typing import NamedTuple, TypeVar

from npumux_protocol.codes import AclError, Code
from npumux_protocol.limits import IMPORTERS_PER_EXPORT

KEY_BYTES = 64

T = TypeVar("T", bound="Export")


class Importer(NamedTuple):
    pid: int
    uid: int


@dataclass(eq=False, kw_only=True, slots=True)
class Export:
    """Memory, an event or a notify that other processes can import."""

    key: bytes = b""
    uid: int = 0
    pids: set[int] | None = field(default=None)
    """The processes that may import it. None admits those of its user that have the key."""

    def admit(self, pids: tuple[int, ...]) -> None:
        if not pids:
            raise AclError(Code.RT_PARAM_INVALID, "the list of process ids is empty")
        if self.pids is not None:
            if len(self.pids.union(pids)) > IMPORTERS_PER_EXPORT:
                message = f"at most {IMPORTERS_PER_EXPORT} processes can be on an allow-list"
                raise AclError(Code.RT_PARAM_INVALID, message)
            self.pids.update(pids)


class Exports:
    """The directory of all tenants' exports."""

    def __init__(self, seed: bytes) -> None:
        self._seed = seed
        self._serials = count()
        self._by_key: dict[bytes, Export] = {}

    def publish(
        self, export: Export, uid: int, pids: set[int] | None, digits: int = KEY_BYTES
    ) -> bytes:
        """Returns the export's key, which nobody can guess from other keys without the seed."""
        if not export.key:
            digest = sha256(b"%d:%b" % (next(self._serials), self._seed))
            export.key = digest.hexdigest()[:digits].encode()
            export.uid, export.pids = uid, pids
            self._by_key[export.key] = export
        return export.key

    def withdraw(self, export: Export) -> None:
        self._by_key.pop(export.key, None)

    def claim(self, kind: type[T], key: bytes, importer: Importer) -> T:
        export = self._by_key.get(key)
        if type(export) is not kind:
            raise AclError(
                Code.RT_PARAM_INVALID,
                "nothing of this kind is exported under the key (has its exporter let go of it?)",
            )
        pid, uid = importer
        # Every process outside the daemon's namespace has pid 0.
        if uid != export.uid and (export.pids is None or not pid):
            raise AclError(
                Code.RT_NO_PERMISSION,
                "the key is another user's, who must put this process on an allow-list",
            )
        if export.pids is not None and pid not in export.pids:
            raise AclError(
                Code.RT_NO_PERMISSION,
                f"process {pid} is not on the exporter's allow-list (have it set the import pid)",
            )
        return export
