"""What operators and graphs have in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

from .._native.errors import ArgumentError
from .._tensors.host import HostData, is_on_npu
from .._tensors.specs import Spec, checked_spec
from .._tensors.tensor import Tensor, upload
from .trace import Trace, Value, Values

Operand = Tensor | HostData | None


class Compiled(NamedTuple):
    """What compiling a graph or a super kernel gave."""

    name: str
    """The SHA-256 of its normal form."""
    workspace_bytes: int
    cores: tuple[int, int] | None
    """Cube and vector: the most that any node states, if both are positive."""


class Operation(ABC):
    """An operator or a graph. An input is our tensor, torch_npu's, host data, or None."""

    name: str
    _depth = 0
    _host_inputs: frozenset[int] = frozenset()
    """The indexes of the inputs whose elements decide shapes."""

    def __call__(self, *inputs: Any) -> Tensor:
        """Queue it, and give its first output."""
        return self.run(inputs)[0]

    @abstractmethod
    def run(self, inputs: Sequence[Any], outputs: Sequence[Tensor] | None = None) -> list[Tensor]:
        """Queue it on the current stream. Outputs that are not given are allocated."""

    def infer(self, *inputs: Any) -> list[Spec]:
        """The outputs' shapes and dtypes, for inputs or their `Spec`s. Nothing runs."""
        trace = Trace()
        values = [spec and trace.value(spec) for spec in map(spec_of, inputs)]
        return [output.spec for output in self._lower(trace, values)]

    @abstractmethod
    def _lower(self, trace: Trace, inputs: Values) -> list[Value]: ...


def operands_of(inputs: Sequence[Any]) -> list[Operand]:
    if not isinstance(inputs, list | tuple):
        raise ArgumentError(f"the inputs must be a list, not {type(inputs).__name__}")
    return [
        each if each is None or isinstance(each, Tensor | HostData) else HostData(each)
        for each in inputs
    ]


def spec_of(data: Any) -> Spec | None:
    if isinstance(data, Spec):
        return checked_spec(*data)
    if is_on_npu(data):
        return checked_spec(data.shape, data.dtype)
    (operand,) = operands_of([data])
    return None if operand is None else operand.spec


def on_device(operands: Sequence[Operand]) -> list[Tensor | None]:
    return [upload(each) if isinstance(each, HostData) else each for each in operands]


def specs_of_outputs(outputs: Sequence[Tensor]) -> tuple[Spec, ...]:
    if not isinstance(outputs, list | tuple) or not all(type(each) is Tensor for each in outputs):
        raise ArgumentError("the outputs must be a list of npumux tensors")
    return tuple([each.spec for each in outputs])
