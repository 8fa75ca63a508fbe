"""One operator, called by name."""

import json
import operator
from collections.abc import Sequence
from copy import copy
from typing import Any, Self

from .._native.errors import ArgumentError
from .._protocol.fusion import ANYWHERE, Placement
from .._tensors.specs import CODES, dtype_name
from .._tensors.tensor import Tensor, for_kernel
from .kernels import launch, operator_kernel
from .operation import Operation, on_device, operands_of, specs_of_outputs
from .torch_npu import takes_torch_npu
from .trace import Call, Trace, Value, Values

_DTYPE_ATTRIBUTES = ("dtype", "dst_type")


class Operator(Operation):
    """An `aclop` name such as "Add", an `aclnn` one such as "aclnnAdd", or an installed one.

    Attributes, scalars and host inputs such as `axes` are keywords, under the vendor's names.
    """

    def __init__(self, name: str, /, **attributes: Any) -> None:
        if not isinstance(name, str):
            raise ArgumentError(f"an operator's name is text, not {type(name).__name__}")
        self.name = name
        self._attributes = _encode(attributes) if attributes else "[]"
        self._placement = ANYWHERE

    def __repr__(self) -> str:
        return f"<npumux.Operator {self.name}>"

    def placed(self, task_type: str = "normal", cube_cores: int = 0, vector_cores: int = 0) -> Self:
        """The same operator, stating how it wants to run as a node of a super kernel."""
        cores = [*map(operator.index, (cube_cores, vector_cores))]
        if min(cores) < 0:
            raise ArgumentError(f"a count of cores is {min(cores)}, and cannot be negative")
        placed = copy(self)
        placed._placement = Placement(str(task_type), *cores)
        return placed

    @takes_torch_npu
    def run(self, inputs: Sequence[Any], outputs: Sequence[Tensor] | None = None) -> list[Tensor]:
        operands = operands_of(inputs)
        specs = tuple([None if each is None else each.spec for each in operands])
        given = None if outputs is None else specs_of_outputs(outputs)
        kernel = operator_kernel(self.name, self._attributes, specs, given)
        tensors = on_device(operands)
        results = [*(map(for_kernel, kernel.outputs) if outputs is None else outputs)]
        reads = [each._storage for each in tensors if each is not None]
        writes = [each._storage for each in results]
        addresses = [0 if each is None else each._storage.address for each in tensors + results]
        launch(kernel, addresses, reads, writes, self._placement)
        return results

    def _lower(self, trace: Trace, inputs: Values) -> list[Value]:
        specs = tuple(each and each.spec for each in inputs)
        kernel = operator_kernel(self.name, self._attributes, specs, None)
        outputs = [*map(trace.value, kernel.outputs)]
        trace.add(Call(kernel, inputs, outputs, self._placement))
        return outputs


Tensor._operator = Operator


def run(
    name: str, inputs: Sequence[Any], outputs: Sequence[Tensor] | None = None, /, **attributes: Any
) -> list[Tensor]:
    """Short for `Operator(name, **attributes).run(inputs, outputs)`."""
    return Operator(name, **attributes).run(inputs, outputs)


def _encode(attributes: dict[str, Any]) -> str:
    for name in _DTYPE_ATTRIBUTES:
        if name in attributes and not isinstance(attributes[name], int):
            attributes[name] = CODES[dtype_name(attributes[name])]
    return json.dumps([[name, [attributes[name]]] for name in sorted(attributes)], default=_plain)


def _plain(value: Any) -> Any:
    if isinstance(value, range):
        return list(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise ArgumentError(f"an attribute is a number, text or a list, not {type(value).__name__}")
