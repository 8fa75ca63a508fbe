"""Arithmetic on shapes, for the shape rules.

A shape rule takes its inputs' dims, and its attributes by keyword. It returns its outputs' dims and
the attributes that the engine needs, or raises `ValueError` with the cause.
"""

from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import NamedTuple

from npumux_protocol.operators.signature import Value

Dims = tuple[int, ...]


class Inference(NamedTuple):
    outputs: Sequence[Dims]
    attributes: dict[str, Value | None]


def gives(*outputs: Dims, **attributes: Value | None) -> Inference:
    return Inference(outputs, attributes)


def broadcast(*inputs: Dims) -> Dims:
    result = []
    for sizes in zip_longest(*map(reversed, inputs), fillvalue=1):
        stretched = set(sizes) - {1}
        if len(stretched) > 1:
            raise ValueError(f"shapes {' and '.join(map(show, inputs))} do not broadcast")
        result.append(stretched.pop() if stretched else 1)
    return tuple(reversed(result))


def check_stretches(name: str, dims: Dims, target: Dims) -> None:
    if broadcast(dims, target) != target:
        raise ValueError(f"{name} has shape {show(dims)}, which does not stretch to {show(target)}")


def check_shape(name: str, dims: Dims | None, expected: Dims) -> None:
    if dims is not None and dims != expected:
        raise ValueError(f"{name} has shape {show(dims)}, not {show(expected)}")


def axis_of(dims: Dims, axis: int) -> int:
    """Checks an axis, and turns a negative one into its index from the front."""
    if not -len(dims) <= axis < len(dims):
        raise ValueError(f"shape {show(dims)} has no axis {axis}")
    return axis % len(dims)


def axes_of(dims: Dims, axes: int | Iterable[int]) -> Dims:
    """Checks and sorts axes. As in PyTorch, a scalar accepts axis 0 or -1, which names nothing."""
    named = [axes] if isinstance(axes, int) else list(axes)
    found = sorted({axis_of(dims or (1,), axis) for axis in named})
    if len(found) < len(named):
        raise ValueError(f"an axis is named twice in {named}")
    return tuple(found) if dims else ()


def resized(dims: Dims, axis: int, *sizes: int) -> Dims:
    return (*dims[:axis], *sizes, *dims[axis + 1 :])


def show(dims: Dims) -> str:
    return str(list(dims))
