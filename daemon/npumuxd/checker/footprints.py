"""The exact bytes that a strided operand covers.

Sets of bytes are compared as bit masks, with one bit for each byte. A mask covers one chunk of
memory, so that an operand of any size can be compared a little at a time.
"""

from collections.abc import Iterable
from typing import NamedTuple

CHUNK_BYTES = 1 << 16

Axis = tuple[int, int]
"""A stride in bytes, and a count."""


class Footprint(NamedTuple):
    """A run of `width` bytes from `start`, repeated along each axis."""

    start: int
    end: int
    """One past its last byte."""
    width: int
    axes: tuple[Axis, ...] = ()
    """In rising order of stride. A contiguous footprint has none."""
    cut: tuple[int, int] = (0, 0)
    """How far its pattern goes on before `start` and after `end`, if it is part of a larger one."""

    @property
    def chunks(self) -> range:
        return range(self.start // CHUNK_BYTES, (self.end - 1) // CHUNK_BYTES + 1)

    def moved(self, offset: int) -> "Footprint":
        return Footprint(self.start + offset, self.end + offset, self.width, self.axes, self.cut)

    def between(self, start: int, end: int) -> "Footprint":
        """Its part between these two bytes, which must both be within its bounds."""
        if not self.axes:
            return contiguous(start, end - start)
        cut = self.cut[0] + start - self.start, self.cut[1] + self.end - end
        return Footprint(start, end, self.width, self.axes, cut)

    def mask(self, origin: int) -> int:
        """Its bytes among the `CHUNK_BYTES` from `origin` on. The first is the lowest bit."""
        start, end, (before, after) = self.start - origin, self.end - origin, self.cut
        mask = _mask(start - before, end + after, self.width, self.axes)
        return mask & _mask(start, end, 0, ()) if before or after else mask


def contiguous(start: int, size: int) -> Footprint:
    return Footprint(start, start + size, size)


def strided(width: int, axes: Iterable[Axis]) -> Footprint:
    """The footprint, from byte 0, of an array whose elements have `width` bytes."""
    span, kept = width, list[Axis]()
    for stride, count in sorted(axis for axis in axes if axis[0] and axis[1] > 1):
        # A large view that overlaps itself would be slow to draw, and is taken to have no gaps.
        has_no_gaps = (not kept and stride <= width) or (span > max(stride, CHUNK_BYTES))
        span += stride * (count - 1)
        if has_no_gaps:
            width, kept = span, []
        elif kept and stride == kept[-1][0] * kept[-1][1]:
            kept[-1] = kept[-1][0], kept[-1][1] * count
        else:
            kept.append((stride, count))
    return Footprint(0, span, width, tuple(kept))


def _mask(start: int, end: int, width: int, axes: tuple[Axis, ...]) -> int:
    """The mask of the chunk that begins at 0. The footprint may begin before that."""
    if end <= 0 or start >= CHUNK_BYTES:
        return 0
    if not axes:
        return (1 << min(end, CHUNK_BYTES)) - (1 << max(start, 0))
    inner_axes, (stride, count) = axes[:-1], axes[-1]
    inner_span = end - start - stride * (count - 1)
    first = max(0, -(start + inner_span) // stride + 1)
    stop = min(count, (CHUNK_BYTES - 1 - start) // stride + 1)
    start, count = start + first * stride, stop - first
    if count <= 0:
        return 0
    if inner_span > CHUNK_BYTES:
        starts = range(start, start + count * stride, stride)
        return sum(_mask(each, each + inner_span, width, inner_axes) for each in starts)
    mask = _repeated(_mask(0, inner_span, width, inner_axes), stride, count)
    return (mask << start if start >= 0 else mask >> -start) & WHOLE_CHUNK


def _repeated(mask: int, stride: int, count: int) -> int:
    done = 1
    while done < count:
        more = min(done, count - done)
        mask |= mask << more * stride
        done += more
    return mask


WHOLE_CHUNK = (1 << CHUNK_BYTES) - 1
