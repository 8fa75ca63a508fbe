"""A marked scope of launches, which becomes one kernel."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from .._native.errors import ArgumentError
from .._operators.kernels import Kernel, launch_on, operator_kernel
from .._operators.operation import Compiled
from .._protocol.fusion import ANYWHERE, SYNC_ALL, Outline, Placement, parse_options
from .._storage.storage import Storage
from .._storage.streams import Event, Stream, current_stream, refuse_in_scope, this_thread
from .._tensors.specs import Spec
from .composite import compile_outline, describe


def syncs_all(options: str) -> bool:
    try:
        return parse_options(options).get(SYNC_ALL) == "1"
    except ValueError as error:
        raise ArgumentError(str(error)) from None


class SuperKernel:
    """What `super_kernel` gives. It keeps the scope's tensors, streams and events alive."""

    def __init__(self) -> None:
        self._stream = current_stream()
        self._others: dict[Stream, None] = {}
        self._outline = Outline[Kernel, int, Event]()
        self._reads: set[Storage] = set()
        self._writes: set[Storage] = set()
        self._receives: list[Event] = []
        """The events that the next node waits for."""
        self._kernel: Kernel | None = None

    @property
    def compiled(self) -> Compiled:
        return describe(self._finished())

    def launch(self) -> None:
        """Run it again, on the same tensors, streams and events."""
        kernel, home, no_workspace = self._finished(), self._stream, 0
        refuse_in_scope()
        for other in self._others:
            home.wait(other)
        addresses, events = [*self._outline.tensors, no_workspace], [*self._outline.events]
        launch_on(home, kernel, addresses, self._reads, self._writes, events)
        for other in self._others:
            other.wait(home)

    def _finished(self) -> Kernel:
        if self._kernel is None:
            raise ArgumentError("the super kernel's block has not ended, or ended in an error")
        return self._kernel

    def _add(
        self,
        stream: Stream,
        kernel: Kernel,
        addresses: list[int],
        reads: Sequence[Storage] = (),
        writes: Sequence[Storage] = (),
        placement: Placement = ANYWHERE,
    ) -> None:
        self._span(stream)
        try:
            operands = [*map(self._outline.tensor, addresses)]
            self._outline.add(kernel, operands, placement=placement, receives=self._receives)
        except ValueError as error:
            raise ArgumentError(str(error)) from None
        self._receives.clear()
        self._reads.update(reads)
        self._writes.update(writes)

    def _receive(self, stream: Stream, event: Event) -> None:
        self._span(stream)
        self._receives.append(event)

    def _send(self, stream: Stream, event: Event) -> None:
        self._span(stream)
        self._give_events_a_node()
        try:
            self._outline.send(event)
        except ValueError as error:
            raise ArgumentError(str(error)) from None

    def _give_events_a_node(self) -> None:
        if self._receives or not self._outline.steps:
            nothing = operator_kernel("Identity", "[]", (Spec((0,), "bool"),), None)
            self._add(self._stream, nothing, [0, 0])

    def _span(self, stream: Stream) -> None:
        if stream.device != self._stream.device:
            raise ArgumentError("a super kernel runs on one device")
        if stream is not self._stream:
            self._others[stream] = None


@contextmanager
def super_kernel(options: str = "") -> Iterator[SuperKernel]:
    """Collect this thread's launches, records and waits, and at the end launch them as one.

    It follows the earlier work of each stream that it spans, and their later work follows it.
    """
    keeps_apart = syncs_all(options)
    if this_thread.scope:
        raise ArgumentError("a super kernel cannot begin inside another")
    scope = this_thread.scope = SuperKernel()
    try:
        yield scope
    finally:
        this_thread.scope = None
    scope._give_events_a_node()
    scope._kernel = compile_outline(scope._outline, keeps_apart)
    scope.launch()
