"""Chooses each token's experts, sorts the tokens by expert, and combines the experts' results.

A token has K choices. Unless an operator says otherwise, choice `k` of token `i` has the number
`i * K + k`. Among equal scores, the expert with the lowest number wins.
"""

import math
from collections.abc import Sequence
from typing import Any

import torch

from .by_name import by_name
from .quantisation import dynamic, to_integers
from .tensors import Functions, Tensor, widened

_UNQUANTISED, _STATIC, _DYNAMIC = -1, 0, 1
_ENDS, _COUNTS, _PAIRS = range(3)
"""The values of `expertTokensNumType`."""
_FIRST_MODE_BY_TOKEN = 2
"""Below this `dropPadMode`, choice `k` of token `i` has the number `k * tokens + i`."""


def gate_by_softmax(
    x: Tensor, finished: Tensor, k: int, renorm: int = 0, output_softmax_result_flag: bool = False
) -> dict[str, Tensor]:
    """A token that has finished is sent to an expert beyond the last."""
    chances, experts = widened(x).softmax(-1), _best(x, k)
    y = widened(x).gather(-1, experts).softmax(-1) if renorm else chances.gather(-1, experts)
    if finished is not None:
        experts = experts.masked_fill(finished[..., None], x.shape[-1])
    return {
        "y": y,
        "expertIdx": experts,
        "rowIdx": torch.arange(y.numel()).view(k, -1).T.reshape(y.shape),
        "softmaxResult": chances if output_softmax_result_flag and not renorm else None,
    }


def gate_by_group(
    x: Tensor,
    bias: Tensor,
    k: int,
    k_group: int,
    group_count: int,
    group_select_mode: int,
    norm_type: int,
    out_flag: bool,
    routed_scaling_factor: float,
    eps: float,
) -> tuple[Tensor, ...]:
    """Chooses among the experts of the best groups. The bias changes only the choice."""
    chances = widened(x).sigmoid() if norm_type else widened(x).softmax(-1)
    scores = (chances if bias is None else chances + bias).unflatten(-1, (group_count, -1))
    if k_group < group_count:
        merits = scores.topk(1 + group_select_mode).values.sum(-1)
        is_out = torch.ones_like(merits, dtype=torch.bool).scatter(
            -1, _best(merits, k_group), False
        )
        scores = scores.masked_fill(is_out[..., None], -math.inf)
    experts = _best(scores.flatten(-2), k)
    y = chances.gather(-1, experts)
    y = y / (y.sum(-1, keepdim=True) + eps) if norm_type else y
    return y * routed_scaling_factor, experts, chances if out_flag else None


def route_by_row(
    x: Tensor, row_idx: Tensor, expert_idx: Tensor, active_num: int
) -> tuple[Tensor, ...]:
    experts, order = expert_idx.flatten().sort(stable=True)
    sources = row_idx.flatten()[order]
    return x[sources[: active_num * expert_idx.shape[-1]] % len(x)], sources.argsort(), experts


def route(
    x: Tensor,
    expert_idx: Tensor,
    active_num: int,
    expert_capacity: int,
    expert_num: int,
    drop_pad_mode: int,
    expert_tokens_num_type: int,
    expert_tokens_num_flag: bool,
    outputs: dict[str, Tensor],
    scale: Tensor = None,
    offset: Tensor = None,
    quant_mode: int = _UNQUANTISED,
    active_expert_range: Sequence[int] | None = None,
    row_idx_type: int = 0,
) -> dict[str, Tensor]:
    """Sorts the choices of the active experts by expert. Rows that no choice fills are zero.

    With `dropPadMode`, each expert has `expertCapacity` rows, and its further choices are dropped.
    """
    first, end = active_expert_range or (0, expert_num)
    chosen = expert_idx.flatten().long() - first
    count = end - first if end > first else int(chosen.max()) + 1
    # The experts above the range follow in their order, and those below it come last.
    experts, order = chosen.where(chosen >= 0, torch.iinfo(torch.int64).max).sort(stable=True)
    sizes = experts.clamp_max(count).bincount(minlength=count + 1)[:count]
    choices = order[: sizes.sum()]
    experts, rows = experts[: len(choices)], torch.arange(len(choices))
    if drop_pad_mode:
        places = rows - (sizes.cumsum(0) - sizes)[experts]
        fits = places < expert_capacity
        choices, experts = choices[fits], experts[fits]
        rows = experts * expert_capacity + places[fits]
    destinations = torch.full_like(order, -1).index_put_([choices], rows)
    if active_num > 0 and not drop_pad_mode:
        choices, experts, rows = choices[:active_num], experts[:active_num], rows[:active_num]
    tokens = choices // (len(chosen) // len(x))
    moved, scales = _quantised(x, tokens, experts, scale, offset, quant_mode)
    shape = outputs["expandedX"].shape
    room = shape[:-1].numel()
    expanded = _placed(moved, rows, room)
    counts = outputs["expertTokensCountOrCumsum"] if expert_tokens_num_flag else None
    kind = _COUNTS if drop_pad_mode else expert_tokens_num_type
    return {
        "expandedX": expanded.view(shape),
        "expandedRowIdx": order if row_idx_type else destinations,
        "expertTokensCountOrCumsum": None if counts is None else _tally(sizes, kind, first, counts),
        "expertTokensBeforeCapacity": sizes,
        "expandedScale": None if scales is None else _placed(scales.flatten(), rows, room),
    }


def route_v2(
    expert_tokens_count_or_cumsum_flag: int,
    expert_tokens_before_capacity_flag: bool,
    outputs: dict[str, Tensor],
    **rest: Any,
) -> dict[str, Tensor]:
    results = route(
        expert_tokens_num_type=expert_tokens_count_or_cumsum_flag - 1,
        expert_tokens_num_flag=bool(expert_tokens_count_or_cumsum_flag),
        outputs=outputs,
        **rest,
    )
    return results | (
        {} if expert_tokens_before_capacity_flag else {"expertTokensBeforeCapacity": None}
    )


def reroute(
    tokens: Tensor,
    expert_token_num_per_rank: Tensor,
    per_token_scales: Tensor,
    expert_token_num_type: int,
    idx_type: int,
) -> tuple[Tensor, ...]:
    """Tokens arrive sorted by rank and then by expert, and leave sorted the other way round."""
    table = expert_token_num_per_rank.long()
    order = (torch.repeat_interleave(table.flatten()) % table.shape[1]).argsort(stable=True)
    scales = None if per_token_scales is None else per_token_scales[order]
    sizes = table.sum(0) if expert_token_num_type == _COUNTS else table.sum(0).cumsum(0)
    return tokens[order], scales, order.argsort() if idx_type else order, sizes


def combine(
    expanded_x: Tensor,
    expanded_row_idx: Tensor,
    x1: Tensor,
    x2: Tensor,
    bias: Tensor,
    scales: Tensor,
    expert_idx: Tensor,
    out: Tensor,
    drop_pad_mode: int = 0,
) -> Tensor:
    """Adds up each token's weighted results, and the residuals `x1` and `x2`."""
    is_by_token = drop_pad_mode >= _FIRST_MODE_BY_TOKEN
    rows = (
        expanded_row_idx.view(len(out), -1)
        if is_by_token
        else expanded_row_idx.view(-1, len(out)).T
    )
    if (rows >= expanded_x.shape[:-1].numel()).any():
        raise ValueError("expandedRowIdx names a row beyond those of expandedX")
    results = _picked(expanded_x.flatten(0, -2), rows)
    if bias is not None:
        results += torch.embedding(bias, expert_idx)
    return sum((each for each in (x1, x2) if each is not None), _weighted(results, scales))


def permute(tokens: Tensor, indices: Tensor, num_out_tokens: int) -> tuple[Tensor, Tensor]:
    order = indices.flatten().argsort(stable=True)
    return tokens[order[: num_out_tokens or None] // (len(order) // len(tokens))], order.argsort()


def unpermute(
    permuted_tokens: Tensor, sorted_indices: Tensor, probs: Tensor, out: Tensor
) -> Tensor:
    return _weighted(_picked(permuted_tokens, sorted_indices.view(len(out), -1)), probs)


def unpermute_backward(
    permuted_tokens: Tensor,
    unpermuted_tokens_grad: Tensor,
    sorted_indices: Tensor,
    probs: Tensor,
    out: Tensor,
) -> tuple[Tensor, Tensor]:
    slope = widened(unpermuted_tokens_grad)[:, None]
    rows = sorted_indices.view(len(slope), -1)
    shares = slope.expand(*rows.shape, -1) if probs is None else slope * probs[..., None]
    is_kept = (rows >= 0) & (rows < len(out))
    by_prob = None if probs is None else (_picked(permuted_tokens, rows) * slope).sum(-1)
    return _placed(shares[is_kept], rows[is_kept], len(out)), by_prob


def _best(scores: Tensor, count: int) -> Tensor:
    if not 0 < count <= scores.shape[-1]:
        raise ValueError(f"{count} cannot be chosen from {scores.shape[-1]}")
    return scores.argsort(dim=-1, descending=True, stable=True)[..., :count]


def _quantised(
    x: Tensor, tokens: Tensor, experts: Tensor, scale: Tensor, offset: Tensor, mode: int
) -> tuple[Tensor, Tensor]:
    """The tokens that are routed, and their scales or None."""
    x = x[tokens]
    if mode == _UNQUANTISED:
        return x, None if scale is None else scale[tokens]
    if mode == _STATIC:
        return to_integers(widened(x) * scale + (0 if offset is None else offset), torch.int8), None
    if scale is not None:
        x = widened(x) * (scale[experts] if scale.dim() > 1 and len(scale) > 1 else scale)
    return dynamic(widened(x), torch.int8)


def _tally(sizes: Tensor, kind: int, first: int, out: Tensor) -> Tensor:
    """As pairs, it lists the experts that have tokens, and then zeros."""
    if kind != _PAIRS:
        return sizes.cumsum(0) if kind == _ENDS else sizes
    (busy,) = sizes.nonzero(as_tuple=True)
    return _placed(torch.stack([busy + first, sizes[busy]], 1), torch.arange(len(busy)), len(out))


def _placed(values: Tensor, rows: Tensor, room: int) -> Tensor:
    return values.new_zeros(room, *values.shape[1:]).index_put_([rows], values)


def _picked(x: Tensor, rows: Tensor) -> Tensor:
    """A row that `x` lacks is that of a dropped choice, and gives zeros."""
    is_dropped = (rows < 0) | (rows >= len(x))
    return widened(x[rows.masked_fill(is_dropped, 0)]).masked_fill_(is_dropped[..., None], 0)


def _weighted(results: Tensor, weights: Tensor) -> Tensor:
    return (results if weights is None else results * weights[..., None]).sum(1)


FUNCTIONS: Functions = {
    **by_name(gate_by_softmax, "MoeGatingTopKSoftmax MoeGatingTopKSoftmaxV2"),
    **by_name(gate_by_group, "MoeGatingTopK MoeGatingTopKV2"),
    **by_name(route_by_row, "MoeInitRouting"),
    **by_name(route_v2, "MoeInitRoutingV2 MoeInitRoutingQuantV2"),
    **by_name(route, "MoeInitRoutingV3"),
    "MoeComputeExpertTokens": lambda experts, count: torch.searchsorted(
        experts, torch.arange(count), right=True
    ),
    **by_name(reroute, "MoeReRouting"),
    **by_name(combine, "MoeFinalizeRouting MoeFinalizeRoutingV2 MoeFinalizeRoutingV4"),
    **by_name(permute, "MoeTokenPermute"),
    "MoeTokenPermuteGrad": lambda slope, rows, k: _picked(slope, rows.view(-1, k)).sum(1),
    **by_name(unpermute, "MoeTokenUnpermute"),
    **by_name(unpermute_backward, "MoeTokenUnpermuteGrad"),
}
