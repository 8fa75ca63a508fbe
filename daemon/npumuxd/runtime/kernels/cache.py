"""The one bounded cache of kernels, and the compilations on their way.

Only the tenants of one user share, since a quick answer would tell what another user compiled.
A kernel that falls out lives on for as long as a tenant or a queued command names it.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import count

import msgpack
from cachetools import LRUCache

from npumux_protocol.chip import Chip
from npumux_protocol.codes import AclError, Code
from npumux_protocol.images import ImageCall
from npumux_protocol.limits import BYTES_A_CACHE_SLOT, CACHED_KERNELS, COMPILE_SECONDS
from npumux_protocol.messages import CacheStatus, Refused
from npumux_protocol.models import ModelCall
from npumux_protocol.wire import decode_kernel_spec, decode_part

from ...compiler.fusion import name_of, normal_form
from ...compiler.images import compile_image_call
from ...compiler.jobs import Fuse, Job, LargeCall, Outcome
from ...compiler.kernel import BUILTIN_KERNELS, Blueprint, Kernel, build, code_of
from ...compiler.models import compile_model_call
from ...compiler.operator import check_bounds, compile_operator, signature_of
from ...effects import Effect, KillCompiler, StartCompiling
from ...scheduler.scheduler import Scheduler
from ...scheduler.stream import Alarm

_OPERANDS_IN_THE_LOOP = 384
"""A call with more takes over 10 ms to check, so it goes to the compile process."""

Uid = int
Key = tuple[Uid, bytes | str]
Waiter = Callable[[Kernel | AclError], None]


@dataclass(eq=False)
class Compilation:
    key: Key
    job: Job
    size: int
    serial: int
    waiters: list[Waiter] = field(default_factory=list)


class KernelCache:
    """Each look-up returns a kernel or a compilation to wait for, or raises `AclError`."""

    def __init__(self, scheduler: Scheduler, effects: list[Effect], chip: Chip) -> None:
        self._chip = chip
        self._scheduler = scheduler
        self._effects = effects
        self._ids = count(max(BUILTIN_KERNELS) + 1)
        self._kernels = LRUCache[Key, Kernel](
            CACHED_KERNELS, lambda kernel: 1 + kernel.size // BYTES_A_CACHE_SLOT
        )
        self._pending: dict[Key, Compilation] = {}
        self._queues: dict[Uid, dict[Compilation, None]] = {}
        """Users take turns, in this order."""
        self._running: Compilation | None = None
        self._alarm: Alarm | None = None
        self._hits = self._misses = self._joins = 0

    def status(self) -> CacheStatus:
        return CacheStatus(
            len(self._kernels), len(self._pending), self._hits, self._misses, self._joins
        )

    def operator(self, uid: Uid, packed: bytes) -> Kernel | Compilation:
        key = uid, packed
        if found := self._find(key):
            return found
        spec = decode_kernel_spec(packed)
        check_bounds(spec)
        signature = signature_of(spec)
        if signature and len(spec.inputs) + len(spec.outputs) <= _OPERANDS_IN_THE_LOOP:
            return self._keep(key, compile_operator(signature, spec, self._chip), len(packed))
        job = LargeCall(spec, self._chip.name) if signature else spec
        return Compilation(key, job, len(packed), next(self._ids))

    def operator_from_json(self, uid: Uid, text: bytes) -> Kernel | Compilation:
        try:
            packed = msgpack.packb(json.loads(text))
        except (ValueError, OverflowError, RecursionError) as error:
            raise AclError(Code.INVALID_PARAM, f"the call holds a bad value: {error}") from None
        return self.operator(uid, packed)

    def model_call(self, uid: Uid, packed: bytes) -> Kernel | Compilation:
        key = uid, packed
        return self._find(key) or self._keep(
            key, compile_model_call(decode_part(ModelCall, packed)), len(packed)
        )

    def image_call(self, uid: Uid, packed: bytes) -> Kernel | Compilation:
        key = uid, packed
        return self._find(key) or self._keep(
            key, compile_image_call(decode_part(ImageCall, packed), self._chip), len(packed)
        )

    def fusion(self, uid: Uid, kernels: Sequence[Kernel], outline: bytes) -> Kernel | Compilation:
        form = normal_form(kernels, outline, self._chip)
        key, size = (uid, name_of(form)), len(form) + len(outline)
        return self._find(key) or Compilation(key, Fuse(form), size, next(self._ids))

    def join(self, compilation: Compilation, waiter: Waiter) -> None:
        """Waits for a compilation. The first waiter puts it in the queue."""
        compilation.waiters.append(waiter)
        if compilation.key not in self._pending:
            self._pending[compilation.key] = compilation
            self._queues.setdefault(compilation.key[0], {})[compilation] = None
            if self._running is None:
                self._start_next()

    def leave(self, compilation: Compilation, waiter: Waiter) -> None:
        """Stops waiting. A compilation that has not begun is cancelled with its last waiter."""
        compilation.waiters.remove(waiter)
        if not compilation.waiters and compilation is not self._running:
            self._forget(compilation)

    def compiled(self, serial: int, outcome: Outcome) -> None:
        done = self._running
        if done is None or done.serial != serial:
            return
        self._running = None
        self._scheduler.alarms.cancel(self._alarm)
        self._forget(done)
        if (uid := done.key[0]) in self._queues:
            self._queues[uid] = self._queues.pop(uid)
        if self._queues:
            self._start_next()
        result: Kernel | AclError
        if isinstance(outcome, Refused):
            result = AclError(code_of(outcome.code), outcome.message)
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

    def _forget(self, compilation: Compilation) -> None:
        uid, _ = compilation.key
        del self._pending[compilation.key], self._queues[uid][compilation]
        if not self._queues[uid]:
            del self._queues[uid]

    def _start_next(self) -> None:
        queue, scheduler = next(iter(self._queues.values())), self._scheduler
        first = self._running = next(iter(queue))
        self._effects.append(StartCompiling(first.serial, first.job))
        deadline = scheduler.now + COMPILE_SECONDS * 1_000_000_000
        self._alarm = scheduler.alarms.set(deadline, partial(self._give_up, first.serial))

    def _give_up(self, serial: int) -> None:
        self._effects.append(KillCompiler())
        message = f"compiling took more than {COMPILE_SECONDS} s"
        self.compiled(serial, Refused(Code.OP_LOAD_FAILED, message))
