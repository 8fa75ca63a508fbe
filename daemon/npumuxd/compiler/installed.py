"""Checks a call of an operator that a package has added, by asking the package."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from npumux_protocol.codes import AclError, Code
from npumux_protocol.dtypes import BY_NAME, ELEMENTS, MOVABLE
from npumux_protocol.messages import KernelSpec

from .kernel import ABSENT, INSTALLED, Blueprint, Piece, Recipe
from .shapes import Dims
from .tensors import (
    as_result,
    check_formats_agree,
    check_tensor,
    check_writable,
    dense,
    describe,
    is_absent,
    spans_of,
)


class Operand(NamedTuple):
    shape: Dims
    dtype: str


def compile_installed(infer: Callable[..., Iterable[Any]], spec: KernelSpec) -> Blueprint:
    try:
        return _compile(infer, spec)
    except (ValueError, TypeError) as error:
        raise AclError(Code.INVALID_PARAM, f"{spec.name}: {error}") from None


def _compile(infer: Callable[..., Iterable[Any]], spec: KernelSpec) -> Blueprint:
    inputs = [
        None if is_absent(each) else check_tensor(f"input {slot}", each, MOVABLE, slot)
        for slot, each in enumerate(spec.inputs)
    ]
    operands = [each and Operand(each.dims, ELEMENTS[each.dtype].name) for each in inputs]
    results = [
        dense(BY_NAME[str(dtype)], tuple(map(int, shape)))
        for shape, dtype in infer(*operands, **{name: value for name, (value,) in spec.attributes})
    ]
    given = results if spec.infers else spec.outputs
    if len(given) != len(results):
        raise ValueError(f"{len(given)} outputs were given, but there are {len(results)} results")
    outputs = []
    for index, (found, result) in enumerate(zip(given, results, strict=True)):
        dtypes = tuple(each for each in MOVABLE if each == result.dtype)
        outputs.append(check_tensor(f"output {index}", found, dtypes, len(inputs) + index))
        check_writable(outputs[-1])
        outputs[-1] = as_result(outputs[-1], result.dims)
    tensors = [each for each in (*inputs, *outputs) if each]
    check_formats_agree(tensors, spec.name)
    recipe = Recipe(
        INSTALLED + spec.name,
        tuple(each.layout if each else ABSENT for each in inputs),
        tuple(each.layout for each in outputs),
        spec.attributes,
    )
    return Blueprint(spec.name, (Piece(recipe),), spans_of(spec, tensors), describe(outputs))
