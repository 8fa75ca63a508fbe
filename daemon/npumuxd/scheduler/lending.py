"""A stream that waits lends its urgency to the stream that it waits for, and so on."""

from .stream import Stream


def lend(lender: Stream, borrower: Stream | None) -> list[Stream]:
    """Gives the ready streams whose backers have changed."""
    former, lender.borrower = lender.borrower, borrower
    if former is borrower:
        return []
    if former is not None:
        del former.lenders[lender]
    if borrower is not None:
        borrower.lenders[lender] = None
    return [each for each in map(worker_for, (former, borrower)) if each is not None]


def worker_for(stream: Stream | None) -> Stream | None:
    """The ready stream on which this one depends, which may be itself."""
    # A stream waits for one other at most, so this is a path, unless the program has a cycle.
    passed = set()
    while stream is not None and not stream.is_ready:
        if stream in passed:
            return None
        passed.add(stream)
        stream = stream.borrower
    return stream
