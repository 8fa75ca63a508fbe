"""Checks one operand, and works out where its elements lie."""

from itertools import accumulate
from math import prod
from operator import mul
from typing import NamedTuple

from npumux_protocol.codes import AclError, Code
from npumux_protocol.dtypes import ELEMENTS
from npumux_protocol.enums import DataType, Format
from npumux_protocol.limits import TENSOR_BYTES, TENSOR_RANK
from npumux_protocol.messages import KernelSpec, TensorSpec

from .kernel import Layout
from .shapes import Dims, resized, show

_ANY_ORDER = {Format.ND, Format.UNDEFINED, Format.NC, Format.NCL}
_NAMED_AXES = {Format.NCHW, Format.NHWC, Format.HWCN, Format.NCDHW, Format.NDHWC}
IN_ATENS_ORDER = {*_ANY_ORDER, Format.NCHW, Format.NCDHW}


class Tensor(NamedTuple):
    name: str
    dtype: DataType
    format: int
    layout: Layout
    packed_axis: int | None = None
    """For 4-bit integers, the axis along which each byte of the layout holds two."""

    @property
    def dims(self) -> Dims:
        dims, axis = self.layout.dims, self.packed_axis
        return dims if axis is None else resized(dims, axis, 2 * dims[axis])


def check_tensor(name: str, spec: TensorSpec, dtypes: tuple[DataType, ...], slot: int) -> Tensor:
    if spec.dtype not in dtypes:
        accepted = ", ".join(map(dtype_name, dtypes))
        raise ValueError(f"{name} has dtype {dtype_name(spec.dtype)}, not one of {accepted}")
    if spec.format not in _ANY_ORDER | _NAMED_AXES:
        raise AclError(
            Code.RT_FEATURE_NOT_SUPPORT,
            f"{name} has format {_name(Format, spec.format)}, which npumux cannot lay out (use ND)",
        )
    dims = spec.dims
    if len(dims) > TENSOR_RANK:
        raise ValueError(f"{name} has {len(dims)} dimensions, and the most is {TENSOR_RANK}")
    if any(size < 0 for size in dims):
        raise ValueError(f"{name} has shape {show(dims)}: give every size")
    strides = spec.strides or contiguous_strides(dims)
    if len(strides) != len(dims) or any(stride < 0 for stride in strides):
        raise ValueError(f"{name} has strides {show(strides)}: each dimension needs one, from 0")

    dtype = DataType(spec.dtype)
    element = ELEMENTS[dtype]
    reach = sum(max(size - 1, 0) * stride for size, stride in zip(dims, strides, strict=True)) + 1
    if max(reach, prod(filter(None, dims))) * element.size > TENSOR_BYTES:
        raise ValueError(f"{name} has shape {show(dims)}, which no memory can hold")
    byte_strides = tuple(
        stride * element.size if size > 1 else 0 for size, stride in zip(dims, strides, strict=True)
    )
    span = reach * element.size if all(dims) else 0
    if spec.constant is not None and len(spec.constant) < span:
        raise ValueError(f"{name} needs {span} bytes, but the host gave {len(spec.constant)}")
    layout = Layout(element.name, dims, byte_strides, span, (spec.constant or b"")[:span], slot)
    return Tensor(name, dtype, spec.format, layout)


def check_writable(tensor: Tensor) -> None:
    axes = zip(tensor.dims, tensor.layout.byte_strides, strict=True)
    if all(tensor.dims) and any(size > 1 and not stride for size, stride in axes):
        raise ValueError(
            f"{tensor.name} has a stride of 0, so its elements would overwrite each other"
        )


def as_result(tensor: Tensor, dims: Dims, any_shape: bool = False) -> Tensor:
    """Views an output in the shape of the result that it is to hold.

    As on the chip, a single element fits any shape of one element. With `any_shape`, it is enough
    that the numbers of elements agree.
    """
    count, layout = prod(dims), tensor.layout
    if tensor.dims == dims or not (count or all(tensor.dims)):
        return tensor
    if count == prod(tensor.dims) and (any_shape or count == 1):
        sizes = tuple(size for size in tensor.dims if size > 1)
        strides = tuple(filter(None, layout.byte_strides))
        wanted = tuple(size for size in dims if size > 1)
        item = ELEMENTS[tensor.dtype].size
        if strides == tuple(item * each for each in contiguous_strides(sizes)):
            sizes, strides = wanted, tuple(item * each for each in contiguous_strides(wanted))
        if sizes == wanted:
            remaining = iter(strides)
            strides = tuple(next(remaining) if size > 1 else 0 for size in dims)
            return tensor._replace(layout=layout._replace(dims=dims, byte_strides=strides))
    raise ValueError(
        f"{tensor.name} has shape {show(tensor.dims)}, but the result has shape {show(dims)}"
    )


def is_absent(spec: TensorSpec) -> bool:
    return spec.dtype == DataType.DT_UNDEFINED


def dense(dtype: DataType, dims: Dims) -> TensorSpec:
    return TensorSpec(dtype.value, Format.ND, dims, ())


def spans_of(spec: KernelSpec, tensors: list[Tensor]) -> tuple[int, ...]:
    """The bytes behind each address of a launch: 0 for absent operands and inputs from the host."""
    spans = {each.layout.slot: each.layout.span - len(each.layout.constant) for each in tensors}
    count = max(len(spec.inputs) + len(spec.outputs), max(spans, default=-1) + 1)
    return tuple(spans.get(slot, 0) for slot in range(count))


def describe(outputs: list[Tensor]) -> tuple[int, ...]:
    """Flattens each output's dtype, rank and dims into the facts that the caller is told."""
    return tuple(
        fact for each in outputs for fact in (each.dtype.value, len(each.dims), *each.dims)
    )


def check_formats_agree(tensors: list[Tensor], function: str) -> None:
    """Refuses a mix such as NCHW with NHWC, which hardware would transpose and npumux does not."""
    formats = sorted({_name(Format, each.format) for each in tensors if each.format in _NAMED_AXES})
    is_mixed = len(formats) > 1 and any(each.format not in IN_ATENS_ORDER for each in tensors)
    if is_mixed and function != "transpose":
        raise AclError(
            Code.RT_FEATURE_NOT_SUPPORT,
            f"npumux does not convert between formats {' and '.join(formats)}",
        )


def dtype_name(dtype: int) -> str:
    return _name(DataType, dtype)


def _name(enum: type[DataType] | type[Format], value: int) -> str:
    return next((member.name for member in enum if member == value), str(value))


def contiguous_strides(dims: Dims) -> Dims:
    return tuple(accumulate(reversed(dims), mul, initial=1))[-2::-1]
