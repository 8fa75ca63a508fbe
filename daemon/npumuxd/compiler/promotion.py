"""Type promotion: the dtype that a NumPy operator computes in, and the dtype of its result."""

from functools import reduce

from npumux_protocol.dtypes import ELEMENTS, INTEGERS, REALS, Family, converts, promote
from npumux_protocol.enums import DataType
from npumux_protocol.operators.signature import COMPLEX, Output, Signature, Typing

from .arguments import Arguments
from .tensors import Tensor, dtype_name

_HALVES = (DataType.FLOAT16, DataType.BF16)
_USUAL = {
    Family.INTEGER: DataType.INT64,
    Family.FLOATING: DataType.FLOAT,
    Family.COMPLEX: DataType.COMPLEX64,
}
_PARTS = {DataType.COMPLEX64: DataType.FLOAT, DataType.COMPLEX128: DataType.DOUBLE}
"""The dtype of a complex number's real and imaginary parts."""


def common_dtype(signature: Signature, arguments: Arguments, named: int) -> DataType:
    """The dtype in which the inputs are combined, leaving out those with dtypes of their own.

    `named` is the call's `dtype` attribute.
    """
    tensors = [tensor for each, tensor in arguments.inputs if tensor and not each.dtypes]
    dtype = tensors[0].dtype
    if signature.typing is Typing.FREE:
        return dtype
    if signature.typing is Typing.SAME:
        check_same(tensors)
        return dtype

    dtype = reduce(promote, (tensor.dtype for tensor in tensors))
    for scalar, given in arguments.scalar_dtypes.items():
        if given not in ELEMENTS:
            raise ValueError(f"{scalar.name} has dtype {dtype_name(given)}")
        # A scalar counts only for its family, as in PyTorch.
        if scalar.is_operand and not converts(DataType(given), dtype):
            dtype = promote(dtype, _USUAL[ELEMENTS[DataType(given)].family])
    if named != DataType.DT_UNDEFINED:
        dtype = checked_dtype(named, REALS + COMPLEX)
    if signature.typing is Typing.FLOATING and not converts(DataType.FLOAT, dtype):
        dtype = DataType.FLOAT
    for scalar, given in arguments.scalar_dtypes.items():
        # Integers scale booleans too, since that is how frameworks pass a default of 1.
        if not converts(DataType(given), promote(dtype, DataType.INT64)):
            kind = dtype_name(given)
            raise ValueError(f"{scalar.name} is {kind}, which cannot scale {dtype.name}")
    return dtype


def inferred_dtype(signature: Signature, output: Output, common: DataType, named: int) -> DataType:
    if named != DataType.DT_UNDEFINED and (output.dtypes or signature.typing is Typing.FREE):
        return checked_dtype(named, output.dtypes or signature.dtypes)
    return output.dtypes[0] if output.dtypes else result_dtype(signature, common)


def result_dtype(signature: Signature, common: DataType) -> DataType:
    """The dtype that the function gives. Only the magnitude of a complex number has another."""
    return _PARTS.get(common, common) if signature.function == "absolute" else common


def check_result_fits(
    signature: Signature, tensor: Tensor, inputs: list[Tensor], common: DataType
) -> None:
    common = result_dtype(signature, common)
    if signature.typing is Typing.SAME and tensor.dtype != common:
        check_same([*inputs, tensor])
    # The chip truncates this quotient, and torch_npu's average of integers over ranks needs that.
    if signature.name == "InplaceDivs" and common is DataType.FLOAT and tensor.dtype in INTEGERS:
        return
    if signature.typing is not Typing.FREE and not converts(common, tensor.dtype):
        raise ValueError(f"a {common.name} result cannot go into {tensor.dtype.name} {tensor.name}")


def check_same(tensors: list[Tensor]) -> None:
    if len({tensor.dtype for tensor in tensors}) > 1:
        found = ", ".join(f"{each.name} is {each.dtype.name}" for each in tensors[:8])
        raise ValueError(f"the dtypes must be the same, but {found}")


def checked_dtype(dtype: int, allowed: tuple[DataType, ...]) -> DataType:
    if dtype not in allowed:
        raise ValueError(f"the result cannot have dtype {dtype_name(dtype)}")
    return DataType(dtype)


def conversions(stored: DataType | None, wanted: DataType, widens: bool) -> tuple[str, ...]:
    """The dtypes that an operand passes through, between memory and the function."""
    stops = [wanted, DataType.FLOAT] if widens and wanted in _HALVES else [wanted]
    return tuple(ELEMENTS[stop].name for stop in stops[stored == wanted :])
