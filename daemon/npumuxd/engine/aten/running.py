"""Calls a family's function on views of device memory, and writes back what it returns."""

import warnings
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
import torch

from npumux_protocol.dtypes import ELEMENTS
from npumux_protocol.limits import TENSOR_RANK
from npumux_protocol.operators import LEGACY
from npumux_protocol.operators.aten import ATEN
from npumux_protocol.operators.legacy.rows import PREFIX
from npumux_protocol.operators.signature import (
    Access,
    Attribute,
    Kind,
    Operand,
    Output,
    Scalar,
    Support,
)

from ..address_space import Array
from . import (
    activations,
    attention,
    elementwise,
    experts,
    fused_layers,
    grouped_products,
    images,
    indexing,
    kv_caches,
    legacy,
    losses,
    norms,
    optimizers,
    products,
    quantisation,
    recurrent,
    reductions,
    rotary,
    routing_maps,
    sampling,
    sync_batch_norm,
    vocabulary,
)
from .tensors import Functions, Tensor

_WIDENING = (
    activations,
    fused_layers,
    images,
    losses,
    norms,
    products,
    recurrent,
    reductions,
    sync_batch_norm,
    vocabulary,
)
_FUSED = (attention, experts, grouped_products, kv_caches, quantisation, rotary, routing_maps)
"""These widen only the parts that they use of large operands, such as caches."""
_WIDENED = {name for family in _WIDENING for name in family.FUNCTIONS} | {*legacy.WIDENING}
FUNCTIONS: Functions = {
    name: function
    for family in (*_WIDENING, *_FUSED, elementwise, indexing, legacy, optimizers, sampling)
    for name, function in family.FUNCTIONS.items()
}

_HALVES = (torch.float16, torch.bfloat16)
_DTYPES = {code.value: getattr(torch, each.name) for code, each in ELEMENTS.items()}
_SIGNATURES = {each.name: each for each in ATEN} | {PREFIX + each.name: each for each in LEGACY}

# Otherwise a tenant could fill the daemon's log with PyTorch's warnings.
warnings.simplefilter("ignore")
use_threads = torch.set_num_threads


class Call:
    """One operator, bound to its tensors. Calling it with a launch's scalars runs it."""

    def __init__(
        self,
        name: str,
        inputs: Sequence[Array | None],
        outputs: Sequence[Array | None],
        attributes: Mapping[str, Any],
    ) -> None:
        signature = _SIGNATURES[name]
        self._function = FUNCTIONS[signature.function]
        self._widens = signature.function in _WIDENED
        self._arguments: list[Any] = []
        self._scalars: list[tuple[int, bool]] = []
        """Each scalar's index among the arguments, and whether it may be a complex number."""
        self._targets: list[tuple[Operand, Any]] = []
        sides = map(_as_tensor, inputs), map(_as_tensor, outputs)
        for parameter in signature.parameters:
            if parameter.support is not Support.USED:
                continue
            value = attributes.get(parameter.name)
            match parameter:
                case Operand():
                    side = sides[isinstance(parameter, Output)]
                    value = [*islice(side, value)] if parameter.many else next(side)
                    if Access.WRITE in parameter.access:
                        self._targets.append((parameter, value))
                case Scalar():
                    self._scalars.append((len(self._arguments), parameter.kind is Kind.SCALAR))
                case Attribute(kind=Kind.DTYPE):
                    value = _DTYPES.get(attributes[parameter.name])
            if not isinstance(parameter, Output):
                self._arguments.append(value)
        self._notes = next(sides[True], None)
        code = getattr(self._function, "__code__", None)
        names = code.co_varnames[code.co_argcount :][: code.co_kwonlyargcount] if code else ()
        offered = {"out": self._targets[0][1], "outputs": {x.name: to for x, to in self._targets}}
        self._keywords = {name: offered[name] for name in names}

    def __call__(self, *scalars: Any) -> None:
        try:
            self._run(scalars)
        except RuntimeError as error:
            if "can't allocate memory" in str(error):
                raise MemoryError from None
            raise

    def _run(self, scalars: Sequence[Any]) -> None:
        arguments = [*map(_widened, self._arguments)] if self._widens else self._arguments.copy()
        for (index, may_be_complex), value in zip(self._scalars, scalars, strict=True):
            is_complex = may_be_complex and isinstance(value, list)
            arguments[index] = complex(*value) if is_complex else value
        results = self._function(*arguments, **self._keywords)
        if len(self._targets) == 1:
            results = [results]
        notes = iter(() if self._notes is None else self._notes)
        for (parameter, target), result in zip(self._targets, results, strict=True):
            if isinstance(parameter, Output) and parameter.resized:
                target = _resized(target, result, next(notes))
            if parameter.many:
                for pair in zip(target, result, strict=True):
                    _write(parameter, *pair)
            else:
                _write(parameter, target, result)


bind = Call


def _as_tensor(array: Array | None) -> Tensor:
    if array is None:
        return None
    if array.dtype.isbuiltin == 1:
        return torch.from_numpy(array)
    words = array.view(np.dtype(f"i{array.itemsize}"))
    return torch.from_numpy(words).view(getattr(torch, array.dtype.name))


def _widened(value: Any) -> Any:
    if isinstance(value, list):
        return [*map(_widened, value)]
    return value.float() if getattr(value, "dtype", None) in _HALVES else value


def _resized(room: Tensor, result: Tensor, note: Tensor) -> Tensor:
    """Views the start of `room` in the result's shape, and notes its rank and dims for the shim.

    An output that is unused or empty was not asked for, and keeps its shape.
    """
    if room is None:
        note[0] = -1
        return None
    shape = result.shape if room.numel() or not result.numel() else room.shape
    note[: 1 + len(shape)] = torch.tensor([len(shape), *shape][: 1 + TENSOR_RANK])
    return room.view(-1)[: shape.numel()].view(shape)


def _write(parameter: Operand, target: Tensor, result: Tensor) -> None:
    if target is None or result is None or result is target or not target.numel():
        return
    if result.shape != target.shape:
        is_as_large = parameter.any_shape and result.numel() == target.numel()
        if not is_as_large and result.squeeze().shape != target.squeeze().shape:
            raise ValueError(
                f"{parameter.name} has shape {list(target.shape)}, "
                f"and the result has {list(result.shape)}"
            )
        result = result.reshape(target.shape)
    target.copy_(result)
