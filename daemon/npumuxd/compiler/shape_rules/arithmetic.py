"""Elementwise functions and matrix products."""

from collections.abc import Callable

from npumux_protocol.operators.signature import Value

from ..shapes import (
    Dims,
    Inference,
    axis_of,
    broadcast,
    check_shape,
    check_stretches,
    gives,
    resized,
    show,
)


def elementwise(*inputs: Dims, **attributes: Value) -> Inference:
    return gives(broadcast(*inputs), **attributes)


def where(*inputs: Dims, broadcasts: bool = True) -> Inference:
    if not broadcasts and len(set(inputs)) > 1:
        raise ValueError(f"shapes {' and '.join(map(show, inputs))} differ (SelectV2 broadcasts)")
    return gives(broadcast(*inputs))


def exponential(x: Dims, base: float = -1, scale: float = 1, shift: float = 0) -> Inference:
    if base != -1 and not base > 0:
        raise ValueError(f"the base is {base}: give a positive one, or -1 for e")
    return gives(x, base=None if base == -1 else base, scale=float(scale), shift=float(shift))


def gelu(x: Dims, approximate: str | int = "tanh") -> Inference:
    return gives(x, is_exact=approximate in ("none", 0))


def swiglu(x: Dims, axis: int) -> Inference:
    axis = axis_of(x, axis)
    if x[axis] % 2:
        raise ValueError(f"axis {axis} of shape {show(x)} cannot be halved")
    return gives(resized(x, axis, x[axis] // 2), axis=axis)


def matmul(
    x: Dims,
    y: Dims,
    bias: Dims | None = None,
    *,
    transpose_x: bool = False,
    transpose_y: bool = False,
    rank: int | None = None,
    least_rank: int = 1,
) -> Inference:
    """As `numpy.matmul`: vectors, matrices, or stacks of them that broadcast."""
    both = f"shapes {show(x)} and {show(y)}"
    if rank is not None and not len(x) == len(y) == rank:
        raise ValueError(f"{both} do not both have {rank} dimensions")
    if len(x) < max(least_rank, 1 + transpose_x) or len(y) < max(least_rank, 1 + transpose_y):
        raise ValueError(f"{both} have too few dimensions for this product")
    x, y = _transposed(x) if transpose_x else x, _transposed(y) if transpose_y else y
    inner, columns = (y[-2], y[-1:]) if len(y) > 1 else (y[0], ())
    if x[-1] != inner:
        raise ValueError(f"{both} cannot be multiplied: {x[-1]} is not {inner}")
    result = (*broadcast(x[:-2], y[:-2]), *x[-2:-1], *columns)
    if bias is not None and (bias[-1:] != columns or any(size != 1 for size in bias[:-1])):
        raise ValueError(f"the bias has shape {show(bias)}, not {show(columns)}")
    return gives(result, transpose_x=bool(transpose_x), transpose_y=bool(transpose_y))


def addmm(addend: Dims, x: Dims, y: Dims) -> Inference:
    (result,) = matmul(x, y, rank=2).outputs
    check_stretches("self", addend, result)
    return gives(result)


def dequantised_matmul(
    x: Dims, weight: Dims, scale: Dims, offset: Dims | None, bias: Dims | None, group_size: int
) -> Inference:
    """There is one scale for the weight, for each column, or for each group of a column's rows."""
    (result,) = matmul(x, weight, bias, least_rank=2).outputs
    rows, columns = weight[-2:]
    if not rows:
        raise ValueError(f"the weight has shape {show(weight)}, with no rows")
    if group_size:
        if group_size % 32 or not 0 < group_size < rows:
            raise ValueError(f"the group size is {group_size}, not a multiple of 32 below {rows}")
        check_shape("antiquantScale", scale, (-(-rows // group_size), columns))
    elif scale not in ((1,), (1, 1), (columns,), (1, columns), (columns, 1)):
        raise ValueError(f"antiquantScale has shape {show(scale)}, not [1] or [{columns}]")
    check_shape("antiquantOffset", offset, scale)
    return gives(result, group_size=group_size or rows)


def _transposed(dims: Dims) -> Dims:
    return (*dims[:-2], dims[-1], dims[-2])


SHAPE_RULES: dict[str, Callable[..., Inference]] = {
    "where": where,
    "exp": exponential,
    "log": exponential,
    "gelu": gelu,
    "swiglu": swiglu,
    "matmul": matmul,
    "addmm": addmm,
    "dequantised_matmul": dequantised_matmul,
}
