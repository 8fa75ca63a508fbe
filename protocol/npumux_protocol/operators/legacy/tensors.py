"""Arithmetic, views, indexing, reductions and random numbers."""

from ...dtypes import FLOATS
from ..aten.parameters import BOOL, DTYPE, FLOAT, INT, INTS
from ..aten.rows import INTEGRAL, NUMERIC, ORDERED, ORDINARY
from .rows import Declared, legacy, one_of, only, unused

_PADDING = {"mode": one_of("constant", "reflect", "edge"), "paddings_contiguous": only(True)}
_MASKS = {f"{each}_mask": only(0) for each in ("begin", "end", "ellipsis", "new_axis")}
_SPREAD: dict[str, Declared] = {
    "dim": INTS,
    "correction": 1,
    "keepdim": False,
    "unbiased": unused(BOOL),
}

FAMILIES = {
    "Elementwise": (
        *legacy("Acos=Acos Asin=Asin Atan=Atan Tan=Tan Sinh=Sinh Cosh=Cosh Expm1=Expm1 Log1p=Log1p Erfinv=Erfinv Trunc=Trunc", "x -> y", FLOATS),
        *legacy("IsFinite=IsFinite", "x -> y", ORDINARY),
        *legacy("Round=RoundDecimals", "x -> y", FLOATS, decimals=0),
        *legacy("NanToNum=NanToNum", "x -> y", FLOATS, nan=0.0, posinf=0.0, neginf=0.0),
        *legacy("Atan2=Atan2 FloorDiv=FloorDivide FloorMod=RemainderTensorTensor", "x1 x2 -> y", NUMERIC),
        *legacy("BitwiseAnd=BitwiseAndTensor BitwiseOr=BitwiseOrTensor BitwiseXor=BitwiseXorTensor", "x1 x2 -> y", INTEGRAL),
        *legacy("ClipByValue=ClampTensor ClipByValueV2=ClampTensor", "x clip_value_min clip_value_max -> y", NUMERIC),
        *legacy("Lerp=Lerp", "start end weight -> y", FLOATS),
        *legacy("AxpyV2", "x1 x2 alpha -> y", NUMERIC),
        *legacy("Addcmul Addcdiv", "input_data x1 x2 value -> y", NUMERIC),
    ),
    "Views and new tensors": (
        *legacy("AsStrided", "x size:ints stride:ints storage_offset:int -> y", ORDINARY),
        *legacy("ViewCopy", "dst:unread dst_size:ints dst_stride:ints dst_storage_offset:int src src_size:ints src_stride:ints src_storage_offset:int -> dst", ORDINARY),
        *legacy("StridedSlice", "x begin:ints end:ints strides:ints -> y", ORDINARY, shrink_axis_mask=unused(INT), **_MASKS),
        *legacy("BroadcastTo", "x shape:ints -> y", ORDINARY),
        *legacy("Tile=Repeat", "x multiples:ints -> y", ORDINARY),
        *legacy("RepeatInterleave=RepeatInterleaveWithDim", "x repeats:any -> y", ORDINARY, axis=INT),
        *legacy("Pack=Stack", "x... -> y", ORDINARY, axis=0, N=unused(INT)),
        *legacy("ReverseV2=Flip", "x axis:ints -> y", ORDINARY),
        *legacy("Roll=Roll", "x -> y", ORDINARY, shifts=INTS, dims=()),
        *legacy("Tril=Tril Triu=Triu", "x -> y", ORDINARY, diagonal=0),
        *legacy("PadV3", "x paddings:ints [constant_values] -> y", ORDINARY, **_PADDING),
        *legacy("PadV3Grad", "x paddings:ints -> y", FLOATS, mode=one_of("reflect", "edge"), paddings_contiguous=only(True)),
        *legacy("MirrorPad", "x paddings:ints -> y", ORDINARY, mode=only("REFLECT")),
        *legacy("ZerosLike OnesLike", "x:unread -> y", ORDINARY),
        *legacy("Eye=Eye", "-> y", ORDINARY, num_rows=INT, num_columns=INT, dtype=unused(DTYPE)),
        *legacy("Range", "start limit delta -> y", NUMERIC),
        *legacy("LinSpace", "start stop num:int -> output", NUMERIC),
        *legacy("OneHot=OneHot", "x depth:int on_value off_value -> y", ORDERED, axis=-1),
    ),
    "Indexing": (
        *legacy("Index", "x indexed_sizes:ints indexed_strides:ints indices... -> y", ORDINARY),
        *legacy("IndexPutV2", "x value indexed_sizes:ints indexed_strides:ints indices... -> x", ORDINARY, accumulate=False),
        *legacy("InplaceIndexAdd", "var indices updates [alpha] -> var", ORDINARY, axis=INT),
        *legacy("ScatterElements", "data indices updates -> y", ORDINARY, axis=0, reduction=one_of("none", "add", "mul")),
        *legacy("MaskedFill", "x mask value -> y", ORDINARY),
        *legacy("MaskedScatter", "x mask updates -> y", ORDINARY),
        *legacy("MaskedSelect=MaskedSelect", "x mask -> y:resized", ORDINARY),
        *legacy("NonZero", "x -> y:resized", ORDINARY, transpose=False),
        *legacy("EmbeddingDenseGrad=EmbeddingDenseBackward", "grad indices:any -> y", FLOATS, num_weights=INT, padding_idx=-1, scale_grad_by_freq=False),
    ),
    "Reductions and sorting": (
        *legacy("ReduceAll=All ReduceAny=Any ReduceLogSumExp=LogSumExp", "x axes:ints -> y", ORDERED, keep_dims=False),
        *legacy("ReduceStdWithMean", "x mean:unread -> y", FLOATS, **_SPREAD),
        *legacy("ReduceStdV2Update", "x mean:unread -> output_var", FLOATS, **_SPREAD, if_std=False),
        *legacy("ArgMaxWithValue ArgMinWithValue", "x -> indice values", ORDERED, dimension=INT, keep_dims=False),
        *legacy("LpNormReduceV2", "x -> y", FLOATS, p=2.0, axes=(), keepdim=False, epsilon=unused(FLOAT)),
        *legacy("LpNormUpdateV2", "x -> y", FLOATS, p=2.0, epsilon=1e-12),
        *legacy("Cdist", "x1 x2 -> y", FLOATS, p=2.0),
        *legacy("CdistGrad", "grad x1 x2 cdist -> y", FLOATS, p=2.0),
        *legacy("Cumsum", "x axis:int -> y", ORDERED, exclusive=only(False), reverse=only(False)),
        *legacy("TensorEqual=Equal", "input_x input_y -> output_z", ORDINARY),
        *legacy("Sort=Sort", "x -> y1 y2", ORDERED, axis=-1, descending=False),
        *legacy("TopKV2=Topk", "x k:int -> values indices", NUMERIC, dim=-1, largest=True, sorted=True),
    ),
    "Random numbers": (
        *legacy("StatelessRandomUniformV2 StatelessRandomNormalV2", "shape:ints key counter alg:int -> y", INTEGRAL, dtype=unused(DTYPE)),
        *legacy("StatelessBernoulli", "shape:ints prob seed:int offset:int -> y", FLOATS, dtype=unused(DTYPE)),
        *legacy("StatelessRandperm=Randperm", "n:int seed:int offset:int -> y", ORDERED, layout=unused(INT), dtype=unused(DTYPE)),
        *legacy("MultinomialWithReplacement", "x seed:int offset:int -> y", FLOATS, numsamples=INT, replacement=False),
        *legacy("StatelessDropOutGenMask", "shape:ints prob seed:int seed1:int offset:ints -> y", FLOATS),
        *legacy("DropOutDoMask", "x mask:any keep_prob -> y", FLOATS),
    ),
}  # fmt: skip
