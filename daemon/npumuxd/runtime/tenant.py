"""A tenant is one attached process. This joins the parts that each own some of its state."""

from dataclasses import dataclass, field

from npumux_protocol.codes import Code
from npumux_protocol.settings import Settings

from ..effects import TenantClosed, TenantId
from ..scheduler.pacing import Task, emptying
from ..scheduler.stream import Failure
from ..scheduler.tracer import Profile
from .access.membership import Membership
from .access.users import User
from .collectives.memberships import Memberships
from .faults.kinds import Fault
from .kernels.table import KernelTable
from .machine import Machine
from .memory.allocator import Allocator
from .memory.freeing import FreeGuard
from .memory.sharing import SharedMemory
from .memory.virtual import VirtualMemory
from .process import Process
from .streams.callbacks import Callbacks
from .streams.capture import Captures
from .streams.checking import ProcessCheck
from .streams.contexts import Contexts
from .streams.discards import Discards
from .streams.events import Events
from .streams.stream import Context

_DIED = Failure(Code.RT_STREAM_ABORT, "the process that was to record it has ended")


@dataclass
class ProcessOptions:
    """What a process has set for itself, from `aclInit` on."""

    init_count: int = 0
    is_finalized: bool = False
    """Whether the shim has been told to detach."""
    default_device: int | None = None
    has_model_directory: bool = False
    is_dump_open: bool = False
    compile: dict[int, bytes] = field(default_factory=dict)
    system: dict[int, int] = field(default_factory=dict)
    scope_names: dict[bytes, bytes] = field(default_factory=dict)
    """Each maps to itself, so that all marks share one copy."""
    core_limits: dict[tuple[int, int], int] = field(default_factory=dict)


class Tenant:
    def __init__(
        self, machine: Machine, tenant_id: TenantId, pid: int, settings: Settings, user: User
    ) -> None:
        self.machine = machine
        self.options = ProcessOptions()
        self.access = Membership(
            tenant_id, user, settings, len(machine.config.devices), machine.processes
        )
        self.account = self.access.account
        process = Process(
            self.account,
            pid,
            machine.scheduler,
            machine.effects,
            machine.handles,
            settings,
            user.findings,
        )
        self.process = process

        job_quota = self.access.job.quota if self.access.job else None
        self.allocator = Allocator(
            machine.memory, tenant_id, settings.quota_bytes, user.quota, job_quota
        )
        self.frees = FreeGuard(process, self.allocator)
        self.shared_memory = SharedMemory(machine.exports, self.frees)
        self.virtual_memory = VirtualMemory(process, machine.exports, self.frees)

        is_checked = settings.is_checked
        self.check = ProcessCheck(process, self.allocator, user.checker) if is_checked else None
        self.callbacks = Callbacks(process)
        self.captures = Captures(process, self.check)
        self.contexts = Contexts(process, self.frees, self.callbacks, self.captures, self.check)
        self.events = Events(process, machine.exports, self.contexts.resources)
        self.discards = Discards(process, self.frees)
        self.hccl = Memberships(self.contexts, machine.communicators, machine.effects)

        self.kernels = KernelTable(process, machine.kernels, machine.libraries)
        self.profile: Profile | None = None
        """The latest one, which is kept until it has been read."""

    def open_context(self, device: int, handle: int) -> Context:
        self.machine.faults.refuse(self.account.id, device, Fault.LOST, Fault.ECC)
        if device not in self.access.devices_in_use:
            self.machine.bookings.redeem(device, self.account.uid)
        self.access.enter(device, self.machine.config.max_processes)
        context = self.contexts.open(handle, device, self.access.visible_devices.index(device))
        self.machine.faults.enter(self.contexts, device)
        return context

    def close_context(self, context: Context) -> None:
        self.process.run(self._closing_context(context))

    def end_profile(self) -> None:
        if self.account.id in self.machine.tracer.profiles:
            with self.machine.retracing() as tracer:
                del tracer.profiles[self.account.id]

    def discarding_profile(self) -> Task:
        return emptying(self.profile.runs if self.profile else [])

    def close(self) -> None:
        """Gives the tenant's room to others at once, and takes its state apart in pieces.

        Each part closes in a task of its own, so that one that is damaged holds up no other.
        """
        self.process.has_left = True
        self.callbacks.exception_function = 0
        self.machine.faults.forget(self.account.id)
        self.end_profile()
        self.access.close()
        self.allocator.write_off()
        for task in (
            self.process.blocked_calls.close(),
            self._closing_contexts(),
            self.hccl.closing(),
            self.shared_memory.close(),
            self.virtual_memory.vacate(),
            self.allocator.close(),
            self.kernels.close(),
            self.discarding_profile(),
            self._leaving(),
        ):
            self.process.run(task)

    def _closing_context(self, context: Context) -> Task:
        """With a device's last context goes all else that the tenant has there."""
        if self.contexts.by_handle.get(context.handle) is not context or self.process.has_left:
            return
        yield from self.contexts.close(context)
        if not self.contexts.resources[device := context.device].contexts:
            self.machine.faults.leave(self.account.id, device)
            yield from self.events.close_all(device)
            yield from self.hccl.closing(device)
            yield from self.shared_memory.end_imports(device)
            yield from self.virtual_memory.vacate(device)
            yield from self.allocator.vacate(device)
            del self.contexts.resources[device]
            self.access.leave(device)

    def _closing_contexts(self) -> Task:
        for context in [*self.contexts.by_handle.values()]:
            yield from self.contexts.close(context, _DIED)
        for device in self.contexts.resources:
            yield from self.events.close_all(device, _DIED)

    def _leaving(self) -> Task:
        self.machine.scheduler.pool.dismiss(self.account)
        self.machine.effects.append(TenantClosed(self.account.id))
        yield 1
