"""A communicator: the ranks that have joined it, and the channels between them."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from hashlib import sha256

from npumux_protocol.codes import AclError, Code
from npumux_protocol.limits import STAGING_AREA_BYTES

from ...scheduler.scheduler import Scheduler
from ...scheduler.stream import Failure, Fence
from .channels import Channel
from .members import Member

_COLLECTIVE_BYTES = STAGING_AREA_BYTES // 2
"""The part of a staging area that collectives use. The rest is divided among the receivers."""


class Directory:
    """The machine's communicators that still lack a rank, by the key with which ranks find them."""

    def __init__(self, seed: bytes) -> None:
        self.daemon_id = sha256(b"communicators:" + seed).hexdigest()[:16].encode()
        self.forming: dict[Hashable, Communicator] = {}


@dataclass(eq=False)
class Communicator:
    directory: Directory
    key: Hashable
    uid: int
    size: int = 0
    """The first rank to join sets it, and the name."""
    given_name: str = ""
    members: dict[int, Member] = field(default_factory=dict)
    """By rank. Those that have left stay here, so that they can be named."""
    complete: Fence = field(default_factory=Fence)
    """Reached once all ranks have joined."""
    candidates: Sequence[Member | None] = ()
    """For a sub-communicator, the member of its parent that is to take each rank, if known."""
    _channels: dict[tuple[int, int] | None, Channel] = field(default_factory=dict)

    @property
    def name(self) -> str:
        """What messages call it."""
        return repr(self.given_name)

    @property
    def absent_ranks(self) -> list[int]:
        return [each for each in range(self.size) if each not in self.members]

    def check_newcomer(self, size: int, rank: int, device: int) -> None:
        if self.members and size != self.size:
            first = next(iter(self.members))
            problem = f"rank {first} gave {self.size} ranks, but rank {rank} gave {size}"
        elif rank in self.members:
            problem = (
                f"{self.members[rank]} has joined already, and this process gave that rank too"
            )
        elif twins := [each for each in self.members.values() if each.device == device]:
            problem = (
                f"{twins[0]} and rank {rank} are both on device {device} "
                "(set a device of its own in each rank)"
            )
        else:
            return
        raise AclError(Code.RT_PARAM_INVALID, f"the ranks of {self.name} disagree: {problem}")

    def join(self, member: Member) -> None:
        self.members[member.rank] = member
        for other in self.members.values():
            if other.contexts.frees.allocator.is_live(other.staging):
                member.see(other)
                if other is not member:
                    other.see(member)
            else:
                self.leave(other, other.departure or "has ended", is_abrupt=True)
        member.contexts.process.charge(4 * len(self.members))
        if len(self.members) == self.size:
            self.withdraw()
            if self.complete.is_pending:
                member.contexts.process.scheduler.reach(self.complete)

    def channel(self, pair: tuple[int, int] | None) -> Channel:
        if pair not in self._channels:
            if pair is None:
                channel = Channel(self.name, range(self.size), (0, _COLLECTIVE_BYTES // 2))
            else:
                half = (STAGING_AREA_BYTES - _COLLECTIVE_BYTES) // (
                    2 << (self.size - 1).bit_length()
                )
                start = _COLLECTIVE_BYTES + 2 * half * pair[1]
                name = f"the sends from rank {pair[0]} to rank {pair[1]} in {self.name}"
                channel = Channel(name, pair, (start, start + half))
            self._channels[pair] = channel
            for rank in channel.ranks:
                if (member := self.members.get(rank)) and member.departure is not None:
                    channel.fail(0, self._loss_of(member))
        return self._channels[pair]

    def leave(self, member: Member, departure: str, is_abrupt: bool) -> None:
        """Fails the calls that the member will not make and, if abrupt, those that it has made."""
        member.departure = departure
        loss, rank, scheduler = (
            self._loss_of(member),
            member.rank,
            member.contexts.process.scheduler,
        )
        pairs = [each for other in range(self.size) for each in ((rank, other), (other, rank))]
        for channel in filter(None, map(self._channels.get, [None, *pairs])):
            for seat in [seat for seat, each in enumerate(channel.ranks) if each == rank]:
                queue = channel.queues[seat]
                channel.fail(
                    queue[0].meeting.number if is_abrupt and queue else channel.calls[seat], loss
                )
        member.contexts.process.charge(self.size)
        self.give_up(scheduler, loss)

    def release(self, member: Member) -> None:
        """Frees the memory of a member that has left, and whose calls have ended."""
        member.release()
        if not any(each.windows for each in self.members.values()):
            self.withdraw()

    def give_up(self, scheduler: Scheduler, cause: Failure) -> None:
        """Fails the ranks that wait for others to join."""
        if self.complete.is_pending:
            scheduler.cancel(self.complete, cause)

    def withdraw(self) -> None:
        """Takes it out of the directory, so that no more ranks can join."""
        self.candidates = ()
        if self.directory.forming.get(self.key) is self:
            del self.directory.forming[self.key]

    def _loss_of(self, member: Member) -> Failure:
        return Failure(Code.RT_SUSPECT_REMOTE_ERROR, f"{member} of {self.name} {member.departure}")
