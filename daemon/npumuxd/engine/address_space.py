"""Maps a tenant's device memory into an engine, and gives NumPy views of it."""

import mmap
from bisect import bisect_right, insort
from typing import Any

import ml_dtypes  # noqa: F401 (it teaches NumPy the name "bfloat16")
import numpy as np
from numpy.typing import NDArray

from ..compiler.kernel import Layout

Array = NDArray[Any]


class AddressSpace:
    def __init__(self) -> None:
        self._starts: list[int] = []
        self._mappings: dict[int, memoryview] = {}

    def map(self, address: int, size: int, fd: int, offset: int) -> None:
        """Map a segment at a device address.

        The mapping starts on a page boundary, but views may reach only the `size` bytes given.
        """
        slack = offset % mmap.PAGESIZE
        mapping = mmap.mmap(fd, slack + size, offset=offset - slack)
        self._mappings[address] = memoryview(mapping)[slack:]
        insort(self._starts, address)

    def unmap(self, address: int) -> None:
        del self._mappings[address]
        self._starts.remove(address)

    def view(self, address: int, layout: Layout) -> Array:
        if layout.constant:
            return np.ndarray(layout.dims, layout.dtype, layout.constant, 0, layout.byte_strides)
        if layout.span == 0:
            return np.empty(layout.dims, layout.dtype)
        index = bisect_right(self._starts, address) - 1
        start = self._starts[index] if index >= 0 else None
        if start is None or address + layout.span > start + len(self._mappings[start]):
            raise ValueError(f"{layout.span} bytes at {address:#x} are not this tenant's memory")
        mapping = self._mappings[start]
        return np.ndarray(layout.dims, layout.dtype, mapping, address - start, layout.byte_strides)

    def rows_at(self, address: int, width: int, height: int = 1, pitch: int = 0) -> Array:
        span = (height - 1) * pitch + width
        return self.view(address, Layout("uint8", (height, width), (pitch, 1), span))
