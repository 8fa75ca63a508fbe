"""A captured model: a stored sequence of commands that one launch runs again."""

from array import array
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from operator import itemgetter

from npumux_protocol.codes import Code

from ...checker.script import Script
from ...checker.steps import AwaitMark
from ...compiler.kernel import Kernel
from ...effects import Compute
from ...scheduler.device import BATCH_COMMANDS
from ...scheduler.pacing import Task, emptying
from ...scheduler.stream import Action, Command, Failure, Fence, Record, Wait
from ..memory.freeing import FreeGuard, used_addresses
from .scopes import Scopes
from .stream import Context, ExternalDependency, TenantStream

_DESTROYED = Failure(Code.RT_STREAM_ABORT, "a captured model was destroyed before it had run")


@dataclass(eq=False)
class Replay:
    handle: int
    context: Context
    commands: list[Command | None] = field(default_factory=list)
    """Launches that were fused leave gaps, so that no position changes."""
    externals: list[tuple[int, ExternalDependency]] = field(default_factory=list)
    """Each comes with the number of commands before it."""
    scopes: Scopes = field(default_factory=Scopes)
    latest: Fence = field(default_factory=lambda: Fence(reached_ns=0))
    """The end of its latest run."""
    size: int = 0
    """What it counts for among its tenant's captured commands."""
    is_destroyed: bool = False
    script: Script | None = None
    """For a checked tenant, its commands as the checker sees them."""

    def launch(self, stream: TenantStream) -> Task:
        # Runs share their buffers, so one in another stream must finish first.
        if self.latest.is_pending and stream not in self.latest.recorders:
            stream.submit(Wait(self.latest))
        check, script, start = stream.check, self.script, 0
        queue = partial(self._queue_piece, stream.owner.frees.allocator.epoch)
        if check and script and script.end:
            check.submit(AwaitMark(script.end))
        for part, (end, dependency) in enumerate(self.externals):
            if check and script:
                yield from check.replaying(script, part)
            stream.submit(Action(partial(queue, start, end)))
            with check.at_break(script, part) if check and script else nullcontext():
                dependency(stream)
            start = end
            yield 3
        if check and script:
            yield from check.replaying(script, len(self.externals))
            script.end = check.mark()
        stream.submit(Action(partial(queue, start, len(self.commands))))
        self.latest = Fence()
        stream.submit(Record(self.latest))

    def next_external(self, position: int) -> int:
        index = bisect_right(self.externals, position, key=itemgetter(0))
        return self.externals[index][0] if index < len(self.externals) else len(self.commands)

    def fuse(
        self,
        start: int,
        launches: Sequence[Compute],
        kernel: Kernel,
        operands: list[int],
        frees: FreeGuard,
    ) -> Task:
        """Puts one kernel in place of the launches, unless one of them is going to fail."""
        epoch = frees.allocator.epoch
        used: set[int] = set()
        for launch in launches:
            if frees.uses_freed_memory(launch):
                return
            used.update(used_addresses([launch]))
            yield 2 + len(launch.kernel.spans) // 2
        end, addresses = start + len(launches), array("Q", [*operands, 0])  # It has no workspace.
        if self.commands[start:end] == launches:
            # The operands of copies and fills have no span, yet a free must find them.
            pairs = zip(kernel.spans, addresses, strict=True)
            kernel = replace(kernel, spans=tuple(span or each in used for span, each in pairs))
            fused = Compute(kernel, addresses.tobytes(), b"", launches[0].origin, epoch)
            self.commands[start:end] = [fused, *[None] * (len(launches) - 1)]

    def empty(self) -> Task:
        """Lets go of its commands, since queued runs and events may still point here."""
        yield from emptying(self.commands)
        yield from emptying(self.externals)
        yield from self.scopes.empty()

    def _queue_piece(self, epoch: int, start: int, end: int, stream: TenantStream) -> None:
        """Queues a batch at a time, so that a long replay does not fill the stream."""
        if self.is_destroyed:
            stream.do_next(_DESTROYED)
            return
        stop = min(start + BATCH_COMMANDS, end)
        rest = [Action(partial(self._queue_piece, epoch, stop, end))] if stop < end else []
        piece: Iterable[Command] = filter(None, self.commands[start:stop])
        if (frees := stream.owner.frees).allocator.unmap_epoch:
            piece = [frees.remapped(it, epoch) if type(it) is Compute else it for it in piece]
        stream.do_next(*stream.owner.process.scheduler.intercepted(stream, piece), *rest)
