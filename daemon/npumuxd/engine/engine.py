"""An engine's main loop: receive a batch of commands, run it, and report the result."""

import errno
import os
import socket
from functools import lru_cache, partial
from time import monotonic_ns

import msgpack
import numpy as np

from npumux_protocol.limits import CACHED_KERNELS

from ..checker.remarks import Remark
from ..compiler.kernel import PROGRAMS, Program
from ..system.packets import PACKET_BYTES, Joiner
from .address_space import AddressSpace
from .binding import Bound, bind, bind_program
from .lane import Lane
from .messages import (
    CODEC,
    FINISHED,
    NO_CHECKS,
    PAUSE,
    Checks,
    Define,
    Forget,
    Map,
    OpenLane,
    Report,
    Run,
    SetPlacement,
    Started,
    Unmap,
)
from .resources import Resources

_FD_SPACE = socket.CMSG_SPACE(8)
_BOUND_PROGRAMS = 64
"""How many fused programs are cached. It is small, since one may hold thousands of views."""


class Engine:
    """Runs one tenant's kernels. It knows nothing of streams or events."""

    def __init__(self, connection: socket.socket, page: memoryview, resources: Resources) -> None:
        self._connection = connection
        self._page = page
        self._resources = resources
        self._space = AddressSpace()
        self._checks = NO_CHECKS
        self._lane: Lane | None = None
        self._kernels: dict[int, Define] = {}
        self._bound = lru_cache(CACHED_KERNELS)(self._bind)
        self._program = lru_cache(_BOUND_PROGRAMS)(self._decode_program)
        self._bound_program = lru_cache(_BOUND_PROGRAMS)(self._bind_program)

    def serve(self) -> None:
        np.seterr(all="ignore")  # Infinities and NaNs are results, as on the device.
        self._connection.send(CODEC.encode(Started()))
        buffer, joiner = memoryview(bytearray(PACKET_BYTES)), Joiner()
        while True:
            size, ancillary, _, _ = self._connection.recvmsg_into([buffer], _FD_SPACE)
            if not size:
                return
            if (message := joiner.add(buffer[:size])) is None:
                continue
            match CODEC.decode(message):
                case Run() as batch:
                    self._connection.send(CODEC.encode(self._run(batch)))
                case OpenLane() as opening:
                    self._serve_lane(opening, *_descriptors(ancillary, 2))
                case Define() as definition:
                    self._kernels[definition.kernel] = definition
                case Forget():
                    self._kernels.clear()
                case SetPlacement(threads, cpus):
                    self._resources.set_placement(threads, cpus)
                case Checks() as checks:
                    self._checks = checks
                case Map(address, length, offset, reservation, room):
                    (fd,) = _descriptors(ancillary, 1)
                    if reservation:
                        self._space.place(address, length, fd, reservation, room)
                    else:
                        self._space.map(address, length, fd, offset)
                    os.close(fd)
                case Unmap(address):
                    self._bound.cache_clear()
                    self._bound_program.cache_clear()
                    self._space.unmap(address)

    def _serve_lane(self, opening: OpenLane, tokens: int, tenant_fd: int) -> None:
        if self._lane is None:
            with self._resources.outside_scratch():  # ZeroMQ's threads need stacks.
                self._lane = Lane(self._connection, self._page, opening.name, tenant_fd)
        os.close(tenant_fd)
        news = self._lane.serve(opening, tokens, self._kernels, self._run)
        os.close(tokens)
        if news is not None:
            self._connection.send(CODEC.encode(news))

    def _run(self, batch: Run) -> Report:
        page, bound, is_timed = self._page, self._bound, batch.is_timed
        finished, error, ends = 0, "", []
        for kernel, addresses, scalars in zip(*batch[:3], strict=True):
            if page[PAUSE]:
                break
            try:
                call = bound(kernel, addresses)
                outcome = call(*msgpack.unpackb(scalars)) if scalars else call()
            except MemoryError as fault:
                error = f"{self._kernels[kernel].name} {self._resources.explain(fault)}"
                break
            except Exception as fault:
                error = f"{self._kernels[kernel].name} failed: {fault!r:.1000}"
                break
            page[FINISHED] = finished = finished + 1
            if is_timed:
                ends.append(monotonic_ns())
            if type(outcome) is Remark:
                return Report(finished, "", tuple(ends), outcome)
        return Report(finished, error, tuple(ends))

    def _bind(self, kernel: int, addresses: bytes) -> Bound:
        recipe = self._kernels[kernel].recipe
        if recipe.program:
            return partial(self._run_program, kernel, addresses)
        return bind(recipe, memoryview(addresses).cast("Q"), self._space, self._checks)

    def _run_program(self, kernel: int, addresses: bytes) -> object:
        return self._bound_program(kernel, addresses)()

    def _bind_program(self, kernel: int, addresses: bytes) -> Bound:
        words = memoryview(addresses).cast("Q")
        return bind_program(self._program(kernel), words, self._space, self._checks)

    def _decode_program(self, kernel: int) -> Program:
        return PROGRAMS.decode(self._kernels[kernel].recipe.program)


def _descriptors(ancillary: list[tuple[int, int, bytes]], count: int) -> list[int]:
    fds = memoryview(ancillary[0][2]).cast("i").tolist() if ancillary else []
    if len(fds) != count:
        raise OSError(errno.EMFILE, "a descriptor from the daemon was dropped")
    return fds
