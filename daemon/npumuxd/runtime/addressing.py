"""Finds the tenant or the job that an order names."""

from collections.abc import Collection
from typing import NamedTuple

from npumux_protocol.codes import AclError, Code
from npumux_protocol.messages import Order

from .access.jobs import Job
from .tenant import Tenant

_IDS_SHOWN = 20


class Addressee(NamedTuple):
    """One tenant, or a job with all of its tenants."""

    tenants: list[Tenant]
    job: Job | None = None

    @property
    def uid(self) -> int:
        return self.tenants[0].account.uid

    def __str__(self) -> str:
        if self.job is not None:
            return f"job {self.job.name!r} of user {self.uid}"
        account = self.tenants[0].account
        return f"tenant {account.id} ({account.name!r}) of user {self.uid}"


def whole_job(job: Job, tenants: Collection[Tenant]) -> Addressee:
    return Addressee([each for each in tenants if each.access.job is job], job)


def find_addressee(
    order: Order, wants_job: bool, tenants: Collection[Tenant], uid: int | None
) -> Addressee:
    """If a user is given, the addressee must be theirs."""
    found = _jobs(order, tenants) if wants_job else _tenants_or_jobs(order, tenants)
    if not found:
        missing = "job" if wants_job else "tenant"
        also = "" if wants_job else ", and no job of that name"
        raise ValueError(
            f"there is no {missing} {order.tenant!r:.300}{also} (npumux ps lists them)"
        )
    kind = "job" if found[0].job else "tenant"
    found = [each for each in found if uid in (None, each.uid)]
    if not found:
        message = f"that {kind} is another user's, and only an administrator can control it"
        raise AclError(Code.RT_NO_PERMISSION, message)
    if len(found) > 1:
        raise ValueError(_ambiguity(order.tenant, found))
    return found[0]


def _identified(order: Order, tenants: Collection[Tenant]) -> list[Tenant]:
    if order.stream:
        return [each for each in tenants if order.stream in each.contexts.streams]
    return [each for each in tenants if str(each.account.id) == order.tenant]


def _named_jobs(name: str, tenants: Collection[Tenant]) -> list[Addressee]:
    jobs = dict.fromkeys(each.access.job for each in tenants)
    return [whole_job(job, tenants) for job in jobs if job is not None and job.name == name]


def _jobs(order: Order, tenants: Collection[Tenant]) -> list[Addressee]:
    """A job is given by its name, or else by one of its tenants."""
    if named := _named_jobs(order.tenant, tenants):
        return named
    for tenant in _identified(order, tenants):
        if tenant.access.job is None:
            raise ValueError(f"tenant {tenant.account.id} is in no job")
        return [whole_job(tenant.access.job, tenants)]
    return []


def _tenants_or_jobs(order: Order, tenants: Collection[Tenant]) -> list[Addressee]:
    """An id comes before a name, and a name before the program, such as `python`."""
    if (identified := _identified(order, tenants)) or order.stream:
        return [Addressee([each]) for each in identified]
    name = order.tenant
    named = [
        Addressee([each])
        for each in tenants
        if each.account.name == name and (each.access.job is None or each.access.job.name != name)
    ]
    return _named_jobs(name, tenants) + named or [
        Addressee([each]) for each in tenants if each.process.settings.interpreter == name != ""
    ]


def _ambiguity(name: str, found: list[Addressee]) -> str:
    shown = found[:_IDS_SHOWN]
    if not any(each.job for each in found):
        ids = ", ".join(str(each.tenants[0].account.id) for each in shown)
        return f"{len(found)} tenants are named {name!r}: give an id ({ids})"
    ways = (f"{'--job ' * bool(each.job)}{each.tenants[0].account.id} for {each}" for each in shown)
    return f"{name!r} has {len(found)} meanings: give {', or '.join(ways)}"
