"""The one bounded cache of kernels, shared by all tenants, and the compilations on their way.

A kernel that falls out lives on for as long as a tenant or a queued command names it.
"""

import json
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import count

import msgpack
from cachetools import LRUCache

from npumux_protocol.codes import AclError, Code
from npumux_protocol.limits import BYTES_A_PLACE, CACHED_KERNELS, COMPILE_SECONDS
from npumux_protocol.messages import CacheStatus, Refused
from npumux_protocol.wire import decode_kernel_spec

from ..compiler.fusion import name_of, normal_form
from ..compiler.jobs import Fuse, Job, Outcome
from ..compiler.kernel import BUILTIN_KERNELS, Blueprint, Kernel, build
from ..compiler.operator import compile_operator, signature_of
from ..effects import Effect, KillCompiler, StartCompiling
from ..scheduler.scheduler import Scheduler
from ..scheduler.stream import Alarm

Key = bytes | str
Waiter = Callable[[Kernel | AclError], None]


@dataclass(eq=False)
class Compilation:
    key: Key
    job: Job
    size: int
    serial: int
    waiters: list[Waiter] = field(default_factory=list)


class KernelCache:
    """A request gives a kernel at once, or a compilation to wait for, or raises `AclError`."""

    def __init__(self, scheduler: Scheduler, effects: list[Effect]) -> None:
        self._scheduler = scheduler
        self._effects = effects
        self._ids = count(max(BUILTIN_KERNELS) + 1)
        self._kernels = LRUCache[Key, Kernel](
            CACHED_KERNELS, lambda kernel: 1 + kernel.size // BYTES_A_PLACE
        )
        self._pending: dict[Key, Compilation] = {}
        self._queue: deque[Compilation] = deque()
        """The first is in the compile process."""
        self._alarm: Alarm | None = None
        self._hits = self._misses = self._joins = 0

    def status(self) -> CacheStatus:
        return CacheStatus(
            len(self._kernels), len(self._queue), self._hits, self._misses, self._joins
        )

    def operator(self, packed: bytes) -> Kernel | Compilation:
        if found := self._find(packed):
            return found
        spec = decode_kernel_spec(packed)
        if signature := signature_of(spec):
            return self._keep(packed, compile_operator(signature, spec), len(packed))
        return self._enqueue(packed, spec, len(packed))

    def operator_from_json(self, text: bytes) -> Kernel | Compilation:
        try:
            packed = msgpack.packb(json.loads(text))
        except (ValueError, OverflowError, RecursionError) as error:
            raise AclError(Code.INVALID_PARAM, f"the call holds a bad value: {error}") from None
        return self.operator(packed)

    def fusion(self, kernels: Sequence[Kernel], outline: bytes) -> Kernel | Compilation:
        form = normal_form(kernels, outline)
        name = name_of(form)
        return self._find(name) or self._enqueue(name, Fuse(form), len(form) + len(outline))

    def compiled(self, serial: int, outcome: Outcome) -> None:
        if not self._queue or self._queue[0].serial != serial:
            return
        done = self._queue.popleft()
        del self._pending[done.key]
        self._scheduler.alarms.cancel(self._alarm)
        while self._queue and not self._queue[0].waiters:
            del self._pending[self._queue.popleft().key]
        if self._queue:
            self._start()
        result: Kernel | AclError
        if isinstance(outcome, Refused):
            result = AclError(Code(outcome.code), outcome.message)
        else:
            result = self._keep(done.key, outcome, done.size)
        while done.waiters:
            done.waiters.pop(0)(result)

    def _find(self, key: Key) -> Kernel | Compilation | None:
        if kernel := self._kernels.get(key):
            self._hits += 1
            return kernel
        if compilation := self._pending.get(key):
            self._joins += 1
            return compilation
        self._misses += 1
        return None

    def _keep(self, key: Key, blueprint: Blueprint, size: int) -> Kernel:
        kernel = self._kernels[key] = build(blueprint, self._ids, size)
        return kernel

    def _enqueue(self, key: Key, job: Job, size: int) -> Compilation:
        compilation = self._pending[key] = Compilation(key, job, size, next(self._ids))
        self._queue.append(compilation)
        if len(self._queue) == 1:
            self._start()
        return compilation

    def _start(self) -> None:
        first, scheduler = self._queue[0], self._scheduler
        self._effects.append(StartCompiling(first.serial, first.job))
        deadline = scheduler.now + COMPILE_SECONDS * 1_000_000_000
        self._alarm = scheduler.alarms.set(deadline, partial(self._give_up, first.serial))

    def _give_up(self, serial: int) -> None:
        self._effects.append(KillCompiler())
        message = f"compiling took more than {COMPILE_SECONDS} s"
        self.compiled(serial, Refused(Code.OP_LOAD_FAILED, message))
