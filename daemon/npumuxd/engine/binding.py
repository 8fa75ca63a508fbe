"""Turns a recipe and its addresses into a function of the launch's scalars."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import product
from typing import Any

import msgpack
import numpy as np

from npumux_protocol.chip import CHIPS
from npumux_protocol.hccl import Reduction

from ..checker.remarks import Remark
from ..compiler.kernel import EXTRAS, Layout, Program, Recipe
from ..plugins.operators import installed_operator
from . import libraries
from .address_space import AddressSpace, Array
from .conversion import converted
from .messages import NO_CHECKS, Checks
from .operators import FUNCTIONS, SAFE_IN_PLACE
from .operators.elementwise import as_number
from .overflow import watched

Bound = Callable[..., object]
"""What it returns is ignored, unless that is a `Remark`."""


class NodeError(Exception):
    """One operator of a super kernel failed."""


def bind(
    recipe: Recipe, addresses: Sequence[int], space: AddressSpace, checks: Checks = NO_CHECKS
) -> Bound:
    if mover := _MOVERS.get(recipe.function):
        return partial(mover, space, *addresses)
    inputs, outputs = (
        [space.view(addresses[each.slot], each) if each.dtype else None for each in layouts]
        for layouts in (recipe.inputs, recipe.outputs)
    )
    targets = [each for each in outputs if each is not None]
    if targets and not any(each.size for each in targets):
        return lambda *_: None
    attributes = {key: value for key, (value,) in recipe.attributes}
    source, _, name = recipe.function.partition(":")
    if source == "onnx":
        # A model runs its own checks, since only it can see inside the graph.
        bound: Bound = libraries.loaded[source].bind(name, inputs, outputs, attributes, checks)
        return bound
    if source in EXTRAS:
        bound = libraries.loaded[source].bind(name, inputs, outputs, attributes)
    else:
        function = installed_operator(name).compute if name else FUNCTIONS[source]
        bound = _bind_numpy(partial(function, **attributes), recipe, inputs, outputs)
    if checks.checks_overflow:
        return watched(bound, recipe, inputs, outputs, CHIPS[checks.chip_name])
    return bound


def _bind_numpy(
    function: Bound, recipe: Recipe, inputs: list[Array | None], outputs: list[Array | None]
) -> Bound:
    sources, targets = ([each for each in side if each is not None] for side in (inputs, outputs))
    copies = recipe.function not in SAFE_IN_PLACE and any(
        np.may_share_memory(*pair) for pair in product(sources, targets)
    )
    if copies or recipe.scalar_via or any(each.via for each in (*recipe.inputs, *recipe.outputs)):
        return partial(_run_converted, function, recipe, inputs, outputs, copies, *recipe.scalars)
    return partial(function, *inputs, *outputs, *recipe.scalars)


def bind_program(
    program: Program, addresses: Sequence[int], space: AddressSpace, checks: Checks
) -> Bound:
    bound: dict[object, Bound] = {}
    calls = []
    for instruction in program.instructions:
        _, recipe, slots, offsets, scalars = instruction
        if (key := instruction[1:]) not in bound:
            operands = [
                addresses[slot] + offset for slot, offset in zip(slots, offsets, strict=True)
            ]
            call = bind(program.recipes[recipe], operands, space, checks)
            bound[key] = partial(call, *msgpack.unpackb(scalars)) if scalars else call
        calls.append((bound[key], instruction))

    def run() -> Remark | None:
        first = None
        for call, instruction in calls:
            try:
                outcome = call()
            except MemoryError:
                raise
            except Exception as error:
                function = program.recipes[instruction.recipe].function
                raise NodeError(f"node {instruction.node}, {function}: {error!r}") from None
            if type(outcome) is Remark and first is None:
                node = f"node {instruction.node}, {program.recipes[instruction.recipe].function}"
                first = outcome._replace(subject=node, message=f"{node}: {outcome.message}")
        return first

    return run


def _run_converted(
    function: Bound,
    recipe: Recipe,
    inputs: list[Array | None],
    outputs: list[Array | None],
    copies: bool,
    *scalars: float,
) -> None:
    arguments = [_read(*each, copies) for each in zip(inputs, recipe.inputs, strict=True)]
    if recipe.scalar_via:
        arguments.append(_convert(as_number(scalars[0]), recipe.scalar_via))
        scalars = scalars[1:]
    results = [
        np.empty(layout.dims, layout.via[-1]) if layout.via else out
        for out, layout in zip(outputs, recipe.outputs, strict=True)
    ]
    function(*arguments, *results, *scalars)
    for out, result, layout in zip(outputs, results, recipe.outputs, strict=True):
        if out is not None and result is not None and layout.via:
            out[...] = _convert(result, layout.via[-2::-1])


def _read(array: Array | None, layout: Layout, copies: bool) -> Array | None:
    if array is None:
        return None
    return array.copy() if copies and not layout.via else _convert(array, layout.via)


def _convert(array: Array, dtypes: Sequence[str]) -> Array:
    return reduce(converted, dtypes, array)


def _copy(
    space: AddressSpace, target: int, source: int, width: int, height: int, *pitches: int
) -> None:
    target_pitch, source_pitch = pitches
    rows = space.rows_at(source, width, height, source_pitch)
    space.rows_at(target, width, height, target_pitch)[...] = rows


def _fill(space: AddressSpace, target: int, count: int, value: int, value_bytes: int) -> None:
    space.rows_at(target, count)[0].view(f"u{value_bytes}").fill(value)


def _combine(space: AddressSpace, *arguments: Any) -> None:
    """Copies one buffer, or reduces several in their order. It is a step of a collective."""
    *addresses, size, dtype, reduction = arguments
    target, first, *others = (space.rows_at(each, size)[0].view(dtype) for each in addresses)
    if not others:
        target[...] = first
    for each in others:
        first = _REDUCTIONS[reduction](first, each, out=target)


_REDUCTIONS: dict[int, np.ufunc] = {
    Reduction.SUM: np.add,
    Reduction.PROD: np.multiply,
    Reduction.MAX: np.maximum,
    Reduction.MIN: np.minimum,
}
_MOVERS: dict[str, Bound] = {"copy": _copy, "fill": _fill, "combine": _combine}
