"""An operation, made from a param or by a builder."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import npumux
from npumux._graphs.composite import Composite
from npumux._operators.trace import Trace, Value, Values
from npumux._tensors.host import is_on_npu, is_torch

from . import _attention  # noqa: F401 (it registers its params)
from ._lowering import lowering


class _FromParam(Composite):
    def __init__(self, param: object) -> None:
        super().__init__(type(param).__name__.replace("Param", "Operation"), is_fused=False)
        # Programs change a param, and make the next operation from it.
        self.lowering = lowering(deepcopy(param))
        self._host_inputs = self.lowering.host_inputs

    def _lower(self, trace: Trace, inputs: Values) -> list[Value]:
        if len(inputs) != self.lowering.inputs or None in inputs:
            given = len([*filter(None, inputs)])
            raise npumux.ArgumentError(
                f"{self.name} takes {self.lowering.inputs} inputs, not {given}"
            )
        return self.lowering.lower(trace, *inputs)


class Operation:
    def __init__(self, param: object) -> None:
        made = _FromParam(param)
        self._wrap(made, made.lowering.inputs, made.lowering.outputs)

    def _wrap(self, operation: npumux.Operation, inputs: int, outputs: int) -> "Operation":
        self._operation = operation
        self.name = operation.name
        self.input_num = inputs
        self.output_num = outputs
        return self

    def __repr__(self) -> str:
        return f"<torch_atb.Operation {self.name}: {self.input_num} in, {self.output_num} out>"

    def forward(self, inputs: Sequence[Any]) -> list[Any]:
        """The outputs are torch_npu tensors if any input is one, and CPU tensors if all are."""
        outputs = self._operation.run(inputs)
        is_on_host = all(is_torch(each) and not is_on_npu(each) for each in inputs)
        return [each.torch() for each in outputs] if is_on_host else [*outputs]


def from_graph(graph: npumux.Graph, inputs: int, outputs: int) -> Operation:
    return Operation.__new__(Operation)._wrap(graph, inputs, outputs)


def set_buffer_size(size: int) -> None:
    """The vendor sets a workspace aside in advance. Here each run gets what it needs."""
    if size < 0:
        raise npumux.ArgumentError(f"the size is {size}, and cannot be negative")
