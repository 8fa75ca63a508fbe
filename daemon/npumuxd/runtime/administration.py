"""The orders that change running tenants, jobs and devices, such as `npumux set`."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from npumux_protocol.codes import AclError, Code
from npumux_protocol.messages import Order
from npumux_protocol.settings import HINTS, decode_environment, parse_floor, split_policy

from ..effects import Evict, TenantId
from ..scheduler.device import Level
from ..scheduler.policies.policy import Policy
from ..scheduler.policies.priority import Priority
from .access.jobs import SHARED
from .access.rules import Identity
from .addressing import Addressee, find_addressee, whole_job
from .faults.injector import Target
from .faults.kinds import Fault
from .machine import Machine
from .tenant import Tenant

PolicyFinder = Callable[[str, float | None], Callable[[], Policy]]
Evictor = Callable[[Evict], None]
Changes = Mapping[str, Any]
"""New values for fields of `Hints`."""


def obey(
    order: Order,
    asker: Identity,
    machine: Machine,
    tenants: Collection[Tenant],
    find_policy: PolicyFinder,
    evict: Evictor,
) -> str:
    """Carries out all of the order, or raises `AclError` and changes nothing.

    Returns a description of the tenant or job to which it went, if there is one.
    """
    values, is_admin = decode_environment(order.values), machine.config.rules.is_admin(asker)
    wants_job, uid = values.pop("job", None) is not None, None if is_admin else asker.uid
    try:
        if order.verb == "policy":
            if values and not is_admin:
                raise _forbidden("only an administrator can change a device's policy")
            _set_policy(machine, values, find_policy)
            return ""
        if order.verb == "inject" and not order.tenant and not wants_job:
            if "device" in values and not is_admin:
                raise _forbidden("only an administrator can inject a fault into a whole device")
            _inject(machine, [None], values)
            return ""
        found = find_addressee(order, wants_job, tenants, uid)
        if order.verb == "inject":
            _inject(machine, [each.account.id for each in found.tenants], values)
            return str(found)
        parts = _divide(order, found, _read_hints(values), tenants)
        if not is_admin:
            for addressee, changes in parts:
                _check_allowed(order, addressee, changes)
        for addressee, changes in parts:
            _manage(order, addressee, changes, machine, evict)
            _note_authority(order, addressee, changes, asker)
        return " and ".join(str(addressee) for addressee, _ in parts)
    except ValueError as error:
        raise AclError(Code.INVALID_PARAM, str(error)) from None


def enforce_rule(tenant: Tenant, evict: Evictor) -> None:
    """Applies its user's new rule. The tenant keeps what it holds, or is evicted."""
    user, streams = tenant.access.user, tenant.contexts.streams.values()
    if not all(map(user.rule.allows, tenant.access.devices_in_use)):
        evict(Evict(tenant.account.id, "its user's new rule forbids a device that it uses"))
        return
    with rescheduling(tenant.machine, [tenant]):
        for hints in {tenant.account.hints, tenant.access.payer, *(each.hints for each in streams)}:
            user.lower(hints)


@contextmanager
def rescheduling(machine: Machine, tenants: Collection[Tenant]) -> Iterator[None]:
    """For changing tenants' hints. The device time so far is charged under the old ones."""
    scheduler = machine.scheduler
    for device in {device for each in tenants for device in each.access.devices_in_use}:
        scheduler.devices[device].charge(scheduler.now)
    yield
    scheduler.reconsider(stream for each in tenants for stream in each.contexts.streams.values())


def _forbidden(message: str) -> AclError:
    return AclError(Code.RT_NO_PERMISSION, message)


def _divide(
    order: Order, found: Addressee, changes: Changes, tenants: Collection[Tenant]
) -> list[tuple[Addressee, Changes]]:
    """A weight or a cap that is given to a member of a job goes to the whole job."""
    job = found.tenants[0].access.job
    if job and order.verb == "set-stream" and "weight" in changes:
        raise ValueError(f"a stream has no weight of its own in job {job.name!r}, which has one")
    shared = {name: each for name, each in changes.items() if name in SHARED}
    if job is None or found.job or order.verb != "set" or not shared:
        return [(found, changes)]
    own = {name: each for name, each in changes.items() if name not in SHARED}
    return [(whole_job(job, tenants), shared), *[(found, own)] * bool(own)]


def _touched(order: Order, changes: Changes) -> set[str]:
    return {"is_suspended"} if order.verb in ("suspend", "resume") else {*changes}


def _check_allowed(order: Order, addressee: Addressee, changes: Changes) -> None:
    for tenant in addressee.tenants:
        if _touched(order, changes) & tenant.account.fixed:
            raise _forbidden(f"an administrator has decided that for tenant {tenant.account.id}")
    access = addressee.tenants[0].access
    access.user.check_hints(changes, replaced=access.payer)


def _note_authority(order: Order, addressee: Addressee, changes: Changes, asker: Identity) -> None:
    """Keeps a user from undoing what an administrator has done."""
    marks = [each.account.fixed for each in addressee.tenants]
    marks += [addressee.job.fixed] if addressee.job else []
    for fixed in marks:
        if order.verb == "resume":
            fixed -= _touched(order, changes)
        elif asker.uid != addressee.uid:
            fixed |= _touched(order, changes)


def _manage(
    order: Order, addressee: Addressee, changes: Changes, machine: Machine, evict: Evictor
) -> None:
    tenants, job = addressee
    if order.verb == "evict":
        for tenant in tenants:
            evict(Evict(tenant.account.id, "an operator asked for that"))
        return
    with rescheduling(machine, tenants):
        match order.verb:
            case "set" if job:
                job.change(changes)
            case "set":
                vars(tenants[0].account.hints).update(changes)
            case "set-stream" if stream := tenants[0].contexts.streams.get(order.stream):
                if stream.hints is stream.account.hints:
                    stream.hints = replace(stream.hints, cap=None)
                vars(stream.hints).update(changes)
            case "suspend" | "resume":
                for tenant in tenants:
                    tenant.account.is_suspended = order.verb == "suspend"
                if job:
                    job.is_suspended = order.verb == "suspend"
            case _:
                raise ValueError(f"there is no order {order.verb!r:.80}")


def _read_hints(values: Mapping[str, str]) -> dict[str, Any]:
    for name in values.keys() - HINTS.keys():
        raise ValueError(f"there is no hint {name!r:.80} (there are {', '.join(HINTS)})")
    return {HINTS[name].field: HINTS[name].parse(text) for name, text in values.items()}


def _read_device(machine: Machine, values: Mapping[str, str]) -> int | None:
    if "device" not in values:
        return None
    count = len(machine.config.devices)
    if values["device"] not in map(str, range(count)):
        raise ValueError(
            f"there is no device {values['device']:.80}: they go from 0 to {count - 1}"
        )
    return int(values["device"])


def _inject(machine: Machine, tenants: list[TenantId | None], values: Mapping[str, str]) -> None:
    name, at = values.get("fault", ""), values.get("at")
    targets = [Target(each, _read_device(machine, values)) for each in tenants]
    if name not in (*Fault, "reset"):
        raise ValueError(f"there is no fault {name!r:.80} (there are {', '.join(Fault)} and reset)")
    if Target(None, None) in targets:
        raise ValueError("name a tenant, a device, or both")
    if at is not None and not re.fullmatch("[1-9][0-9]{0,17}", at):
        raise ValueError(f"there is no command {at:.80}: they are counted from 1")
    if name == "reset":
        if at is not None:
            raise ValueError("a reset is done at once, and cannot wait for a command")
        for target in targets:
            machine.faults.heal(target)
        return
    for tenant in tenants[1:]:  # A refusal must come before anybody has been struck.
        machine.faults.check_room(tenant)
    for target in targets:
        machine.faults.inject(Fault(name), target, None if at is None else int(at))


def _set_policy(machine: Machine, values: Mapping[str, str], find_policy: PolicyFinder) -> None:
    """What the values leave out stays as it is. A floor outlasts a spell of another policy."""
    scheduler, only = machine.scheduler, _read_device(machine, values)
    name, level = _read_policy(values)
    plans = []
    for number in range(len(scheduler.devices)) if only is None else [only]:
        device = scheduler.devices[number]
        policy, floor = device.policy, machine.floors.get(number, device.policy.floor)
        if name or "floor" in values:
            wanted = name or policy.name
            if "floor" in values:
                floor = parse_floor(values["floor"])
            has_floor = "floor" in values or wanted == Priority.name
            policy = find_policy(wanted, floor if has_floor else None)()
        plans.append((number, device, policy, floor))
    for number, device, policy, floor in plans:
        machine.floors[number] = floor
        scheduler.adopt(device, policy, level or device.level)


def _read_policy(values: Mapping[str, str]) -> tuple[str | None, Level | None]:
    name, level = split_policy(values["name"]) if "name" in values else (None, None)
    if name == "":
        raise ValueError("the policy's name is missing (npumux policy --help lists them)")
    if (preempt := values.get("preempt")) is not None:
        if preempt not in ("1", "2", "3"):
            raise ValueError(f"there is no level {preempt:.80}: they go from 1 to 3")
        if level not in (None, int(preempt)):
            raise ValueError(f"the preemption level is given as both {level} and {preempt}")
        level = int(preempt)
    return name, None if level is None else Level(level)
