"""What faults do to the work that one tenant has on one device."""

from functools import partial

from npumux_protocol.codes import Code

from ...effects import Compute
from ...scheduler.pacing import Task
from ...scheduler.stream import Command, Failure, Fence, Wait
from ..memory.freeing import used_addresses
from ..streams.contexts import Contexts
from ..streams.stream import Context, TenantStream
from .kinds import Fault, failure_of, is_injected

_RESET = Failure(Code.RT_STREAM_ABORT, "the device was reset while a kernel hung")
_ABORTED = Failure(
    Code.RT_DEVICE_TASK_ABORT, "aclrtDeviceTaskAbort ended this work, reason=[device task abort]"
)


class Victim:
    """A tenant on a device, from when it opens its first context there until it closes its last."""

    def __init__(self, contexts: Contexts, device: int) -> None:
        self.account = contexts.process.account
        self.device = device
        self.faults: set[Fault] = set()
        """Those that it has met, and has not recovered from."""
        self.bad_address: int | None = None
        """An operand of the command that met a memory error, until that memory is repaired."""
        self.resets = 0
        self._contexts = contexts
        self._process = contexts.process
        self._scheduler = contexts.process.scheduler
        self._hangs: dict[int, Fence] = {}
        """What each hung stream waits for, by its number. Nothing ever reaches these."""

    def streams(self) -> list[TenantStream]:
        return [each for context in self._own_contexts() for each in context.streams.values()]

    def mark(self, fault: Fault) -> None:
        self.faults.add(fault)
        if fault is not Fault.OOM:
            self._contexts.resources[self.device].has_faulted = True

    def fail(self, stream: TenantStream, command: Command, fault: Fault) -> None:
        """Reports that the command has failed, and cancels all that the stream holds or runs."""
        if fault is Fault.ECC and type(command) is Compute:
            self.bad_address = self.bad_address or next(used_addresses([command]), None)
        failure = failure_of(fault, self._scheduler.now, command)
        self._scheduler.drop(stream, failure, is_fault=True)

    def stop(self, fault: Fault, culprit: TenantStream | None) -> None:
        """Stops its contexts, and cancels the work of all streams but the one that has failed."""
        failure = failure_of(fault, self._scheduler.now)
        for context in self._own_contexts():
            context.failure = context.failure or failure
            # After a memory error only synchronisations fail. If a launch failed too, torch_npu's
            # task queue would never take work again, and its recovery could not be tested.
            if fault is Fault.LOST:
                self._process.tell(context.state())
        self._process.run(self._stopping(fault, failure, culprit))

    def hang(self, stream: TenantStream, command: Command) -> None:
        """Holds the stream here, as if the command never ended. That holds no device."""
        self._hangs[stream.number] = fence = Fence()
        stream.do_next(Wait(fence))
        if limit_ns := self.account.command_limit_ns:
            failure = failure_of(Fault.HANG, self._scheduler.now, command)
            time_out = partial(self._scheduler.cancel, fence, failure)
            stream.alarm = self._scheduler.call_later(self.account, limit_ns, time_out)

    def abort(self) -> Task:
        for stream in self.streams():
            stream.failure = None
            self._contexts.cancel_work(stream, _ABORTED)
            yield 4

    def reset(self) -> None:
        """Cancels the work of its hung streams, and calls off the faults that its streams hold."""
        self.resets += 1
        hangs, self._hangs = self._hangs, {}
        for stream in self.streams() if hangs else ():
            if stream.number in hangs and stream.awaited is hangs[stream.number]:
                stream.failure = _RESET
                self._contexts.cancel_work(stream, _RESET)
        for fence in hangs.values():
            self._scheduler.cancel(fence, _RESET)

    def revive(self) -> None:
        """Lets the contexts that a fault has stopped take work again."""
        self._contexts.resources[self.device].has_faulted = False
        for context in self._own_contexts():
            if context.failure is not None and is_injected(context.failure):
                context.failure = None
                self._process.tell(context.state())

    def _own_contexts(self) -> list[Context]:
        return [each for each in self._contexts.by_handle.values() if each.device == self.device]

    def _stopping(self, fault: Fault, failure: Failure, culprit: TenantStream | None) -> Task:
        for stream in self.streams():
            if stream is not culprit and stream.has_device_work:
                self.fail(stream, stream.queue[0], fault)
            elif stream is not culprit and stream.queue:
                stream.failure = failure
                self._contexts.cancel_work(stream, failure)
            yield 4
