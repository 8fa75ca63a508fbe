"""Device memory, and the streams that use it."""

import threading
from collections.abc import Callable
from ctypes import byref, c_int64
from typing import Self

import acl

from .._native import library
from .._native.errors import check, value
from .._protocol.codes import Code
from .streams import Stream, current_stream, refuse_in_scope, this_thread

_STREAMS_REMEMBERED = 8


class Storage:
    """A block of device memory, freed once this object is gone and its streams are done with it.

    Threads do not share streams as they do in PyTorch, so use by another thread is put in order
    here. Between the streams of one thread that is the program's job.
    """

    __slots__ = ("__weakref__", "_streams", "_writer", "address", "context")

    def __init__(self, size: int, is_for_kernel: bool = False) -> None:
        stream = this_thread.scope._stream if this_thread.scope else current_stream()
        self.context = stream._context
        self._writer = stream if is_for_kernel else None
        self._streams = {stream} if is_for_kernel else set()
        self.address = 0
        if size:
            address, status = _allocate(stream, size, is_for_kernel)
            if status == Code.RT_MEMORY_ALLOCATION:
                # Queued work may be all that holds some blocks.
                check(self.context.call(acl.rt.synchronize_device))
                address, status = _allocate(stream, size, is_for_kernel)
            self._own(value((address, status)))

    @classmethod
    def adopted(cls, address: int) -> Self:
        """Take over a block that the current stream's latest command writes. 0 is no block."""
        storage = cls(0, is_for_kernel=True)
        if address:
            storage._own(address)
        return storage

    @property
    def block(self) -> int:
        """The start of the allocation. Storages that may overlap have the same."""
        return self.address

    def _own(self, address: int) -> None:
        self.address = address
        library.when_gone(self, _discard, address, self._streams, self.context)

    def read_on(self, stream: Stream) -> None:
        if stream not in self._streams:
            if self._writer and self._writer._context is not stream._context:
                stream.wait(self._writer)
            self._remember(stream)

    def write_on(self, stream: Stream) -> None:
        if self._writer is not stream or len(self._streams) > 1:
            for other in [
                each for each in [*self._streams] if each._context is not stream._context
            ]:
                stream.wait(other)
                self._streams.discard(other)
            self._writer = stream
            self._remember(stream)

    def await_writes(self) -> None:
        refuse_in_scope()
        if self._writer:
            self._writer.synchronize()

    def await_uses(self) -> None:
        refuse_in_scope()
        for stream in [*self._streams]:
            stream.synchronize()

    def _remember(self, stream: Stream) -> None:
        if stream not in self._streams and len(self._streams) >= _STREAMS_REMEMBERED:
            self._streams -= {each for each in self._streams - {self._writer} if each.is_done()}
        self._streams.add(stream)


class _Lender(threading.local):
    allocate: Callable[[int], Storage] | None = None
    """Set while outputs and workspaces must come from another library's allocator."""


lender = _Lender()


def kernel_storage(size: int) -> Storage:
    """Allocate memory that the current stream will write before anything else touches it."""
    return lender.allocate(size) if lender.allocate else Storage(size, is_for_kernel=True)


def _allocate(stream: Stream, size: int, is_for_kernel: bool) -> tuple[int, int]:
    if not is_for_kernel:
        return stream._context.call(acl.rt.malloc_align32, size, 0)
    address = c_int64()
    status = library.malloc_in_order(size, stream._handle, byref(address))
    return address.value, status


def _discard(address: int, streams: set[Stream], _context: object) -> None:
    library.discard(address, [stream._handle for stream in streams])
