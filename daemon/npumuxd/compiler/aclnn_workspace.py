"""Works out the workspace that an `aclnn` operator asks of a checked or strict program.

Which calls need one follows the vendor's source. The sizes are our own, since the real ones come
from each kernel's tiling. No engine uses the memory.
"""

import re
from math import prod

from npumux_protocol.dtypes import ELEMENTS
from npumux_protocol.enums import DataType
from npumux_protocol.operators.signature import Access, Signature, Typing

from .arguments import Arguments
from .tensors import Tensor

_ALIGNMENT = 512
_MOST_BYTES = 16 << 20
"""The cap keeps a program that fits in memory from running out of it under the checker."""

_NEEDS_SCRATCH = re.compile(
    r"""
    Matmul | Mm | BatchMatMul | (Inplace)?Addmm | Addbmm | Baddbmm | Addmv | Mv | Conv.*
    | (Matmul|Addmm)WeightNz | WeightQuantBatchMatmul.* | TransMatmulWeight | Argsort
    | ReduceSum | ReduceNansum | Mean | Prod(Dim)? | Amax | Amin | Aminmax.* | Max(Dim)? | Min(Dim)?
    | ArgMax | ArgMin | LogSumExp | Std.* | Var.* | Norm | LinalgVectorNorm
    | Sort | Topk.* | Kthvalue | .*Median.* | Unique.* | Nonzero.* | MaskedSelect
    | .*(Layer|Rms|Batch|Group)Norm.* | .*Attention.* | LSTM | GRU | CtcLoss.* | EmbeddingBag
    """,
    re.VERBOSE,
)
"""Operators whose kernels reserve scratch memory, or that chain several kernels, for any input."""

_TAKES_VIEWS = re.compile(r"InplaceCopy|InplaceFill.*|InplaceZero|InplaceOne|Permute|Slice")
"""Operators that can be a single strided copy or fill. Others first make each view contiguous."""

_HAVE_MIXED_KERNELS = ("add", "multiply")
_MIXED_DTYPES = ({DataType.FLOAT, DataType.FLOAT16}, {DataType.FLOAT, DataType.BF16})


def workspace_bytes(signature: Signature, arguments: Arguments) -> int:
    """The room for the tensors that the chip would have to copy, cast or accumulate."""
    operands = [
        (parameter, tensor)
        for parameter, tensor in (*arguments.inputs, *arguments.outputs)
        if tensor is not None and parameter.access != Access.NONE
    ]
    if not all(tensor.layout.span for _, tensor in operands):
        return 0
    staged: list[Tensor] = []
    if not _TAKES_VIEWS.fullmatch(signature.name):
        staged += [tensor for _, tensor in operands if not _is_contiguous(tensor)]
    typed = [tensor for parameter, tensor in operands if not parameter.dtypes]
    if _needs_cast(signature, {each.dtype for each in typed}):
        staged += typed
    if _NEEDS_SCRATCH.fullmatch(signature.name):
        staged += [tensor for parameter, tensor in operands if Access.WRITE in parameter.access]
    return min(sum(map(_aligned_bytes, staged)), _MOST_BYTES)


def _needs_cast(signature: Signature, dtypes: set[DataType]) -> bool:
    if signature.function in _HAVE_MIXED_KERNELS and dtypes in _MIXED_DTYPES:
        return False
    return signature.typing in (Typing.PROMOTED, Typing.FLOATING) and len(dtypes) > 1


def _is_contiguous(tensor: Tensor) -> bool:
    expected = ELEMENTS[tensor.dtype].size
    layout = tensor.layout
    for size, stride in zip(layout.dims[::-1], layout.byte_strides[::-1], strict=True):
        if size > 1 and stride != expected:
            return False
        expected *= size
    return True


def _aligned_bytes(tensor: Tensor) -> int:
    size = prod(tensor.dims) * ELEMENTS[tensor.dtype].size
    return size + -size % _ALIGNMENT
