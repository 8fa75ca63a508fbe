"""Tells the checker which bytes a collective touches, and what it orders.

Only data orders ranks: a rank's call ends after the ranks that it takes data from have come to
theirs. So the root of a broadcast learns nothing of the others, although here it waits for them.
A barrier follows all ranks, and a send its receive.

A wait for a rank that has not called yet holds back the checker's view of the stream, which can
hide a race. The order matters only where ranks can touch the same memory, so only there is it fed.
"""

from collections.abc import Collection, Iterable, Iterator

from ...checker import steps
from ...checker.footprints import contiguous
from ...checker.operands import Operand
from ...checker.shadow import Need, Operation
from ...scheduler.stream import Action
from ..streams.checking import StreamCheck
from .channels import Part
from .communicators import Communicator
from .plans import Buffer


def feed(
    check: StreamCheck, parts: dict[Part, Communicator], calls: dict[Part, Operation]
) -> list[Action]:
    """Returns the actions that must follow the real calls, to tell the checker of their end."""
    for part in parts:
        check.submit(steps.SetFlag(_entry(part, part.seat)))
    endings = [
        check.await_flag(_entry(part, seat), consumes=False)
        for part, communicator in parts.items()
        if _may_share_memory(communicator)
        for seat in _awaited_seats(part)
        if seat != part.seat
    ]
    for part, operation in calls.items():
        check.run(operation, [*_operands(part)])
    return endings


def _may_share_memory(communicator: Communicator) -> bool:
    allocators = {each.contexts.frees.allocator for each in communicator.members.values()}
    return len(allocators) < communicator.size or any(each.has_shared for each in allocators)


def _entry(part: Part, seat: int) -> steps.Flag:
    return part.meeting.entries.setdefault(seat, steps.Flag())


def _awaited_seats(part: Part) -> Collection[int]:
    if part.plan.pair is not None or part.plan.terms.dtype is None:
        return range(len(part.channel.ranks))
    gets = (each for phase in part.plan.phases for each in phase.gets if each.target.size)
    return {seat for each in gets for seat in each.seats}


def _operands(part: Part) -> Iterator[tuple[int, Operand]]:
    """What is only moved may be padding, of which nothing need have been written."""
    phases = part.plan.phases
    need = Need.NONE if part.plan.terms.reduction is None else Need.SOME
    for is_write, buffers in (
        (False, [each.source for each in phases[0].puts]),
        (True, [each.target for each in phases[-1].gets]),
    ):
        for address, size in _joined(buffers):
            if size:
                yield (
                    address,
                    Operand(0, contiguous(0, size), is_write, Need.NONE if is_write else need),
                )


def _joined(buffers: Iterable[Buffer]) -> list[Buffer]:
    """The buffers, with each that begins where the last one ends added to that."""
    joined: list[Buffer] = []
    for each in buffers:
        if joined and sum(joined[-1]) == each.address:
            joined[-1] = Buffer(joined[-1].address, joined[-1].size + each.size)
        else:
            joined.append(each)
    return joined
