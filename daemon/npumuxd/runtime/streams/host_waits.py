"""The host's waits for streams and events, which is how a program hears of a fault."""

from collections.abc import Callable, Sequence
from functools import partial

from npumux_protocol.messages import EventRecord

from ...checker.steps import Mark
from ...scheduler.stream import Failure, Fence
from ..process import Process
from .checking import ProcessCheck
from .events import Event
from .stream import TenantStream

Then = Callable[[Failure | None], None]


class FenceWait:
    """Calls a function once no fence is pending, with the cause if one of them was cancelled."""

    __slots__ = ("_cause", "_fences", "_process", "_then")

    def __init__(self, process: Process, fences: list[Fence], then: Then) -> None:
        self._process = process
        self._fences = [fence for fence in fences if fence.reached_ns is None]
        self._then: Then | None = then
        self._cause: Failure | None = None

    def start(self) -> None:
        fences = self._fences
        if self._then is None:
            return
        while fences:
            if fences[-1].is_pending:
                fences[-1].listeners.append(self._wake)
                return
            self._cause = fences.pop().cancellation or self._cause
        self._then(self._cause)

    def cancel(self) -> None:
        self._then = None
        if self._wake in (listeners := self._fences[-1].listeners):
            listeners.remove(self._wake)

    def _wake(self) -> None:
        self._process.scheduler.pacer.call_soon(self._process.account, self.start)


def block_until(
    process: Process, ticket: int, fences: list[Fence], then: Then, is_abandonable: bool = False
) -> None:
    """Keeps a call blocked until no fence is pending. The function must then answer it."""

    def finish(cause: Failure | None) -> None:
        process.blocked_calls.end(ticket)
        then(cause)

    wait = FenceWait(process, fences, finish)
    pending = [fence for fence in fences if fence.reached_ns is None]
    process.blocked_calls.begin(ticket, wait.cancel, is_abandonable, pending)
    wait.start()


def ends_of(process: Process, streams: Sequence[TenantStream]) -> list[Fence]:
    """A fence behind the work that each stream now holds."""
    process.charge(len(streams))
    return [*map(process.scheduler.end_of, streams)]


def learning_first(streams: Sequence[TenantStream], then: Then) -> Then:
    """For a wait until the streams have done what they now hold. It tells the checker first."""
    if not streams or streams[0].check is None:
        return then
    checks = [each.check for each in streams if each.check and each.capture is None]
    return _after_learning(streams[0].check.owner, [each.mark() for each in checks], then)


def synchronize_streams(process: Process, ticket: int, streams: Sequence[TenantStream]) -> None:
    for stream in streams:
        stream.refuse_if_capturing()
    report = learning_first(streams, partial(_report_streams, process, ticket, streams))
    block_until(process, ticket, ends_of(process, streams), report, is_abandonable=True)


def synchronize_event(
    process: Process, ticket: int, event: Event, check: ProcessCheck | None
) -> None:
    event.refuse_if_capturing()
    fence = event.state.latest or Fence(reached_ns=0)

    def report(cause: Failure | None) -> None:
        _send_record(process, ticket, cause or fence.failure)

    then: Then = report
    if check is not None and event.state.latest is not None:
        then = _after_learning(check, [event.state.signal_for(check).mark_of(fence)], report)
    block_until(process, ticket, [fence], then, is_abandonable=True)


def _after_learning(check: ProcessCheck, marks: Sequence[Mark | None], then: Then) -> Then:
    """The thread goes on only once its shim has been told which pinned memory it may now touch."""

    def learn(cause: Failure | None) -> None:
        check.learn(marks)
        check.process.scheduler.pacer.call_in_order(check.process.account, partial(then, cause))

    return learn


def _report_streams(
    process: Process, ticket: int, streams: Sequence[TenantStream], cause: Failure | None
) -> None:
    """Reports the streams' faults, which no later synchronisation then reports again."""
    process.charge(len(streams) // 8)
    faults = [(stream, stream.failure) for stream in streams if stream.failure is not None]
    failures = dict.fromkeys(filter(None, [cause, *(each.take_failure() for each in streams)]))
    if faults:
        process.blocked_calls.undo_if_abandoned(ticket, partial(_restore, faults))
    _send_record(process, ticket, _summary([*failures]) if failures else None)


def _restore(faults: list[tuple[TenantStream, Failure]]) -> None:
    for stream, failure in faults:
        stream.failure = stream.failure or failure


def _summary(failures: list[Failure]) -> Failure:
    """A call has one code, so the failures of further streams go into its message."""
    first, *others = failures
    others = [each for each in others if each.message != first.message]
    if not others:
        return first
    rest = f"{len(others)} more failed, the next with {others[0].code}: {others[0].message}"
    return first._replace(message=f"{first.message}; of the other streams, {rest}")


def _send_record(process: Process, ticket: int, failure: Failure | None) -> None:
    code, message, _ = failure or (0, "", 0)
    process.tell(EventRecord(ticket, code, message, process.scheduler.now))
