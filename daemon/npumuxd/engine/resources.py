"""What an engine may take of the host: threads, CPUs and scratch memory."""

import os
import resource
from collections.abc import Collection
from contextlib import suppress

import numpy as np
from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped]

from npumux_protocol.sizes import format_size

from ..system import linux
from . import libraries
from .settings import THREAD_VARIABLES

_WARM_UP_SHAPE = (128, 128)
"""Large enough that BLAS takes neither its path for small matrices nor a single thread."""


class Resources:
    """The fork server makes it, because finding BLAS is slow, and engines inherit it."""

    def __init__(self, scratch_bytes: int) -> None:
        self._scratch_bytes = scratch_bytes
        self._libraries = ThreadpoolController()
        self._all_cpus = os.sched_getaffinity(0)
        self._outer_limits = resource.getrlimit(resource.RLIMIT_DATA)
        self._idle_bytes = 0
        self._placement: tuple[int, Collection[int]] | None = None
        # Most engines keep this one, and then share the pages that it touches.
        self.set_placement(1, ())

    def set_placement(self, threads: int, cpus: Collection[int]) -> None:
        """The first call also begins to limit scratch memory."""
        if self._placement == (threads, cpus):
            return
        self._placement = threads, cpus
        resource.setrlimit(resource.RLIMIT_DATA, self._outer_limits)
        before = linux.private_bytes() if self._idle_bytes else 0
        for thread in os.listdir("/proc/self/task"):
            with suppress(ProcessLookupError):
                os.sched_setaffinity(int(thread), cpus or self._all_cpus)
        # Libraries that are yet to load read these.
        os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(threads)))
        self._libraries.limit(limits=threads)
        for library in libraries.loaded.values():
            library.use_threads(threads)
        # BLAS ends the process if it is refused its stacks and buffers, so it takes them now.
        matrix = np.zeros(_WARM_UP_SHAPE, np.float32)
        np.matmul(matrix, matrix)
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
