"""Converts between the vendor's layouts and [batch, head, position, feature].

A layout names its axes: B is the batch, N the head, S the position and D the feature. H is N and D
joined. T is a position among sequences that are packed end to end, which have no batch axis.
"""

from collections.abc import Sequence
from itertools import pairwise

from ..tensors import Tensor

_LAYOUTS = ("BNSD", "BSND", "BSH", "SBH", "NBSD", "NSD", "SH", "TND", "NTD")


def by_head(x: Tensor, layout: str, heads: int) -> Tensor:
    """A view of `x` in the order BNSD. `heads` is needed only to split H."""
    axes = _axes(layout)
    if x.dim() != len(layout):
        raise ValueError(f"shape {list(x.shape)} does not fit inputLayout {layout}")
    x = x.unflatten(-1, (heads, -1)) if "H" in layout else x
    return (x if "B" in layout else x[None]).permute([axes.index(each) for each in "BNSD"])


def in_layout(x: Tensor, layout: str) -> Tensor:
    """The inverse of `by_head`."""
    x = x.permute(["BNSD".index(each) for each in _axes(layout)])
    x = x if "B" in layout else x[0]
    return x.flatten(-2) if "H" in layout else x


def packed_spans(name: str, ends: Sequence[int] | None, total: int) -> list[slice]:
    """Where each packed sequence lies, given the running totals of their lengths."""
    if not ends:
        raise ValueError(f"packed sequences need {name}")
    # Callers that keep the list's length fixed fill it up with zeros.
    count = max((index for index, end in enumerate(ends, 1) if end), default=1)
    bounds = [0, *ends[:count], *[ends[count - 1]] * (len(ends) - count)]
    if bounds != sorted(bounds) or bounds[-1] > total:
        raise ValueError(f"{name} must be running totals that rise to at most {total} tokens")
    return [slice(*each) for each in pairwise(bounds)]


def _axes(layout: str) -> str:
    if layout not in _LAYOUTS:
        raise ValueError(f"npumux does not support inputLayout {layout!r:.40}")
    return "B" * ("B" not in layout) + layout.replace("H", "ND").replace("T", "S")
