"""Keeps what became of a tenant's requests, in memory that does not grow with the run."""

from array import array
from dataclasses import dataclass, field
from fractions import Fraction
from math import ceil
from typing import Self

import numpy as np
from numpy.typing import NDArray

Times = NDArray[np.int64]

EXACT_VALUES = 1 << 15
"""Past this many different latencies, each is rounded up to four significant digits."""
CHECKPOINTS = 40
_POWERS_OF_TEN = 10 ** np.arange(18)
_BATCH = 4096


def _no_times() -> Times:
    return np.zeros(0, np.int64)


@dataclass(frozen=True)
class Histogram:
    """How often each latency occurred, in nanoseconds. The sum and the worst are always exact."""

    values: Times = field(default_factory=_no_times)
    """In rising order."""
    counts: Times = field(default_factory=_no_times)
    total: float = 0
    worst: int = 0
    is_rounded: bool = False

    @classmethod
    def of(cls, latencies: Times) -> Self:
        values, counts = np.unique(latencies, return_counts=True)
        return cls(values, counts, float(latencies.sum(dtype=float)), int(latencies.max(initial=0)))

    def __len__(self) -> int:
        return int(self.counts.sum())

    def __add__(self, other: "Histogram") -> "Histogram":
        if not len(self.values) or not len(other.values):
            return self if len(self.values) else other
        values = np.concatenate((self.values, other.values))
        if is_rounded := self.is_rounded or other.is_rounded or len(values) > EXACT_VALUES:
            step = _POWERS_OF_TEN[np.maximum(np.searchsorted(_POWERS_OF_TEN, values) - 4, 0)]
            values = -(-values // step) * step
        # A stable sort merges two sorted halves in linear time, which `np.unique` does not.
        order = np.argsort(values, kind="stable")
        values, counts = values[order], np.concatenate((self.counts, other.counts))[order]
        firsts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
        total, worst = self.total + other.total, max(self.worst, other.worst)
        return Histogram(values[firsts], np.add.reduceat(counts, firsts), total, worst, is_rounded)

    def above(self, least: int) -> "Histogram":
        values, counts = (each[self.values > least] for each in (self.values, self.counts))
        total = float(values.astype(float) @ counts)
        return Histogram(values, counts, total, self.worst if len(values) else 0, self.is_rounded)

    def percentile(self, percent: float) -> int:
        """The least latency that this percentage does not exceed, or 0 if there is none."""
        rank = ceil(len(self) * Fraction(str(percent)) / 100)
        position = np.searchsorted(self.counts.cumsum(), rank)
        return min(int(self.values[position]), self.worst) if rank else 0


@dataclass(frozen=True)
class Latencies:
    finished: Histogram = field(default_factory=Histogram)
    """Those of the requests that arrived after the warm-up."""
    unfinished: Histogram = field(default_factory=Histogram)
    """How long each unfinished request had waited when the run ended."""
    misses: int = 0
    """The requests, finished or not, that were still open a deadline after their arrival."""
    backlog: Times = field(default_factory=lambda: np.zeros(CHECKPOINTS, np.int64))
    """How many requests were open at each of some evenly spaced moments."""

    def __add__(self, other: "Latencies") -> "Latencies":
        return Latencies(*(mine + vars(other)[name] for name, mine in vars(self).items()))


class Recorder:
    """Notes each request's arrival and end, and sums them up in batches."""

    def __init__(self, warmup: int, duration: int, deadline: int | None) -> None:
        self._warmup, self._duration, self._deadline = warmup, duration, deadline
        self._finished, self._unfinished = array("q"), array("q")
        """Each request's arrival and end, one after the other."""
        self._sum = Latencies()

    def finished(self, arrival: int, end: int) -> None:
        times = self._finished
        times.append(arrival)
        times.append(end)
        if len(times) >= 2 * _BATCH:
            self._add_batch()

    def unfinished(self, arrival: int) -> None:
        self._unfinished.extend((arrival, self._duration))
        if len(self._unfinished) >= 2 * _BATCH:
            self._add_batch()

    def close(self) -> Latencies:
        self._add_batch()
        return self._sum

    def _add_batch(self) -> None:
        done, left = (np.array(each).reshape(-1, 2) for each in (self._finished, self._unfinished))
        del self._finished[:], self._unfinished[:]
        arrivals, ends = np.concatenate((done, left)).T
        moments = np.linspace(self._warmup, self._duration - 1, CHECKPOINTS + 1)[1:]
        arrived, ended = (np.searchsorted(np.sort(each), moments) for each in (arrivals, ends))
        finished, unfinished = np.diff(done[done[:, 0] >= self._warmup]), np.diff(left)
        misses = 0
        if self._deadline is not None:
            misses = int((finished > self._deadline).sum() + (unfinished > self._deadline).sum())
        self._sum += Latencies(
            Histogram.of(finished), Histogram.of(unfinished), misses, arrived - ended
        )
