"""Limits what an engine uses of the host: threads, CPUs and scratch memory."""

import os
import resource
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

import numpy as np
from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped]

from npumux_protocol.sizes import format_size

from ..system import linux
from . import libraries
from .settings import THREAD_VARIABLES

_WARM_UP_SHAPE = (128, 128)
"""A product this large makes BLAS use all its threads, and not its path for small matrices."""


class Resources:
    """One engine's limits. The fork server creates this, because finding BLAS is slow."""

    def __init__(self, scratch_bytes: int) -> None:
        self._scratch_bytes = scratch_bytes
        self._libraries = ThreadpoolController()
        self._all_cpus = os.sched_getaffinity(0)
        self._outer_limits = resource.getrlimit(resource.RLIMIT_DATA)
        self._idle_bytes = 0
        self._placement: tuple[int, Collection[int]] | None = None
        # Most engines keep this placement, so they share the pages that its warm-up touches.
        self.set_placement(1, ())

    def set_placement(self, threads: int, cpus: Collection[int]) -> None:
        """Compute with this many threads on these CPUs, and limit scratch memory from now on."""
        if self._placement == (threads, cpus):
            return
        self._placement = threads, cpus
        with self.outside_scratch():
            for thread in os.listdir("/proc/self/task"):
                with suppress(ProcessLookupError):
                    os.sched_setaffinity(int(thread), cpus or self._all_cpus)
            # Libraries that load later read their thread count from these variables.
            os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(threads)))
            self._libraries.limit(limits=threads)
            for library in libraries.loaded.values():
                library.use_threads(threads)
            # BLAS exits if it cannot get its stacks and buffers, so it must allocate them before
            # the limit applies.
            matrix = np.zeros(_WARM_UP_SHAPE, np.float32)
            np.matmul(matrix, matrix)

    @contextmanager
    def outside_scratch(self) -> Iterator[None]:
        """Memory that is taken in this block does not count as scratch memory."""
        resource.setrlimit(resource.RLIMIT_DATA, self._outer_limits)
        before = linux.private_bytes() if self._idle_bytes else 0
        yield
        self._idle_bytes += linux.private_bytes() - before
        soft, hard = self._outer_limits
        most = self._idle_bytes + self._scratch_bytes
        if soft == resource.RLIM_INFINITY or most < soft:
            resource.setrlimit(resource.RLIMIT_DATA, (most, hard))

    def explain(self, fault: MemoryError) -> str:
        detail = f": {fault!s:.200}" if str(fault) else ""
        return (
            f"ran out of scratch memory{detail} (an operator may use "
            f"{format_size(self._scratch_bytes)} if the host has it, "
            "which is `scratch` under [limits] in the daemon's config)"
        )
