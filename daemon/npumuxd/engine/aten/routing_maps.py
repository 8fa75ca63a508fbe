"""Moves tokens to experts and back by a map of [token, expert], as Megatron does.

Normally every token has the same number of experts, and `sortedIndices` says in which row each of
its choices is. With `dropAndPad`, every expert has the same number of rows, and `sortedIndices`
says which token each row holds.
"""

from collections.abc import Sequence

import torch

from .by_name import by_name
from .tensors import Functions, Tensor, widened


def permute(
    tokens: Tensor,
    routing_map: Tensor,
    probs: Tensor,
    num_out_tokens: int,
    drop_and_pad: bool,
) -> tuple[Tensor, ...]:
    if drop_and_pad:
        ranked = routing_map.T.char().argsort(descending=True, stable=True)
        indices = sources = ranked[:, : num_out_tokens // len(ranked)].flatten()
        experts = _evenly(len(sources), len(ranked))
    else:
        experts, sources = routing_map.T.nonzero(as_tuple=True)
        indices = sources.argsort(stable=True)
    return tokens[sources], None if probs is None else probs[sources, experts], indices


def permute_backward(
    permuted_tokens_grad: Tensor,
    permuted_probs_grad: Tensor,
    sorted_indices: Tensor,
    routing_map: Tensor,
    num_experts: int,
    tokens_num: int,
    drop_and_pad: bool,
) -> tuple[Tensor, Tensor]:
    sources = _sources(sorted_indices, tokens_num, drop_and_pad)
    by_token = _summed(widened(permuted_tokens_grad), sources, tokens_num)
    if permuted_probs_grad is None:
        return by_token, None
    cells = sources, _experts(routing_map, len(sources), num_experts, drop_and_pad)
    by_prob = permuted_probs_grad.new_zeros(tokens_num, num_experts)
    return by_token, by_prob.index_put_(cells, permuted_probs_grad)


def unpermute(
    permuted_tokens: Tensor,
    sorted_indices: Tensor,
    routing_map: Tensor,
    probs: Tensor,
    drop_and_pad: bool,
    restore_shape: Sequence[int],
) -> tuple[Tensor, ...]:
    """It also lists the rows in the order of their tokens, and those tokens, for its gradient."""
    sources, rows = (
        _sources(sorted_indices, restore_shape[0], drop_and_pad),
        widened(permuted_tokens),
    )
    ordered, order = sources.sort(stable=True)
    weights = None
    if probs is not None:
        weights = probs[sources, _experts(routing_map, len(rows), probs.shape[1], drop_and_pad)]
        rows = rows * weights[:, None]
        weights = weights if drop_and_pad else weights[order]
    return _summed(rows, sources, restore_shape[0]), order, ordered, weights


def unpermute_backward(
    unpermuted_tokens_grad: Tensor,
    out_index: Tensor,
    permute_token_id: Tensor,
    routing_map: Tensor,
    permuted_tokens: Tensor,
    probs: Tensor,
    drop_and_pad: bool,
) -> tuple[Tensor, Tensor]:
    count = len(unpermuted_tokens_grad)
    owners = permute_token_id if drop_and_pad else _evenly(len(out_index), count)
    sources = owners[out_index.argsort()]
    slope = widened(unpermuted_tokens_grad)[sources]
    if probs is None:
        return slope, None
    cells = sources, _experts(routing_map, len(sources), probs.shape[1], drop_and_pad)
    by_prob = slope.new_zeros(probs.shape).index_put_(cells, (slope * permuted_tokens).sum(1))
    return slope * probs[cells][:, None], by_prob


def _sources(sorted_indices: Tensor, tokens: int, drop_and_pad: bool) -> Tensor:
    """The token of each row."""
    if drop_and_pad:
        return sorted_indices
    return _evenly(len(sorted_indices), tokens)[sorted_indices.argsort()]


def _experts(routing_map: Tensor, rows: int, experts: int, drop_and_pad: bool) -> Tensor:
    """The expert of each row."""
    return _evenly(rows, experts) if drop_and_pad else routing_map.T.nonzero()[:, 0]


def _evenly(count: int, owners: int) -> Tensor:
    """The owner of each of `count` items, if each has a run of the same length."""
    return torch.arange(count) // (count // owners)


def _summed(rows: Tensor, sources: Tensor, tokens: int) -> Tensor:
    return rows.new_zeros(tokens, rows.shape[1]).index_add_(0, sources, rows)


FUNCTIONS: Functions = {
    **by_name(permute, "MoeTokenPermuteWithRoutingMap"),
    **by_name(permute_backward, "MoeTokenPermuteWithRoutingMapGrad"),
    **by_name(unpermute, "MoeTokenUnpermuteWithRoutingMap"),
    **by_name(unpermute_backward, "MoeTokenUnpermuteWithRoutingMapGrad"),
}
