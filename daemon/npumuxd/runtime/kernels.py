"""A tenant's references to kernels. Each stays good until the tenant releases it."""

from collections.abc import Callable
from functools import partial

from npumux_protocol.codes import AclError, Code
from npumux_protocol.limits import KERNELS_PER_TENANT
from npumux_protocol.messages import Compile, Form, Release, Reply

from ..compiler.kernel import BUILTIN_KERNELS, Kernel
from .kernel_cache import Compilation, Waiter
from .tenant import Tenant, ViolationError


def compile_kernel(tenant: Tenant, request: Compile) -> None:
    obtain(
        tenant,
        request.ticket,
        partial(_ask, tenant, request),
        partial(_answer, tenant, request.ticket),
    )


def obtain(
    tenant: Tenant, ticket: int, ask: Callable[[], Kernel | Compilation], then: Waiter
) -> None:
    """Calls `then` once, unless the tenant leaves first. The compilation goes on for others."""
    try:
        found = ask()
    except AclError as error:
        then(error)
        return
    if isinstance(found, Kernel):
        then(found)
        return

    def finish(result: Kernel | AclError) -> None:
        del tenant.waits[ticket]
        then(result)

    tenant.begin_wait(ticket, partial(found.waiters.remove, finish))
    found.waiters.append(finish)


def release_kernel(tenant: Tenant, request: Release) -> None:
    if request.kernel not in BUILTIN_KERNELS:
        tenant.kernels.pop(request.kernel, None)


def _ask(tenant: Tenant, request: Compile) -> Kernel | Compilation:
    if len(tenant.kernels) >= KERNELS_PER_TENANT:
        message = f"executors hold {KERNELS_PER_TENANT} kernels (launch or destroy some)"
        raise AclError(Code.RT_OVER_LIMIT, message)
    cache = tenant.machine.kernels
    if request.form == Form.PACKED:
        return cache.operator(request.spec)
    if request.form == Form.JSON:
        return cache.operator_from_json(request.spec)
    if not tenant.kernels.keys() >= set(request.kernels):
        raise ViolationError("its outline names an unknown kernel")
    return cache.fusion([tenant.kernels[each] for each in request.kernels], request.spec)


def _answer(tenant: Tenant, ticket: int, result: Kernel | AclError) -> None:
    if isinstance(result, AclError):
        tenant.tell(Reply(ticket, result.code, result.message, 0, ()))
        return
    kernel_id = next(tenant.kernel_ids)
    tenant.kernels[kernel_id] = result
    tenant.tell(
        Reply(ticket, Code.NONE, "", 0, (kernel_id, result.name, result.spans, result.facts))
    )
