"""The orders that change running tenants and devices: `npumux set`, `suspend` and the like."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from npumux_protocol.codes import AclError, Code
from npumux_protocol.messages import Order
from npumux_protocol.settings import HINTS, decode_environment, parse_floor

from ..effects import Evict, TenantId
from ..scheduler.device import Level
from ..scheduler.policies.policy import Policy
from .access.rules import Identity
from .faults.injector import Target
from .faults.kinds import Fault
from .machine import Machine
from .tenant import Tenant

PolicyFinder = Callable[[str, float | None], Callable[[], Policy]]
Evictor = Callable[[Evict], None]


def obey(
    order: Order,
    asker: Identity,
    machine: Machine,
    tenants: Mapping[TenantId, Tenant],
    find_policy: PolicyFinder,
    evict: Evictor,
) -> None:
    """Carries out all of the order, or raises `AclError` and changes nothing."""
    values, is_admin = decode_environment(order.values), machine.config.rules.is_admin(asker)
    try:
        if order.verb == "policy":
            if values and not is_admin:
                raise _forbidden("only an administrator can change a device's policy")
            _set_policy(machine, values, find_policy)
            return
        if order.verb == "inject":
            found = _find(order, tenants, None if is_admin else asker.uid) if order.tenant else None
            if found is None and "device" in values and not is_admin:
                raise _forbidden("only an administrator can inject a fault into a whole device")
            _inject(machine, None if found is None else found.account.id, values)
            return
        tenant, changes = (
            _find(order, tenants, None if is_admin else asker.uid),
            _read_hints(values),
        )
        touched = {"is_suspended"} if order.verb in ("suspend", "resume") else changes.keys()
        if not is_admin:
            if touched & tenant.account.fixed:
                raise _forbidden(
                    f"an administrator has decided that for tenant {tenant.account.id}"
                )
            tenant.access.user.check_hints(changes, replaced=tenant.account.hints)
        _manage(order, tenant, changes, evict)
        if order.verb == "resume":
            tenant.account.fixed -= touched
        elif asker.uid != tenant.account.uid:
            tenant.account.fixed |= touched
    except ValueError as error:
        raise AclError(Code.INVALID_PARAM, str(error)) from None


def enforce_rule(tenant: Tenant, evict: Evictor) -> None:
    """Applies its user's new rule. The tenant keeps what it holds, or is evicted."""
    user, scheduler = tenant.access.user, tenant.machine.scheduler
    if not all(map(user.rule.allows, tenant.access.devices_in_use)):
        evict(Evict(tenant.account.id, "its user's new rule forbids a device that it uses"))
        return
    for device in tenant.access.devices_in_use:
        scheduler.devices[device].charge(scheduler.now)
    for hints in {tenant.account.hints, *(each.hints for each in tenant.contexts.streams.values())}:
        user.lower(hints)
    scheduler.reconsider(tenant.contexts.streams.values())


def _forbidden(message: str) -> AclError:
    return AclError(Code.RT_NO_PERMISSION, message)


def _manage(order: Order, tenant: Tenant, changes: Mapping[str, Any], evict: Evictor) -> None:
    scheduler, streams = tenant.machine.scheduler, list(tenant.contexts.streams.values())
    for device in tenant.access.devices_in_use:
        scheduler.devices[device].charge(scheduler.now)
    match order.verb:
        case "set":
            vars(tenant.account.hints).update(changes)
        case "set-stream" if stream := tenant.contexts.streams.get(order.stream):
            if stream.hints is tenant.account.hints:
                stream.hints = replace(stream.hints, cap=None)
            vars(stream.hints).update(changes)
        case "suspend" | "resume":
            tenant.account.is_suspended = order.verb == "suspend"
        case "evict":
            evict(Evict(tenant.account.id, "an operator asked for that"))
            return
        case _:
            raise ValueError(f"there is no order {order.verb!r:.80}")
    scheduler.reconsider(streams)


def _read_hints(values: Mapping[str, str]) -> dict[str, Any]:
    for name in values.keys() - HINTS.keys():
        raise ValueError(f"there is no hint {name!r:.80} (there are {', '.join(HINTS)})")
    return {HINTS[name].field: HINTS[name].parse(text) for name, text in values.items()}


def _find(order: Order, tenants: Mapping[TenantId, Tenant], uid: int | None) -> Tenant:
    """The tenant that the order names. If a user is given, it must be one of theirs."""
    if order.stream:
        found = [each for each in tenants.values() if order.stream in each.contexts.streams]
    else:
        found = [each for each in tenants.values() if str(each.account.id) == order.tenant]
        found = found or [each for each in tenants.values() if each.account.name == order.tenant]
    if not found:
        raise ValueError(f"there is no tenant {order.tenant!r:.300} (npumux ps lists them)")
    found = [each for each in found if uid in (None, each.account.uid)]
    if not found:
        raise _forbidden("that tenant is another user's, and only an administrator can control it")
    if len(found) > 1:
        ids = ", ".join(str(each.account.id) for each in found[:20])
        raise ValueError(f"{len(found)} tenants are named {order.tenant!r}: give an id ({ids})")
    return found[0]


def _read_device(machine: Machine, values: Mapping[str, str]) -> int | None:
    if "device" not in values:
        return None
    count = len(machine.config.devices)
    if values["device"] not in map(str, range(count)):
        raise ValueError(
            f"there is no device {values['device']:.80}: they go from 0 to {count - 1}"
        )
    return int(values["device"])


def _inject(machine: Machine, tenant: TenantId | None, values: Mapping[str, str]) -> None:
    name, at = values.get("fault", ""), values.get("at")
    target = Target(tenant, _read_device(machine, values))
    if name not in (*Fault, "reset"):
        raise ValueError(f"there is no fault {name!r:.80} (there are {', '.join(Fault)} and reset)")
    if target == Target(None, None):
        raise ValueError("name a tenant, a device, or both")
    if at is not None and not re.fullmatch("[1-9][0-9]{0,17}", at):
        raise ValueError(f"there is no command {at:.80}: they are counted from 1")
    if name != "reset":
        machine.faults.inject(Fault(name), target, None if at is None else int(at))
    elif at is None:
        machine.faults.heal(target)
    else:
        raise ValueError("a reset is done at once, and cannot wait for a command")


def _set_policy(machine: Machine, values: Mapping[str, str], find_policy: PolicyFinder) -> None:
    scheduler = machine.scheduler
    number = _read_device(machine, values)
    levels = {str(level.value): level for level in Level}
    if values.get("preempt", "1") not in levels:
        raise ValueError(f"there is no level {values['preempt']:.80}: they go from 1 to 3")
    floor = parse_floor(values["floor"]) if "floor" in values else None
    chosen = scheduler.devices if number is None else [scheduler.devices[number]]
    policies = [
        find_policy(values.get("name", each.policy.name), floor)()
        if values.keys() & {"name", "floor"}
        else each.policy
        for each in chosen
    ]
    for device, policy in zip(chosen, policies, strict=True):
        scheduler.adopt(device, policy, levels.get(values.get("preempt", ""), device.level))
