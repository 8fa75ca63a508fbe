"""Priority inheritance: a waiting stream lends its urgency to the stream that it waits for."""

from collections.abc import Iterable

from .stream import Stream


def lend(lender: Stream, borrower: Stream | None) -> list[Stream]:
    """Makes the lender back this borrower alone. Returns the streams whose lenders changed."""
    former, lender.borrower = lender.borrower, borrower
    if former is borrower:
        return []
    changed = []
    if former is not None:
        del former.lenders[lender]
        changed.append(former)
    if borrower is not None:
        borrower.lenders[lender] = None
        changed.append(borrower)
    return changed


def workers_for(streams: Iterable[Stream]) -> list[Stream]:
    """The ready streams on which these depend, however indirectly. That includes themselves."""
    # A stream waits for one other at most, so each walk is a path. It ends where it meets an
    # earlier walk, or itself if the program has a cycle.
    visited: set[Stream] = set()
    workers = []
    stream: Stream | None
    for stream in streams:
        while stream is not None and stream not in visited:
            visited.add(stream)
            if stream.is_ready:
                workers.append(stream)
                break
            stream = stream.borrower
    return workers
