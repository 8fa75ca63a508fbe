"""A tenant's references to kernels. Each stays good until the tenant releases it."""

from collections.abc import Callable
from functools import partial

from npumux_protocol.codes import AclError, Code
from npumux_protocol.limits import COMPILES_PER_TENANT, FUSED_STEPS, KERNELS_PER_TENANT
from npumux_protocol.messages import Compile, Form, Release, Reply

from ...compiler.kernel import BUILTIN_KERNELS, Kernel
from ..tenant import Tenant, ViolationError
from .cache import Compilation, Waiter


def compile_kernel(tenant: Tenant, request: Compile) -> None:
    obtain(
        tenant,
        request.ticket,
        partial(_ask, tenant, request),
        partial(_equip, tenant, request.ticket),
    )


def obtain(
    tenant: Tenant, ticket: int, ask: Callable[[], Kernel | Compilation], then: Waiter
) -> None:
    """Calls `then` once, unless the tenant leaves first. The compilation goes on for others."""
    try:
        found = ask()
        if isinstance(found, Compilation):
            _await(tenant, ticket, found, then)
            return
    except AclError as error:
        then(error)
    else:
        then(_charged(tenant, found))


def _await(tenant: Tenant, ticket: int, compilation: Compilation, then: Waiter) -> None:
    budget, cache = tenant.kernel_budget, tenant.machine.kernels
    if budget.compiling == COMPILES_PER_TENANT:
        message = f"this process waits for {COMPILES_PER_TENANT} compilations, the most at once"
        raise AclError(Code.RT_OVER_LIMIT, message)
    charges = [budget.charge(compilation.size)]

    def finish(result: Kernel | AclError) -> None:
        del tenant.waits[ticket]
        charges.clear()
        budget.compiling -= 1
        then(_charged(tenant, result))

    tenant.begin_wait(ticket, partial(cache.leave, compilation, finish))
    budget.compiling += 1
    cache.join(compilation, finish)


def _charged(tenant: Tenant, result: Kernel | AclError) -> Kernel | AclError:
    try:
        return tenant.kernel_budget.charged_copy(result) if isinstance(result, Kernel) else result
    except AclError as error:
        return error


def release_kernel(tenant: Tenant, request: Release) -> None:
    if request.kernel not in BUILTIN_KERNELS:
        tenant.kernels.pop(request.kernel, None)


def _ask(tenant: Tenant, request: Compile) -> Kernel | Compilation:
    if len(tenant.kernels) + tenant.kernel_budget.compiling >= KERNELS_PER_TENANT:
        message = f"executors hold {KERNELS_PER_TENANT} kernels (launch or destroy some)"
        raise AclError(Code.RT_OVER_LIMIT, message)
    cache, uid = tenant.machine.kernels, tenant.user.uid
    if request.form == Form.PACKED:
        return cache.operator(uid, request.spec)
    if request.form == Form.JSON:
        return cache.operator_from_json(uid, request.spec)
    if request.form == Form.MODEL:
        return cache.model_call(uid, request.spec)
    if len(request.kernels) > FUSED_STEPS:
        raise ViolationError(f"its outline names more than {FUSED_STEPS} kernels")
    if not tenant.kernels.keys() >= set(request.kernels):
        raise ViolationError("its outline names an unknown kernel")
    return cache.fusion(uid, [tenant.kernels[each] for each in request.kernels], request.spec)


def _equip(tenant: Tenant, ticket: int, result: Kernel | AclError) -> None:
    """The answer waits until the tenant's engines can run the kernel."""
    machine, account = tenant.machine, tenant.account
    if isinstance(result, AclError) or result.extra is None or result.extra in account.libraries:
        _answer(tenant, ticket, result)
        return

    def finish(error: str) -> None:
        del tenant.waits[ticket]
        if not error:
            machine.scheduler.pool.equip(account, wanted)
        _answer(tenant, ticket, AclError(Code.RT_FEATURE_NOT_SUPPORT, error) if error else result)

    wanted = account.libraries | {result.extra}
    tenant.begin_wait(ticket, partial(machine.libraries.leave, wanted, finish))
    machine.libraries.join(wanted, finish)


def _answer(tenant: Tenant, ticket: int, result: Kernel | AclError) -> None:
    if isinstance(result, AclError):
        tenant.tell(Reply(ticket, result.code, result.message, 0, ()))
        return
    kernel_id = next(tenant.kernel_ids)
    tenant.kernels[kernel_id] = result
    tenant.tell(
        Reply(ticket, Code.NONE, "", 0, (kernel_id, result.name, result.spans, result.facts))
    )
