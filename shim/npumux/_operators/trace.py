"""The operators that an operation comes down to, for inputs of given shapes."""

from collections.abc import Sequence
from itertools import count
from typing import Any, NamedTuple

from .._native.errors import ArgumentError
from .._protocol.fusion import Placement
from .._protocol.limits import FUSED_STEPS
from .._tensors.specs import ShapeLike, Spec, reshaped
from .kernels import Kernel


class Value(NamedTuple):
    """A tensor that has no memory yet. Its views share its number."""

    number: int
    spec: Spec
    elements: tuple[Any, ...] | None = None
    """Those of a host input on which shapes depend."""

    def reshape(self, shape: ShapeLike) -> "Value":
        return self._replace(spec=reshaped(self.spec, shape))


Values = Sequence[Value | None]


class Call(NamedTuple):
    kernel: Kernel
    inputs: Values
    outputs: Sequence[Value]
    placement: Placement


class Trace:
    def __init__(self) -> None:
        self.calls: list[Call] = []
        self._numbers = count()

    def value(self, spec: Spec, elements: tuple[Any, ...] | None = None) -> Value:
        return Value(next(self._numbers), spec, elements)

    def add(self, call: Call) -> None:
        if len(self.calls) == FUSED_STEPS:
            raise ArgumentError(
                f"a graph, with all that nest in it, holds at most {FUSED_STEPS} operators"
            )
        self.calls.append(call)
