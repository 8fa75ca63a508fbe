"""How long streams waited for a device, as counts in buckets that are each 9% wider."""

from collections.abc import Mapping
from math import ceil, log2

_PER_DOUBLING = 8


def bucket_of(wait_ns: int) -> int:
    return 0 if wait_ns < 1000 else 1 + ceil(log2(wait_ns / 1000) * _PER_DOUBLING)


def upper_seconds(bucket: int) -> float:
    return 0.0 if bucket == 0 else float(2 ** ((bucket - 1) / _PER_DOUBLING)) / 1e6


def percentile(counts: Mapping[int, int], percent: float) -> float | None:
    """In seconds, rounded up to the end of its bucket."""
    left = sum(counts.values()) * percent / 100
    for bucket in sorted(counts):
        left -= counts[bucket]
        if left <= 0 < counts[bucket]:
            return upper_seconds(bucket)
    return None
