"""Priority inheritance: a waiting stream lends its urgency to the streams that it waits for."""

from collections.abc import Iterable

from .stream import Stream


def lend(lender: Stream, borrowers: Iterable[Stream]) -> list[Stream]:
    """Makes the lender back these borrowers alone. Returns the streams whose lenders changed."""
    former, lender.borrowers = lender.borrowers, dict.fromkeys(borrowers)
    changed = []
    for each in former:
        if each not in lender.borrowers:
            del each.lenders[lender]
            changed.append(each)
    for each in lender.borrowers:
        if each not in former:
            each.lenders[lender] = None
            changed.append(each)
    return changed


def workers_for(streams: Iterable[Stream]) -> list[Stream]:
    """The ready streams on which these depend, however indirectly. That includes themselves."""
    visited: set[Stream] = set()
    workers = []
    unvisited = [*streams][::-1]
    while unvisited:
        if (stream := unvisited.pop()) not in visited:
            visited.add(stream)
            if stream.is_ready:
                workers.append(stream)
            else:
                unvisited += stream.borrowers
    return workers
