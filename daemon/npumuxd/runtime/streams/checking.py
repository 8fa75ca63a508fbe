"""Feeds the checker with what a checked process submits, and with what its host learns.

Each step is fed before its real command is submitted, so the checker is never behind a device.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from weakref import WeakValueDictionary

from npumux_protocol.limits import DEVICE_ADDRESS_BASE
from npumux_protocol.messages import HOST, Builtin, HostAccess

from ...checker import steps, wording
from ...checker.checker import Checker, Job
from ...checker.clocks import Timeline
from ...checker.footprints import contiguous
from ...checker.operands import Operand, name_of, splitting, workspace_bytes
from ...checker.script import Script
from ...checker.shadow import Operation, Shadow, Use, View
from ...checker.steps import Flag, Mark, Step
from ...checker.watches import Watches
from ...compiler.kernel import Kernel
from ...scheduler.stream import Action, Fence
from ..memory.allocator import Allocator
from ..memory.blocks import Block
from ..memory.reservations import Mapping
from ..process import Process

_WORD_BYTES = 8


@dataclass(eq=False, slots=True)
class Signal:
    """An event or a notify, as one user's checker knows it."""

    checker: Checker
    flag: Flag = field(default_factory=Flag)
    record: Fence | None = None
    """The latest record that the checker has seen. Another user may have made a later one."""
    mark: Mark | None = None
    """The place of that record."""
    awaited: Mark = field(default_factory=Mark)
    """The place just after the latest wait for it."""

    def mark_of(self, record: Fence) -> Mark | None:
        return self.mark if record is self.record else None


class ProcessCheck:
    def __init__(self, process: Process, allocator: Allocator, checker: Checker) -> None:
        self.process = process
        self.checker = checker
        self.watches = Watches(process.tell)
        self._allocator = allocator
        self._callbacks: dict[int, tuple[Timeline, Mark]] = {}
        """The blocking callback that each thread is running, with the stream that it holds."""
        self._views = WeakValueDictionary[tuple[int, int], View]()
        """By address and size. One lasts while it is mapped, or a captured command uses it."""

    def do(self, job: Job) -> None:
        """Does the job after all earlier ones of this user. The process's requests wait for it."""
        self.checker.add(job)
        self.process.run(self.checker.working())

    def operation(self, name: str, *uses: Use) -> Operation:
        return Operation(name, self.process.site.frames, self.process.site.client, uses)

    def shadow_of(self, block: Block) -> Shadow:
        if isinstance(block, Mapping):
            block = block.physical
        if block.shadow is None:
            is_pinned = block.location == HOST
            block.shadow = Shadow(block.address, is_pinned, is_pinned or block.is_import)
        return block.shadow

    def locate(self, address: int, size: int) -> tuple[Shadow | View, int] | None:
        if address < DEVICE_ADDRESS_BASE or not (block := self._allocator.find(address, size)):
            return None
        if isinstance(block, Mapping) and block.view is not None:
            return block.view, address - block.address
        return self.shadow_of(block), address - block.address + block.shadow_offset

    def use_of(self, block: Block, address: int, size: int, is_write: bool) -> Use:
        offset = address - block.address + block.shadow_offset
        return Use(self.shadow_of(block), contiguous(offset, size), is_write)

    def learn(self, marks: Iterable[Mark | None]) -> None:
        """The program is about to be told that its streams have passed these marks."""
        self.do(self.checker.learning(marks))
        self.process.run(self.watches.closing_finished())

    def transfer(self, kernel: Kernel, addresses: bytes, scalars: bytes) -> None:
        def transferring(call: Operation, callback: Mark | None) -> Job:
            find = self.checker.operands.finding_uses
            uses = yield from find(kernel, addresses, scalars, self.locate)
            yield from self.checker.accessing(call._replace(uses=uses), callback)

        name = name_of(kernel, is_synchronous=True)
        self.do(transferring(self.operation(name), self._running_callback()))

    def touch(self, access: HostAccess) -> None:
        address, size, is_write = access
        if size > 0 and (block := self._allocator.find(address, size)) and block.location == HOST:
            touch = self.operation("the host", self.use_of(block, address, size, is_write))
            self.do(self.checker.accessing(touch, self._running_callback()))

    def free(self, block: Block, name: str) -> None:
        if block.shadow is not None:
            call = self.operation(name, self.use_of(block, block.address, block.size, True))
            importer = self.process.account.id if block.is_import else None
            self.do(self.checker.judge.freeing(call, importer))

    def map(self, mapping: Mapping) -> None:
        shadow, size = self.shadow_of(mapping), mapping.size
        mapping.view = self._views.setdefault((mapping.address, size), View(shadow, size))
        self.do(self.checker.judge.mapping(mapping.view, shadow))

    def unmap(self, mapping: Mapping) -> None:
        assert mapping.view is not None
        self.do(self.checker.judge.unmapping(self.operation("aclrtUnmapMem"), mapping.view))

    def begin_callback(self, thread: int, mark: Mark, held: Timeline | None) -> None:
        """The callback may tell other threads that it has run, so the whole host learns of it."""
        self.learn([mark])
        if held is not None:
            self._callbacks[thread] = held, mark

    def end_callbacks(self, timeline: Timeline) -> None:
        """The stream is held by no callback any more."""
        self._callbacks = {key: it for key, it in self._callbacks.items() if it[0] is not timeline}

    def _running_callback(self) -> Mark | None:
        held = self._callbacks.get(self.process.site.thread)
        return held[1] if held else None


class StreamCheck:
    """Feeds the steps of one stream or, while that is capturing, stores them in a script."""

    def __init__(self, owner: ProcessCheck, name: str) -> None:
        self.owner = owner
        self.timeline = Timeline(name, owner.process.account.id)
        self.script: Script | None = None
        self.callbacks: deque[Mark] = deque()
        """The place of each callback that the real stream has yet to come to."""
        self._checker = owner.checker

    def submit(self, step: Step) -> None:
        self.owner.do(self._submitting(self.script, self.timeline, step))

    def launch(
        self,
        kernel: Kernel,
        addresses: bytes,
        scalars: bytes,
        workspace: int = 0,
        is_synchronous: bool = False,
    ) -> None:
        def launching(call: Operation, script: Script | None, timeline: Timeline) -> Job:
            find = self._checker.operands.finding_uses
            uses = yield from find(kernel, addresses, scalars, self.owner.locate)
            size = workspace_bytes(kernel)
            if size > 0 and self.owner.locate(workspace, size):
                scratch = Operand(0, contiguous(0, size), True)
                parts = yield from splitting(workspace, scratch, self.owner.locate)
                uses += tuple(part.use._replace(is_scratch=True) for part in parts)
            run = steps.Run(Operation(*call[:3], uses), kernel.id == Builtin.COPY)
            yield from self._submitting(script, timeline, run)

        self.report_refusal(kernel)
        call = self.owner.operation(name_of(kernel, is_synchronous))
        self.owner.do(launching(call, self.script, self.timeline))

    def run(self, call: Operation, operands: Iterable[tuple[int, Operand]]) -> None:
        """Feeds work that has no kernel to declare its operands. Each comes with its address."""

        def running(script: Script | None, timeline: Timeline) -> Job:
            uses: list[Use] = []
            for address, operand in operands:
                parts = yield from splitting(address, operand, self.owner.locate)
                uses += (part.use for part in parts)
            yield from self._submitting(script, timeline, steps.Run(call._replace(uses=(*uses,))))

        self.owner.do(running(self.script, self.timeline))

    def report_refusal(self, kernel: Kernel) -> None:
        if refusal := kernel.chip_refusal:
            finding = wording.refused_by_chip(self.owner.operation(name_of(kernel)), refusal)
            self.owner.process.findings.add(finding, refusal)

    def mark(self) -> Mark:
        self.submit(steps.Reach(mark := Mark()))
        return mark

    def write_word(self, block: Block, address: int, value: int) -> None:
        self.submit(steps.WriteWord(self.owner.use_of(block, address, _WORD_BYTES, True), value))

    def await_word(self, block: Block, address: int, is_met: Callable[[int], object]) -> Action:
        word = self.owner.use_of(block, address, _WORD_BYTES, False)
        return self._await(steps.AwaitWord(word, is_met))

    def await_flag(self, flag: Flag, consumes: bool) -> Action:
        return self._await(steps.AwaitFlag(flag, consumes))

    def store_break(self) -> None:
        if self.script is not None:
            self.owner.do(self.script.storing_break(self.timeline))

    def replaying(self, script: Script, part: int) -> Job:
        """Feeds the steps of a run that come before the script's break with this number.

        It ends once they have been taken, since the real commands must come after them.
        """
        start = script.breaks[part - 1][0] if part else 0
        end = script.breaks[part][0] if part < len(script.breaks) else len(script.steps)
        run = script.steps_of_run(self.timeline, start, end)
        self._checker.add(self._checker.submitting(self._noting(run)))
        return self._checker.working()

    @contextmanager
    def at_break(self, script: Script, part: int) -> Iterator[None]:
        """Meanwhile the stream's steps are those of the lane that has the break."""
        own, self.timeline = self.timeline, script.breaks[part][1] or self.timeline
        try:
            yield
        finally:
            self.timeline = own

    def cancel(self) -> None:
        self.callbacks.clear()
        self.owner.end_callbacks(self.timeline)
        self.owner.do(self._checker.cancelling(self.timeline))
        self.owner.process.run(self.owner.watches.closing_finished())

    def close(self) -> None:
        self.owner.do(self._checker.closing(self.timeline))

    def _await(self, wait: steps.AwaitFlag | steps.AwaitWord) -> Action:
        """Feeds a wait. The action must follow the real one, to tell the checker of its end."""
        self.submit(wait)
        end = partial(self._checker.ending_wait, self.timeline, wait)
        return Action(lambda _: self.owner.do(end()))

    def _submitting(self, script: Script | None, timeline: Timeline, step: Step) -> Job:
        if script is None:
            yield from self._checker.submitting(self._noting([(timeline, step)]))
        else:
            script.store(timeline, step)

    def _noting(self, run: Iterable[tuple[Timeline, Step]]) -> Iterator[tuple[Timeline, Step]]:
        """Passes steps on, and notes those that the host is going to meet again."""
        for timeline, step in run:
            yield timeline, step
            if type(step) is steps.Callback:
                self.callbacks.append(step.mark)
            elif type(step) is steps.Run and step.is_copy:
                for use in step.operation.uses:
                    if use.shadow.is_pinned and use.shadow.freed_by is None:
                        yield timeline, steps.Reach(self.owner.watches.open(timeline, use))
