"""Maps a tenant's device memory into an engine, and gives NumPy views of it."""

import ctypes
import mmap
from bisect import bisect_right, insort
from typing import Any
from weakref import WeakValueDictionary, finalize

import ml_dtypes  # noqa: F401 (it teaches NumPy the name "bfloat16")
import numpy as np
from numpy.typing import NDArray

from ..compiler.kernel import Layout
from ..system import linux

Array = NDArray[Any]


class AddressSpace:
    def __init__(self) -> None:
        self._starts: list[int] = []
        self._mappings: dict[int, memoryview] = {}
        """The bytes from each start on. In a reservation they go on to its end, mapped or not."""
        self._ends: dict[int, int] = {}
        self._reservations = WeakValueDictionary[int, ctypes.Array[ctypes.c_char]]()
        """The host's addresses for each reservation, for as long as anything views them."""
        self._placed: dict[int, int] = {}
        """Where on the host each mapping of physical memory is."""

    def map(self, address: int, size: int, fd: int, offset: int) -> None:
        """Map a segment at a device address.

        The mapping starts on a page boundary, but views may reach only the `size` bytes given.
        """
        slack = offset % mmap.PAGESIZE
        mapping = mmap.mmap(fd, slack + size, offset=offset - slack)
        self._add(address, size, memoryview(mapping)[slack:])

    def place(self, address: int, size: int, fd: int, reservation: int, room: int) -> None:
        """Map physical memory into a reservation of `room` bytes, so that views can span it."""
        if (whole := self._reservations.get(reservation)) is None:
            start = linux.reserve_addresses(room)
            whole = self._reservations[reservation] = (ctypes.c_char * room).from_address(start)
            finalize(whole, linux.release_addresses, start, room)
        self._placed[address] = ctypes.addressof(whole) + address - reservation
        linux.map_file_at(self._placed[address], size, fd)
        self._add(address, size, memoryview(whole).cast("B")[address - reservation :])

    def unmap(self, address: int) -> None:
        size = self._ends.pop(address) - address
        if address in self._placed:
            linux.reserve_addresses(size, at=self._placed.pop(address))
        del self._mappings[address]
        self._starts.remove(address)

    def view(self, address: int, layout: Layout) -> Array:
        if layout.constant:
            return np.ndarray(layout.dims, layout.dtype, layout.constant, 0, layout.byte_strides)
        if layout.span == 0:
            return np.empty(layout.dims, layout.dtype)
        index = bisect_right(self._starts, address) - 1
        start = self._starts[index] if index >= 0 else None
        if start is None or not self._reaches(start, address + layout.span):
            raise ValueError(f"{layout.span} bytes at {address:#x} are not this tenant's memory")
        mapping = self._mappings[start]
        return np.ndarray(layout.dims, layout.dtype, mapping, address - start, layout.byte_strides)

    def rows_at(self, address: int, width: int, height: int = 1, pitch: int = 0) -> Array:
        span = (height - 1) * pitch + width
        return self.view(address, Layout("uint8", (height, width), (pitch, 1), span))

    def _add(self, address: int, size: int, data: memoryview) -> None:
        self._mappings[address], self._ends[address] = data, address + size
        insort(self._starts, address)

    def _reaches(self, start: int, end: int) -> bool:
        """Whether all between is mapped. Only the mappings of one reservation are ever adjacent."""
        while start < end and start in self._ends:
            start = self._ends[start]
        return start >= end
