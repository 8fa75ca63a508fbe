"""Notices when an operator's finite inputs give inf or NaN at the chip's precision.

Only the engines of a tenant that asked for this check use it. It never changes a result.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from npumux_protocol.chip import Architecture, Chip
from npumux_protocol.findings import FindingKind
from npumux_protocol.operators.signature import Access

from ..checker.remarks import Remark
from ..compiler.kernel import Recipe
from .address_space import Array

FLOAT16_MOST = 65504

_LARGEST = {
    "float16": FLOAT16_MOST,
    "bfloat16": 3.3895e38,
    **dict.fromkeys(("float32", "complex64"), 3.4028e38),
    **dict.fromkeys(("float64", "complex128"), 1.7976e308),
}
"""The dtypes that are checked, with their largest finite values."""
_USE_FP16 = 2
_ONLY_SELECT = ("torch:MaskedSelect", "torch:aclopMaskedSelect", "torch:Unique")
"""They copy some of their input, and leave the rest of the output as it was."""
_LOG_STATISTICS = ("torch:FusedInferAttention", "torch:CtcLoss")
"""Their later outputs are logarithms, in which -inf marks what is masked or impossible."""
_NO_ROOM = Remark("", "", "an operator was not checked for overflow, for lack of scratch memory")


def watched(
    run: Callable[..., object],
    recipe: Recipe,
    inputs: Sequence[Array | None],
    outputs: Sequence[Array | None],
    chip: Chip,
) -> Callable[..., object]:
    """Wraps a bound operator, so that it returns a `Remark` if it overflows."""
    uses = [(array, each.access) for array, each in zip(inputs, recipe.inputs, strict=True)]
    uses += [(array, Access.WRITE) for array in outputs]
    floats = [(array, use) for array, use in uses if array is not None and _is_float(array)]
    read = [array for array, use in floats if use & Access.READ]
    written = [array for array, use in floats if use & Access.WRITE]
    if recipe.function.startswith(_LOG_STATISTICS):
        written = written[:1]
    fixed = [*recipe.scalars, *(each.value for each in recipe.attributes)]
    if not written or recipe.function.startswith(_ONLY_SELECT) or not _are_finite(fixed):
        return run

    def look(earlier: list[Array | None], input_peak: float) -> Remark | None:
        for result, before in zip(written, earlier, strict=True):
            fresh = result if before is None else result[_differ(result, before)]
            if count := np.count_nonzero(~np.isfinite(fresh)):
                return _not_finite(recipe, result, int(count), input_peak, chip)
        return _lowered(recipe, read, written, input_peak, chip)

    def run_and_look(*scalars: Any) -> Remark | None:
        try:
            input_peak = _peak(read)
            # An operator may leave a later output unwritten, holding whatever was there.
            earlier = [None, *(each.copy() for each in written[1:])]
        except MemoryError:
            run(*scalars)
            return _NO_ROOM
        run(*scalars)
        try:
            return look(earlier, input_peak) if _are_finite([input_peak, *scalars]) else None
        except MemoryError:
            return _NO_ROOM

    return run_and_look


def fate_on(chip: Chip) -> str:
    """What the chip makes of a value that is too large for float16, to end a sentence with."""
    outcome = f"clamps it to {FLOAT16_MOST}" if chip.saturates else "turns it into inf"
    return f"and {chip.name} {outcome}"


def _not_finite(recipe: Recipe, result: Array, count: int, input_peak: float, chip: Chip) -> Remark:
    dtype, has_nan = result.dtype.name, np.isnan(result).any()
    message = (
        f"finite inputs (at most {input_peak:.4g} in magnitude) give {'NaN' if has_nan else 'inf'} "
        f"in {count} of {result.size} {dtype} results"
    )
    if chip.saturates:
        message += f", where {chip.name} gives a wrong finite value"
    if has_nan:
        advice = "Keep the inputs in the operator's domain: look for 0/0, or a negative root or log"
    else:
        wider = "bfloat16 or float32" if chip.has_bfloat16 else "float32"
        advice = (
            f"{dtype} holds at most {_LARGEST[dtype]:.5g}. "
            + (f"Compute this step in {wider}, or scale" if dtype == "float16" else "Scale")
            + " its inputs down, and look for a division by zero"
        )
    return Remark(FindingKind.OVERFLOW, recipe.function, message, advice)


def _lowered(
    recipe: Recipe, read: list[Array], written: list[Array], input_peak: float, chip: Chip
) -> Remark | None:
    """Checks a product that npumux computes in float32, and the chip's cube unit in float16."""
    mode = recipe.cube_math_type
    if mode is None or not any(each.dtype == np.float32 for each in read):
        return None
    if chip.architecture is Architecture.ASCEND_310P:
        # Its cube unit takes only float16, but can give float32.
        what, peak = "an input", input_peak
        advice = "Scale the inputs down: this chip has no float32 products"
    elif mode == _USE_FP16:
        what, peak = "an input", input_peak
        if peak <= FLOAT16_MOST:
            what, peak = "a result", _peak(written)
        advice = "Pass cubeMathType 0 (KEEP_DTYPE), or scale the inputs down"
    else:
        return None
    if peak <= FLOAT16_MOST:
        return None
    message = f"cubeMathType {mode} computes in float16, but {what} is {peak:.4g}, {fate_on(chip)}"
    return Remark(FindingKind.OVERFLOW, recipe.function, message, advice)


def _is_float(array: Array) -> bool:
    return array.size > 0 and array.dtype.name in _LARGEST


def _peak(arrays: Sequence[Array]) -> float:
    """The largest magnitude among their elements. It is NaN if any element is."""
    return float(np.max([float(np.abs(each).max()) for each in arrays], initial=0))


def _differ(now: Array, before: Array) -> Array:
    changed: Array = (now != before) & ~(np.isnan(now) & np.isnan(before))
    return changed


def _are_finite(values: Sequence[Any]) -> bool:
    return all(map(math.isfinite, _floats_in(values)))


def _floats_in(values: Sequence[Any]) -> Iterator[float]:
    for value in values:
        if isinstance(value, float):
            yield value
        elif isinstance(value, list | tuple):
            yield from _floats_in(value)
