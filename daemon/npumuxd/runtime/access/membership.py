"""One tenant's standing under the daemon's rules: its user, its job, and its devices."""

from collections import Counter
from functools import cached_property

from npumux_protocol.codes import AclError, Code
from npumux_protocol.settings import Settings

from ...effects import TenantId
from ...scheduler.stream import Account, Hints
from .jobs import Job
from .users import User


class Membership:
    """It counts the tenant against its user's limits, and against each device's."""

    def __init__(
        self,
        tenant: TenantId,
        user: User,
        settings: Settings,
        device_count: int,
        processes: Counter[int],
    ) -> None:
        """`processes` counts the tenants of all users on each device."""
        self.user = user
        self.account = Account(tenant, user.hints_for(settings), settings.name, user.uid)
        self.job: Job | None = None
        self.devices_in_use: set[int] = set()
        self._wanted_devices = settings.visible_devices
        self._device_count = device_count
        self._processes = processes
        if settings.job:
            self.job = user.jobs.setdefault(settings.job, Job(settings.job, user.team))
            self.job.join(self.account, settings)
        user.payers.add(self.payer)
        user.tenant_count += 1

    @property
    def payer(self) -> Hints:
        return self.account.job or self.account.hints

    @cached_property
    def visible_devices(self) -> list[int]:
        """The machine's devices, by the ids that this tenant uses. Raises if it sees none."""
        return self.user.rule.visible(self._wanted_devices, self._device_count)

    def enter(self, device: int, max_processes: int | None) -> None:
        """Raises `AclError` if the tenant may not begin to use the device."""
        if device in self.devices_in_use:
            return
        if self._processes[device] == max_processes:
            raise AclError(
                Code.RT_DEV_SETUP_ERROR,
                f"{max_processes} processes use the device, "
                "the most that npumuxd --max-processes allows",
            )
        self.user.check_device(device)
        self.devices_in_use.add(device)
        self._count(device, 1)

    def leave(self, device: int) -> None:
        if device in self.devices_in_use:
            self.devices_in_use.remove(device)
            self._count(device, -1)

    def close(self) -> None:
        for device in [*self.devices_in_use]:
            self.leave(device)
        self.user.tenant_count -= 1
        if self.job is not None:
            self.job.members.remove(self.account)
            if self.job.members:
                return
            del self.user.jobs[self.job.name]
        self.user.payers.remove(self.payer)

    def _count(self, device: int, change: int) -> None:
        self._processes[device] += change
        self.user.tenants_on[device] += change
