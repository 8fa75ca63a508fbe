"""Reads the lists that divide an axis among experts."""

from collections.abc import Sequence
from enum import IntEnum
from itertools import accumulate, pairwise

import torch

from .tensors import Tensor


class GroupList(IntEnum):
    """The vendor's `groupListType`."""

    ENDS = 0
    SIZES = 1
    PAIRS = 2
    """Each row is an expert's number and its size."""


def group_spans(groups: Tensor | Sequence[int], kind: int, room: int) -> list[tuple[int, slice]]:
    """Each group's expert, and its part of an axis of `room` elements. Some may be left over."""
    table = torch.as_tensor(groups)
    experts, numbers = table.T.tolist() if kind == GroupList.PAIRS else (None, table.tolist())
    bounds = [0, *(numbers if kind == GroupList.ENDS else accumulate(numbers))]
    if bounds != sorted(bounds) or bounds[-1] > room:
        form = "running totals" if kind == GroupList.ENDS else "sizes"
        raise ValueError(f"the groups must be given as {form}, and cover at most {room} elements")
    spans = [slice(*each) for each in pairwise(bounds)]
    return [*(zip(experts, spans, strict=True) if experts else enumerate(spans))]


def for_each_row(table: Tensor, groups: Tensor, kind: int, rows: int) -> Tensor:
    """Gives each row its expert's row of `table`, in a shape that broadcasts.

    Rows that are in no group get the first expert's.
    """
    if groups is None:
        return table.reshape(1, -1)
    experts = torch.zeros(rows, dtype=torch.int64)
    for expert, span in group_spans(groups, kind, rows):
        experts[span] = expert
    return table.reshape(len(groups), -1)[experts]
