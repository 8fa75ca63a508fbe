"""LSTM and GRU. The gates are never saved, since a backward pass runs the layers again."""

from collections.abc import Sequence
from typing import Any

import torch

from .tensors import Functions, Tensor, aten, gradients


def _run(x: Tensor, weights: Sequence[Tensor], states: Sequence[Tensor], *settings: Any) -> Any:
    has_biases, layers, dropout, trains, is_two_way, is_batch_first = settings
    if dropout and trains and layers > 1:
        raise ValueError("npumux does not support dropout between recurrent layers")
    network, state = (aten.lstm, states) if len(states) == 2 else (aten.gru, states[0])
    return network(x, state, weights, has_biases, layers, 0.0, False, is_two_way, is_batch_first)


def _backward(
    x: Tensor, weights: list[Tensor], states: list[Tensor], slopes: Sequence[Tensor], *settings: Any
) -> tuple[Any, ...]:
    def weighted(x: Tensor, *rest: Tensor) -> Tensor:
        with torch.backends.mkldnn.flags(enabled=False):
            outputs = _run(x, rest[len(states) :], rest[: len(states)], *settings)
        pairs = zip(outputs, slopes, strict=True)
        return sum((out * slope).sum() for out, slope in pairs if slope is not None)

    found = gradients(weighted, 1, x, *states, *weights)
    return *found[: 1 + len(states)], found[1 + len(states) :]


def lstm_backward(x: Tensor, states: list[Tensor], weights: list[Tensor], *rest: Any) -> Any:
    return _backward(x, weights, states, rest[:3], *rest[3:])


def gru_backward(x: Tensor, weights: list[Tensor], state: Tensor, *rest: Any) -> Any:
    return _backward(x, weights, [state], rest[:2], *rest[2:4], 0.0, False, *rest[4:])


def _zero_state(x: Tensor, weights: Sequence[Tensor], *settings: Any) -> Tensor:
    """The first state of a call that gives none."""
    _, layers, _, _, is_two_way, is_batch_first = settings
    batch = x.shape[0 if is_batch_first else 1]
    return x.new_zeros(layers * (1 + is_two_way), batch, weights[1].shape[1])


def lstm(x: Tensor, weights: list[Tensor], states: list[Tensor], *settings: Any) -> Any:
    return _run(x, weights, states or [_zero_state(x, weights, *settings)] * 2, *settings)


def gru(x: Tensor, weights: list[Tensor], state: Tensor, *settings: Any) -> Any:
    state = _zero_state(x, weights, *settings) if state is None else state
    return _run(x, weights, [state], *settings)


FUNCTIONS: Functions = {
    "LSTM": lstm,
    "LstmBackward": lstm_backward,
    "GRU": gru,
    "GRUBackward": gru_backward,
}
