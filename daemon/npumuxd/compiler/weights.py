"""Checks the weight of a product, which may be tiled or hold 4-bit integers.

npumux stores a `FRACTAL_NZ` weight in row-major order, like any other tensor. The operators that
would tile it leave its elements where they are, and so the products can read it as it is.
"""

from npumux_protocol.codes import unsupported
from npumux_protocol.enums import DataType, Format
from npumux_protocol.messages import TensorSpec
from npumux_protocol.operators.signature import Dtypes

from .shapes import resized, show
from .tensors import Tensor, check_tensor, contiguous_strides

_BITS = {DataType.INT4: 4, DataType.INT32: 32}
"""The width of an element of each dtype in which 4-bit integers come."""


def check_weight(name: str, spec: TensorSpec, dtypes: Dtypes, slot: int) -> Tensor:
    is_tiled = spec.format == Format.FRACTAL_NZ
    if DataType.INT4 in dtypes and spec.dtype in _BITS:
        if is_tiled:
            # torch_npu tiles these on the host, so their elements are not in row-major order.
            raise unsupported(f"a 4-bit {name} in format FRACTAL_NZ")
        return _as_bytes(name, spec, slot)
    return check_tensor(name, spec._replace(format=Format.ND) if is_tiled else spec, dtypes, slot)


def _as_bytes(name: str, spec: TensorSpec, slot: int) -> Tensor:
    """Views 4-bit integers as bytes. They are packed along the axis that is dense in memory."""
    dims, bits = spec.dims, _BITS[DataType(spec.dtype)]
    strides = spec.strides or contiguous_strides(dims)
    if len(dims) < 2 or len(strides) != len(dims):
        raise ValueError(f"{name} has shape {show(dims)}, which is not that of a matrix")
    is_transposed = strides[-2:] == (1, dims[-2]) and dims[-2:] != (1, 1)
    axis = len(dims) - 1 - is_transposed
    if strides[axis] != 1:
        raise ValueError(f"{name} has strides {show(strides)}: give it dense, or transposed")
    if any(each * bits % 8 for each in resized(strides, axis, dims[axis])):
        raise ValueError(f"{name} has shape {show(dims)}, whose dense axis ends in half a byte")
    stored = spec._replace(
        dtype=DataType.UINT8,
        dims=resized(dims, axis, dims[axis] * bits // 8),
        strides=resized(tuple(each * bits // 8 for each in strides), axis, 1),
    )
    return check_tensor(name, stored, (DataType.UINT8,), slot)._replace(packed_axis=axis)
