"""Jobs as the monitors show them: the rows of their tenants, added up."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from npumux_protocol.messages import TenantStatus


class Job(NamedTuple):
    name: str
    uid: int
    tenants: list[TenantStatus]

    @property
    def memory_used(self) -> int:
        return sum(each.memory_used for each in self.tenants)

    @property
    def device_seconds(self) -> float:
        return sum(each.device_seconds for each in self.tenants)

    @property
    def shared(self) -> TenantStatus:
        """A row that has the job's weight, cap and quota, and is suspended if all tenants are."""
        is_suspended = all(each.suspended for each in self.tenants)
        return self.tenants[0]._replace(suspended=is_suspended, deadline_seconds=None)


def jobs_of(tenants: Iterable[TenantStatus]) -> list[Job]:
    members = defaultdict[tuple[str, int], list[TenantStatus]](list)
    for tenant in tenants:
        if tenant.job:
            members[tenant.job, tenant.uid].append(tenant)
    return [Job(*key, rows) for key, rows in members.items()]


def without_shared(tenant: TenantStatus) -> TenantStatus:
    """A tenant's row, less what its job's row shows."""
    return tenant._replace(weight=1, cap=None, memory_quota=None) if tenant.job else tenant


class Selection(NamedTuple):
    """The tenants that were asked for on the command line. With no name, that is all of them."""

    name: str = ""
    is_job: bool = False

    def of(self, tenants: list[TenantStatus]) -> list[TenantStatus]:
        if not self.name:
            return tenants
        if not self.is_job:
            return [each for each in tenants if self.name in (str(each.id), each.name, each.job)]
        jobs = jobs_of(tenants)
        found = [job for job in jobs if job.name == self.name] or [
            job for job in jobs if self.name in (str(each.id) for each in job.tenants)
        ]
        return [each for job in found for each in job.tenants]

    @property
    def absence(self) -> str:
        """What to say if there are none."""
        if not self.name:
            return "No tenants."
        return f"No {'job' if self.is_job else 'tenant or job'} {self.name!r}."
