"""A tenant's process as each part of the runtime sees it: someone to tell, and to work for."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain

from npumux_protocol.limits import WAITS_PER_TENANT
from npumux_protocol.messages import Notice, Site
from npumux_protocol.settings import Settings

from ..checker.findings import Findings
from ..effects import Effect, Tell
from ..scheduler.pacing import Effort, Task
from ..scheduler.scheduler import Scheduler
from ..scheduler.stream import Account, Fence


class ViolationError(Exception):
    """A request that no shim sends, or one past a limit that has no answer to carry a refusal.

    The tenant that sent it is evicted.
    """


class BlockedCalls:
    """The calls for whose answers a process's threads are waiting, each named by its ticket."""

    def __init__(self) -> None:
        self._cancels: dict[int, Callable[[], None]] = {}
        self._fences: dict[int, Sequence[Fence]] = {}
        self._abandonable: set[int] = set()
        self._undos: dict[int, tuple[int, Callable[[], None]]] = {}
        """By the slot of the shim's pool that the ticket names, so that there are few."""

    def begin(
        self,
        ticket: int,
        cancel: Callable[[], None],
        is_abandonable: bool = False,
        fences: Sequence[Fence] = (),
    ) -> None:
        """Most calls cannot be abandoned, since a late answer is what holds a flood back."""
        if ticket in self._cancels or len(self._cancels) == WAITS_PER_TENANT:
            raise ViolationError(f"it began more than {WAITS_PER_TENANT} waits, or one wait twice")
        self._cancels[ticket] = cancel
        self._fences[ticket] = fences
        if is_abandonable:
            self._abandonable.add(ticket)

    def end(self, ticket: int) -> None:
        del self._cancels[ticket], self._fences[ticket]
        self._abandonable.discard(ticket)

    def fences(self) -> Iterator[Fence]:
        """Those on which the threads are blocked."""
        return chain.from_iterable(self._fences.values())

    def undo_if_abandoned(self, ticket: int, undo: Callable[[], None]) -> None:
        """For an answer that is given only once, such as a fault.

        The thread may time out, or be cancelled, while that answer is on its way. The shim then
        says so, and `undo` must keep the answer for the next thread that waits.
        """
        self._undos[ticket % WAITS_PER_TENANT] = ticket, undo

    def abandon(self, ticket: int) -> None:
        """The thread has stopped waiting, and the program will never see this call's answer."""
        slot = ticket % WAITS_PER_TENANT
        if ticket in self._abandonable:
            self._cancels[ticket]()
            self.end(ticket)
        elif slot in self._undos and self._undos[slot][0] == ticket:
            self._undos.pop(slot)[1]()

    def close(self) -> Task:
        self._undos.clear()
        for ticket in [*self._cancels]:
            if cancel := self._cancels.pop(ticket, None):
                cancel()
            yield 1
        self._fences.clear()


class Process:
    def __init__(
        self,
        account: Account,
        pid: int,
        scheduler: Scheduler,
        effects: list[Effect],
        handles: Iterator[int],
        settings: Settings,
        findings: Findings,
    ) -> None:
        self.account = account
        self.pid = pid
        self.settings = settings
        self.findings = findings
        self.site = Site(0, ())
        """For a checked process, the thread and place of the request that is being served."""
        self.scheduler = scheduler
        self.blocked_calls = BlockedCalls()
        self.latest_lane_launch = 0
        """The number of the latest launch that has come by way of a lane."""
        self.is_evicted = False
        self.has_left = False
        self._effects = effects
        self._handles = handles

    def new_handle(self) -> int:
        return next(self._handles)

    def tell(self, notice: Notice) -> None:
        self._effects.append(Tell(self.account.id, notice))

    def run(self, task: Task) -> None:
        """Does long work in pieces. The process's further requests wait until it is done."""
        self.scheduler.pacer.run(self.account, task)

    def charge(self, effort: Effort) -> None:
        """Counts work that was done in one piece, so that a row of such requests is spread out."""
        self.scheduler.pacer.charge(self.account, effort)
