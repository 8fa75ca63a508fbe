"""The functions that move elements and compute nothing."""

from collections.abc import Callable
from math import prod

from npumux_protocol.limits import OPERANDS

from ..shapes import Dims, Inference, axes_of, axis_of, check_stretches, gives, resized, show


def cast(x: Dims) -> Inference:
    return gives(x)


def assign(target: Dims, source: Dims = ()) -> Inference:
    check_stretches("the source", source, target)
    return gives(target)


def spread(value: Dims, shape: Dims) -> Inference:
    if prod(value) != 1:
        raise ValueError(f"the value has shape {show(value)}, and must be one element")
    return gives(shape)


def transpose(x: Dims, order: Dims) -> Inference:
    if len(order) != len(x) or len(axes_of(x, order)) != len(x):
        raise ValueError(f"{show(order)} is not an order of the axes of shape {show(x)}")
    return gives(tuple(x[axis] for axis in order), order=order)


def concat(*inputs: Dims, axis: int, skips_empty: bool = False) -> Inference:
    """PyTorch lets an empty vector stand beside tensors of any shape."""
    parts = [each for each in inputs if each != (0,) or not skips_empty] or inputs
    axis = axis_of(parts[0], axis)
    for part in parts:
        if len(part) != len(parts[0]) or resized(part, axis) != resized(parts[0], axis):
            raise ValueError(f"shapes {show(parts[0])} and {show(part)} differ off axis {axis}")
    return gives(resized(parts[0], axis, sum(part[axis] for part in parts)), axis=axis)


def split(
    x: Dims, axis: int, count: int | None = None, size: int = 0, sizes: Dims | None = None
) -> Inference:
    """Into `count` equal parts, parts of `size` but for the last, or parts of these `sizes`."""
    axis = axis_of(x, axis)
    whole = x[axis]
    if sizes is not None:
        rest = whole - sum(sizes) - 1
        sizes = tuple(rest if each == -1 and count is not None else each for each in sizes)
    elif count is not None:
        sizes = (whole // count,) * count if 0 < count <= OPERANDS else ()
    elif whole <= size * OPERANDS:
        sizes = tuple(min(size, whole - start) for start in range(0, whole, size or 1)) or (0,)
    if not sizes or len(sizes) > OPERANDS:
        raise ValueError(f"there must be from 1 to {OPERANDS} parts")
    if sum(sizes) != whole or min(sizes) < 0 or count not in (None, len(sizes)):
        parts = f"{count or len(sizes)} parts of sizes {show(sizes)}"
        raise ValueError(f"axis {axis} of shape {show(x)} does not split into {parts}")
    return gives(*(resized(x, axis, each) for each in sizes), axis=axis)


def box(x: Dims, offsets: Dims, sizes: Dims) -> Inference:
    """A size of -1 reaches the end."""
    misfit = f"offsets {show(offsets)} and sizes {show(sizes)} do not fit in shape {show(x)}"
    if not len(x) == len(offsets) == len(sizes):
        raise ValueError(misfit)
    result = []
    for whole, offset, size in zip(x, offsets, sizes, strict=True):
        result.append(whole - offset if size == -1 else size)
        if not 0 <= offset <= offset + result[-1] <= whole:
            raise ValueError(misfit)
    return gives(tuple(result), starts=offsets, steps=(1,) * len(x))


def narrow(x: Dims, axis: int, start: int, end: int, step: int) -> Inference:
    if step <= 0:
        raise ValueError(f"the step is {step}, and must be positive")
    axis = axis_of(x, axis)
    kept = range(x[axis])[start:end:step]
    starts, steps = resized((0,) * len(x), axis, kept.start), resized((1,) * len(x), axis, step)
    return gives(resized(x, axis, len(kept)), starts=starts, steps=steps)


def take(
    x: Dims,
    indices: Dims,
    axis: int | None = None,
    batch_dims: int = 0,
    wraps: bool = False,
    is_list: bool = False,
) -> Inference:
    """Without an axis, it takes along the first one after the batch dimensions."""
    shared = batch_dims + len(indices) if batch_dims < 0 else batch_dims
    axis = shared if axis is None else axis
    if is_list and not x and prod(indices) == 1:
        return gives(x, axis=axis_of((1,), axis), batch_dims=0, wraps=False)
    axis = axis_of(x, axis)
    if is_list and len(indices) > 1:
        raise ValueError(f"the index has shape {show(indices)}, and must be a vector")
    if not 0 <= shared <= axis or x[:shared] != indices[:shared]:
        shapes = f"shapes {show(x)} and {show(indices)}"
        raise ValueError(f"{shapes} do not share {batch_dims} batch dimensions before axis {axis}")
    taken = (prod(indices),) if is_list else indices[shared:]
    return gives(resized(x, axis, *taken), axis=axis, batch_dims=shared, wraps=bool(wraps))


def gather(x: Dims, index: Dims, axis: int) -> Inference:
    source, wanted = x or (1,), index or (1,)
    axis = axis_of(source, axis)
    sizes = zip(resized(source, axis), resized(wanted, axis), strict=False)
    if len(source) != len(wanted) or any(whole < part for whole, part in sizes):
        raise ValueError(f"an index of shape {show(index)} does not fit in shape {show(x)}")
    return gives(index, axis=axis)


def tile_weight(weight: Dims) -> Inference:
    if not 2 <= len(weight) <= 6:
        raise ValueError(f"a weight has 2 to 6 dimensions, not {len(weight)}")
    return gives(weight)


SHAPE_RULES: dict[str, Callable[..., Inference]] = {
    rule.__name__: rule
    for rule in (
        cast,
        assign,
        spread,
        transpose,
        concat,
        split,
        box,
        narrow,
        take,
        gather,
        tile_weight,
    )
}
