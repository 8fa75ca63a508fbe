"""Finds cycles of waits that pass through a collective.

Every edge that is followed is a wait that only the thing at its other end can finish. The one
exception leads from a rank that has not made a call to the work that its host is blocked on:
another thread of that process could still make the call.
"""

from collections import deque
from collections.abc import Iterator

from ...scheduler.stream import Stream
from .channels import Part
from .communicators import Communicator
from .members import Member
from .runs import Standby

SEARCHED_NODES = 512

Node = Part | Stream | Member


def find_cycle(start: Part, communicator: Communicator, follows_hosts: bool) -> list[Node]:
    """The shortest cycle from this part back to it, or nothing."""
    homes, parents = {start: communicator}, dict[Node, Node]()
    frontier = deque[Node]([start])
    while frontier and len(parents) < SEARCHED_NODES:
        node = frontier.popleft()
        for awaited in _awaited_by(node, homes):
            if awaited is start:
                cycle = [node]
                while cycle[-1] is not start:
                    cycle.append(parents[cycle[-1]])
                return cycle[::-1]
            if awaited not in parents and (follows_hosts or type(awaited) is not Member):
                parents[awaited] = node
                frontier.append(awaited)
    return []


def describe(cycle: list[Node]) -> str:
    clauses = []
    for node, awaited in zip(cycle, [*cycle[1:], cycle[0]], strict=True):
        if isinstance(node, Part) and node.late_seats() and not isinstance(awaited, Stream):
            late = awaited.member if isinstance(awaited, Part) else awaited
            clause = f"{node.member} waits in {node} for rank {late.rank}"
            if isinstance(awaited, Member):
                clause += ", which synchronises before it makes that call"
            clauses.append(clause)
    return "; ".join(clauses)


def _awaited_by(node: Node, homes: dict[Part, Communicator]) -> Iterator[Node]:
    if isinstance(node, Member):
        for target in node.contexts.process.blocked_calls.fences():
            yield from (each for each in target.recorders if each.device == node.device)
    elif isinstance(node, Stream):
        fence = node.awaited
        if isinstance(fence, Standby) and fence.run is not None:
            homes |= fence.run.parts
            yield from fence.run.parts
        elif fence is not None and not fence.is_reusable and len(fence.recorders) == 1:
            yield from fence.recorders
    elif node.failure is not None:
        return
    elif node.wake is None:
        yield node.stream
    elif not node.is_first:
        homes[first := node.channel.queues[node.seat][0]] = homes[node]
        yield first
    else:
        for seat in node.late_seats():
            if call := node.meeting.parts.get(seat):
                homes[call] = homes[node]
                yield call
            elif member := homes[node].members.get(node.channel.ranks[seat]):
                yield member
