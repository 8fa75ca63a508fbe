"""The memfds behind tenants' segments. The daemon hands them out, and never maps them."""

import logging
import os
import sys
import threading
from collections import OrderedDict
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import NamedTuple

from npumux_protocol.codes import AclError, Code

from ..effects import TenantId
from ..system import linux

log = logging.getLogger(__name__)

_PIECE_BYTES = 2 << 20


class Shredder:
    """Gives pages back to the host, whoever still maps them.

    A gigabyte takes some 200 ms, so a thread does it. It works in pieces, because an engine
    that faults on the same file cannot be stopped until the piece is done.
    """

    def __init__(self) -> None:
        self._files: SimpleQueue[tuple[int, int]] = SimpleQueue()
        threading.Thread(target=self._work, name="shredder", daemon=True).start()

    def shred(self, fd: int, size: int) -> None:
        self._files.put((fd, size))

    def _work(self) -> None:
        while True:
            fd, size = self._files.get()
            try:
                for offset in range(0, size, _PIECE_BYTES):
                    linux.punch_hole(fd, offset, _PIECE_BYTES)
            except OSError as error:
                log.warning("freed memory stays in use until it is unmapped: %s", error)
            os.close(fd)


@dataclass(eq=False)
class File:
    """A memory file. It is made when the shim first asks for it, so a failure has a caller."""

    size: int
    fd: int | None = None
    users: int = 1


class Place(NamedTuple):
    """Where physical memory is mapped."""

    address: int
    reservation: int
    reservation_size: int


class Window(NamedTuple):
    """A segment: all of a file of the tenant's own, or the part of another's that it imported."""

    file: File
    offset: int
    size: int
    is_own: bool
    is_physical: bool = False
    """Engines map physical memory only where the tenant has, and each such place is a window."""
    place: Place | None = None


@dataclass(eq=False)
class Mappings:
    """Which of a tenant's segments one engine has mapped."""

    outdated: OrderedDict[int, None]
    """The keys of those that it has yet to map or unmap, oldest change first."""
    mapped: dict[int, int] = field(default_factory=dict)
    """The address of each that it has mapped."""


class Segments:
    """One tenant's segments by address, and its mappings of physical memory by number."""

    def __init__(self, shredder: Shredder, tenant: TenantId = 0) -> None:
        self.tenant = tenant
        self.windows: dict[int, Window] = {}
        self._shredder = shredder
        self._mappers: set[Mappings] = set()

    def add_mapper(self) -> Mappings:
        mappings = Mappings(OrderedDict.fromkeys(self.windows))
        self._mappers.add(mappings)
        return mappings

    def remove_mapper(self, mappings: Mappings) -> None:
        self._mappers.remove(mappings)

    def add(self, address: int, size: int, is_physical: bool = False) -> None:
        self.windows[address] = Window(File(size), 0, size, True, is_physical)

    def borrow(self, address: int, size: int, lent: Window, offset: int) -> None:
        lent.file.users += 1
        self.windows[address] = Window(lent.file, offset, size, False, lent.is_physical)
        self._changed(address)

    def map(self, number: int, segment: int, place: Place) -> None:
        physical = self.windows[segment]
        physical.file.users += 1
        self.windows[number] = Window(physical.file, 0, physical.size, False, place=place)
        self._changed(number)

    def open(self, address: int) -> int:
        window = self.windows.get(address)
        if window is None or not window.is_own:
            raise AclError(Code.RT_PARAM_INVALID, f"{address:#x} is not this tenant's")
        if window.file.fd is None:
            window.file.fd = linux.sealed_memfd("npumux-memory", window.size)
            self._changed(address)
        return window.file.fd

    def read_word(self, address: int, offset: int) -> int:
        file, start, *_ = self.windows[address]
        word = b"" if file.fd is None else os.pread(file.fd, 8, start + offset)
        return int.from_bytes(word, sys.byteorder)

    def drop(self, address: int) -> None:
        file = self.windows.pop(address).file
        file.users -= 1
        self._changed(address)
        if not file.users and file.fd is not None:
            self._shredder.shred(file.fd, file.size)

    def _changed(self, address: int) -> None:
        for mappings in self._mappers:
            if address in self.windows or address in mappings.mapped:
                mappings.outdated[address] = None
            else:
                mappings.outdated.pop(address, None)
