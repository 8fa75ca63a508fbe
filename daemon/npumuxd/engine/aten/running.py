"""Calls a family's function on views of device memory, and writes back what it returns."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
import torch

from npumux_protocol.dtypes import ELEMENTS
from npumux_protocol.limits import TENSOR_RANK
from npumux_protocol.operators.aten import ATEN
from npumux_protocol.operators.aten.notation import FIXED_TYPES, TENSOR_TYPES, Parameter, Role

from ..address_space import Array
from . import (
    activations,
    attention,
    elementwise,
    images,
    indexing,
    losses,
    norms,
    optimizers,
    products,
    recurrent,
    reductions,
    sampling,
)
from .tensors import Functions, Tensor

_WIDENING = (activations, attention, images, losses, norms, products, recurrent, reductions)
_WIDENED = {name for family in _WIDENING for name in family.FUNCTIONS}
FUNCTIONS: Functions = {
    name: function
    for family in (*_WIDENING, elementwise, indexing, optimizers, sampling)
    for name, function in family.FUNCTIONS.items()
}

_HALVES = (torch.float16, torch.bfloat16)
_DTYPES = {code.value: getattr(torch, each.name) for code, each in ELEMENTS.items()}
_CONVERSIONS: dict[str, Callable[[Any], Any]] = {
    "dtype": _DTYPES.get,
    "scalar": lambda value: complex(*value) if isinstance(value, list) else value,
}

# They would go to the daemon's log, at a tenant's will.
warnings.simplefilter("ignore")
use_threads = torch.set_num_threads


class Call:
    """One operator on fixed addresses. Each launch brings its numbers."""

    def __init__(
        self,
        name: str,
        inputs: Sequence[Array | None],
        outputs: Sequence[Array | None],
        attributes: Mapping[str, Any],
    ) -> None:
        key = name if name in FUNCTIONS else name.removeprefix("Inplace")
        self._function, self._widens = FUNCTIONS[key], key in _WIDENED
        self._arguments: list[Any] = []
        self._numbers: list[tuple[int, Callable[[Any], Any] | None]] = []
        """The place of each among the arguments, and its conversion."""
        self._targets: list[tuple[Parameter, Any]] = []
        sides = map(_as_tensor, inputs), map(_as_tensor, outputs)
        for parameter in ATEN[name].parameters:
            if parameter.role in (Role.IGNORED, Role.REFUSED):
                continue
            value = attributes.get(parameter.name)
            if parameter.type in TENSOR_TYPES:
                side = sides[parameter.is_output]
                value = next(side) if parameter.type == "tensor" else [*islice(side, value)]
            elif parameter.type not in FIXED_TYPES:
                self._numbers.append((len(self._arguments), _CONVERSIONS.get(parameter.type)))
            if not parameter.is_output:
                self._arguments.append(value)
            if parameter.role is not Role.READ:
                self._targets.append((parameter, value))
        self._notes = next(sides[True], None)
        code = getattr(self._function, "__code__", None)
        takes_out = code and code.co_kwonlyargcount
        self._keywords = {"out": self._targets[0][1]} if takes_out else {}

    def __call__(self, *numbers: Any) -> None:
        arguments = [*map(_widened, self._arguments)] if self._widens else self._arguments.copy()
        for (place, convert), number in zip(self._numbers, numbers, strict=True):
            arguments[place] = convert(number) if convert else number
        results = self._function(*arguments, **self._keywords)
        if len(self._targets) == 1:
            results = [results]
        notes = iter(() if self._notes is None else self._notes)
        for (parameter, target), result in zip(self._targets, results, strict=True):
            if parameter.role is Role.RESHAPED:
                target = _reshaped(target, result, next(notes))
            if parameter.type == "tensors":
                for pair in zip(target, result, strict=True):
                    _write(parameter.name, *pair)
            else:
                _write(parameter.name, target, result)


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


def _reshaped(room: Tensor, result: Tensor, note: Tensor) -> Tensor:
    """The note is the rank and then the dims. An empty room was not asked for, and stays so."""
    shape = result.shape if room.numel() or not result.numel() else room.shape
    note[: 1 + len(shape)] = torch.tensor([len(shape), *shape][: 1 + TENSOR_RANK])
    return room.view(-1)[: shape.numel()].view(shape)


def _write(name: str, target: Tensor, result: Tensor) -> None:
    if target is None or result is None or result is target or not target.numel():
        return
    if result.shape != target.shape:
        if result.squeeze().shape != target.squeeze().shape:
            raise ValueError(
                f"{name} has shape {list(target.shape)}, and the result has {list(result.shape)}"
            )
        result = result.reshape(target.shape)
    target.copy_(result)
