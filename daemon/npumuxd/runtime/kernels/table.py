"""One tenant's references to kernels. Each stays good until the tenant releases it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import count

from npumux_protocol.codes import AclError, Code
from npumux_protocol.limits import (
    COMPILES_PER_TENANT,
    FUSED_STEPS,
    KERNELS_PER_TENANT,
    SCALAR_BYTES,
)
from npumux_protocol.messages import Advisory, Compile, Form, Reply

from ...compiler.kernel import BUILTIN_KERNELS, Kernel, code_of
from ...scheduler.pacing import Task
from ..process import Process, ViolationError
from .budget import KernelBudget
from .cache import Compilation, KernelCache, Waiter
from .libraries import LibraryLoads

_COMPILE_EFFORT = 16
_SPEC_BYTES_PER_EFFORT = 8
_MOST_ADVISORIES = 100


class KernelTable:
    def __init__(self, process: Process, cache: KernelCache, libraries: LibraryLoads) -> None:
        self.by_id = dict(BUILTIN_KERNELS)
        self.budget = KernelBudget()
        self._process = process
        self._cache = cache
        self._libraries = libraries
        self._ids = count(max(BUILTIN_KERNELS) + 1)
        self._compiling = 0
        self._advised: set[str] = set()

    def for_launch(self, kernel_id: int, addresses: bytes, scalars: bytes) -> Kernel:
        kernel = self.by_id.get(kernel_id)
        if kernel is None or len(addresses) != 8 * len(kernel.spans) or len(scalars) > SCALAR_BYTES:
            raise ViolationError(f"it launched kernel {kernel_id}, unknown or with bad arguments")
        return kernel

    def compile(self, request: Compile) -> None:
        """Answers the request with a new reference, or with the reason why there is none."""
        self._process.charge(_COMPILE_EFFORT + len(request.spec) // _SPEC_BYTES_PER_EFFORT)
        ticket = request.ticket
        self.obtain(ticket, partial(self._look_up, request), partial(self._heed_chip, ticket))

    def obtain(
        self, ticket: int, look_up: Callable[[], Kernel | Compilation], then: Waiter
    ) -> None:
        """Gives `then` the tenant's own copy of a kernel, or an error, unless the tenant leaves."""
        try:
            found = look_up()
            if isinstance(found, Compilation):
                self._await(ticket, found, then)
                return
        except AclError as error:
            then(error)
        else:
            self._process.run(self._delivering(found, then))

    def release(self, kernel_id: int) -> None:
        if kernel_id not in BUILTIN_KERNELS and (kernel := self.by_id.pop(kernel_id, None)):
            self._process.charge(len(kernel.stages) // 8)

    def close(self) -> Task:
        while self.by_id:
            yield 1 + len(self.by_id.popitem()[1].stages) // 8

    def _look_up(self, request: Compile) -> Kernel | Compilation:
        if len(self.by_id) + self._compiling >= KERNELS_PER_TENANT:
            message = f"executors hold {KERNELS_PER_TENANT} kernels (launch or destroy some)"
            raise AclError(Code.RT_OVER_LIMIT, message)
        cache, uid = self._cache, self._process.account.uid
        if request.form == Form.PACKED:
            return cache.operator(uid, request.spec)
        if request.form == Form.JSON:
            return cache.operator_from_json(uid, request.spec)
        if request.form == Form.MODEL:
            return cache.model_call(uid, request.spec)
        if request.form == Form.IMAGE:
            return cache.image_call(uid, request.spec)
        if len(request.kernels) > FUSED_STEPS:
            raise ViolationError(f"its outline names more than {FUSED_STEPS} kernels")
        if not self.by_id.keys() >= set(request.kernels):
            raise ViolationError("its outline names an unknown kernel")
        return cache.fusion(uid, [self.by_id[each] for each in request.kernels], request.spec)

    def _await(self, ticket: int, compilation: Compilation, then: Waiter) -> None:
        if self._compiling == COMPILES_PER_TENANT:
            message = f"this process waits for {COMPILES_PER_TENANT} compilations, the most at once"
            raise AclError(Code.RT_OVER_LIMIT, message)
        charges = [self.budget.charge(compilation.size)]

        def finish(result: Kernel | AclError) -> None:
            self._process.blocked_calls.end(ticket)
            charges.clear()
            self._compiling -= 1
            self._process.run(self._delivering(result, then))

        self._process.blocked_calls.begin(ticket, partial(self._cache.leave, compilation, finish))
        self._compiling += 1
        self._cache.join(compilation, finish)

    def _delivering(self, result: Kernel | AclError, then: Waiter) -> Task:
        """Copies a kernel, with each of its stages, so that the copies carry the charge for it."""
        if isinstance(result, Kernel):
            try:
                charge = self.budget.charge_for(result)
            except AclError as error:
                result = error.with_traceback(None)
            else:
                stages = []
                for piece, stage in result.stages:
                    stages.append((piece, replace(stage, spans=result.spans, charge=charge)))
                    yield 2
                result = replace(result, stages=tuple(stages), charge=charge)
        if not self._process.has_left:
            then(result)

    def _heed_chip(self, ticket: int, result: Kernel | AclError) -> None:
        """Refuses or warns of an operator that the chip would refuse, as the tenant has asked.

        The checker reports such a kernel when it is launched, so a checked tenant is not warned.
        """
        settings = self._process.settings
        if isinstance(result, Kernel) and result.chip_refusal and not result.is_fused:
            if settings.is_strict:
                result = AclError(code_of(result.chip_refusal_code), result.chip_refusal)
            elif not settings.is_checked:
                self.advise(result.chip_refusal)
        self._load_library(ticket, result)

    def advise(self, refusal: str) -> None:
        """Warns the program, once, of something that the chip would refuse."""
        if refusal in self._advised or len(self._advised) == _MOST_ADVISORIES:
            return
        self._advised.add(refusal)
        text = f"{refusal}. npumux lets it pass, unless you run with --strict"
        if len(self._advised) == _MOST_ADVISORIES:
            text += ". Further such calls are not shown"
        self._process.tell(Advisory(text))

    def _load_library(self, ticket: int, result: Kernel | AclError) -> None:
        """Holds the answer back until the tenant's engines can run the kernel."""
        account, calls = self._process.account, self._process.blocked_calls
        if (
            isinstance(result, AclError)
            or result.extra is None
            or result.extra in account.libraries
        ):
            self._answer(ticket, result)
            return

        def finish(error: str) -> None:
            calls.end(ticket)
            if error:
                self._answer(ticket, AclError(Code.RT_FEATURE_NOT_SUPPORT, error))
            else:
                self._process.scheduler.pool.equip(account, wanted)
                self._answer(ticket, result)

        wanted = account.libraries | {result.extra}
        calls.begin(ticket, partial(self._libraries.leave, wanted, finish))
        self._libraries.join(wanted, finish)

    def _answer(self, ticket: int, result: Kernel | AclError) -> None:
        if isinstance(result, AclError):
            self._process.tell(Reply(ticket, result.code, result.message, 0, ()))
            return
        kernel_id = next(self._ids)
        self.by_id[kernel_id] = result
        described = kernel_id, result.name, result.spans, result.facts
        self._process.tell(Reply(ticket, Code.NONE, "", 0, described))
