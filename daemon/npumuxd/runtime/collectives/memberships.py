"""One tenant's side of HCCL: its ranks in communicators, and the calls that it queues in them."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from npumux_protocol.codes import AclError, Code
from npumux_protocol.limits import RANKS_PER_TENANT, STAGING_AREA_BYTES

from ...checker.shadow import Operation
from ...effects import Effect, OpenFile
from ...scheduler.pacing import Task
from ...scheduler.stream import Failure, Fence
from ..streams.contexts import Contexts
from ..streams.stream import TenantStream
from . import checking
from .channels import Part
from .communicators import Communicator, Directory
from .members import Member, Timeouts
from .plans import Plan
from .runs import Run
from .watchdog import Watchdog


class Membership(NamedTuple):
    """What an `HcclComm` stands for."""

    communicator: Communicator
    member: Member


class Collective(NamedTuple):
    """A call that has been checked, and is ready to be queued or captured."""

    membership: Membership
    plan: Plan
    epoch: int
    operation: Operation | None
    """For a checked tenant, the call as findings name it."""


@dataclass
class Group:
    """What a thread has called since `HcclGroupStart`."""

    depth: int = 0
    size: int = 0
    calls: dict[int, list[Collective]] = field(default_factory=dict)
    """By the handle of their stream."""
    joined: list[Membership] = field(default_factory=list)
    """The communicators for whose other ranks the end of the group waits."""


class Memberships:
    def __init__(self, contexts: Contexts, directory: Directory, effects: list[Effect]) -> None:
        self.by_handle: dict[int, Membership] = {}
        self.groups: dict[int, Group] = {}
        """By thread."""
        self.determinism = 0
        """It is only kept to be read back, since reductions always go in the order of ranks."""
        self.watchdog = Watchdog(contexts.process)
        self._contexts = contexts
        self._process = contexts.process
        self._directory = directory
        self._effects = effects
        self._leaving: set[Membership] = set()
        """Those that are destroyed, and wait for their last calls."""
        self._roots: list[Communicator] = []
        """Those whose root info it has made. They cannot form without it."""

    def open_root(self, key: Hashable) -> None:
        if len(self._roots) == RANKS_PER_TENANT:
            for each in self._roots:
                if not each.complete.is_pending:
                    each.withdraw()
            self._roots = [each for each in self._roots if each.complete.is_pending]
        if len(self._roots) == RANKS_PER_TENANT:
            message = f"this process has made {RANKS_PER_TENANT} root infos that are still unused"
            raise AclError(Code.RT_OVER_LIMIT, message)
        self._roots.append(Communicator(self._directory, key, self._process.account.uid))
        self._directory.forming[key] = self._roots[-1]

    def join(self, communicator: Communicator, rank: int, device: int, timeouts: Timeouts) -> int:
        """Takes a rank in a communicator that has accepted it. Returns the handle."""
        if len(self.by_handle) + len(self._leaving) >= RANKS_PER_TENANT:
            message = f"this process holds {RANKS_PER_TENANT} communicators (destroy some)"
            raise AclError(Code.RT_OVER_LIMIT, message)
        try:
            staging = self._contexts.frees.allocator.allocate(device, STAGING_AREA_BYTES)
        except AclError as error:
            raise AclError(error.code, f"no room for a staging area: {error.message}") from None
        self._effects.append(OpenFile(self._process.account.id, staging.segment.address))
        handle, member = (
            self._process.new_handle(),
            Member(self._contexts, device, rank, timeouts, staging),
        )
        self.by_handle[handle] = Membership(communicator, member)
        communicator.join(member)
        return handle

    def destroy(self, handle: int) -> Fence:
        """Leaves a communicator. The fence is reached once the calls made so far have ended."""
        communicator, member = membership = self.by_handle.pop(handle)
        self._leaving.add(membership)
        member.drained = drained = Fence(listeners=[partial(self._release, membership)])
        communicator.leave(member, "has destroyed the communicator", is_abrupt=False)
        if not member.unfinished and drained.is_pending:
            self._process.scheduler.reach(drained)
        return drained

    def submit(self, stream: TenantStream, calls: Sequence[Collective]) -> None:
        """Queues or captures calls that go on side by side. Raises if one is sure to fail."""
        if stream.capture is not None:
            replay = partial(self._replay, calls)
            stream.capture.store_external(stream, replay, waits=False, size=_size(calls))
        elif failure := self._start(calls, stream):
            raise AclError(failure.code, failure.message)

    def closing(self, device: int | None = None) -> Task:
        """Gives up its ranks on a device that it has reset, or all of them as it ends."""
        departure = "has ended" if device is None else "has reset its device"
        for handle, membership in [*self.by_handle.items()]:
            if device in (None, membership.member.device):
                self._leaving.add(self.by_handle.pop(handle))
            yield 1
        for communicator, member in [*self._leaving]:
            if device in (None, member.device):
                communicator.leave(member, departure, is_abrupt=True)
                self._release(Membership(communicator, member))
                yield 4
        if device is None:
            self.groups.clear()
            self.watchdog.close()
            message = f"the process that made the root info (pid {self._process.pid}) has ended"
            while self._roots:
                root = self._roots.pop()
                root.withdraw()
                root.give_up(
                    self._process.scheduler, Failure(Code.RT_SUSPECT_REMOTE_ERROR, message)
                )
                yield 1

    def _release(self, membership: Membership) -> None:
        self._leaving.discard(membership)
        membership.communicator.release(membership.member)

    def _replay(self, calls: Sequence[Collective], stream: TenantStream) -> None:
        if failure := self._start(calls, stream):
            stream.submit(failure)

    def _start(self, calls: Sequence[Collective], stream: TenantStream) -> Failure | None:
        """Queues those calls that can succeed, and returns why the first of the others cannot."""
        parts: dict[Part, Communicator] = {}
        operations: dict[Part, Operation] = {}
        failure = None
        for (communicator, member), plan, epoch, operation in calls:
            channel = communicator.channel(plan.pair)
            seat = member.rank if plan.pair is None else int(plan.terms.function == "HcclRecv")
            part = channel.call(seat, plan, member, stream, epoch)
            if isinstance(part, Failure):
                failure, member.error = failure or part, member.error or part
                continue
            parts[part] = communicator
            if operation is not None:
                operations[part] = operation
        if parts:
            endings = checking.feed(stream.check, parts, operations) if stream.check else ()
            Run(stream, parts, self.watchdog.watch).submit()
            for ending in endings:
                stream.submit(ending)
            stream.surcharge(size := _size(calls))
            self._process.charge(size)
        return failure


def _size(calls: Sequence[Collective]) -> int:
    """How many commands the calls count as, whether they are queued or captured."""
    return sum(4 + (0 if each.plan.pair else each.membership.communicator.size) for each in calls)
