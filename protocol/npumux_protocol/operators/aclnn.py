"""The `aclnn` operators that NumPy computes, with their parameters in C's order."""

from ..dtypes import CUBE_FLOATS, FLOATS, MOVABLE, NUMBERS, REALS, WIDE_UNSIGNED
from ..enums import DataType
from .signature import (
    ALL_TOKENS,
    BOOLS,
    COMPLEX,
    INDICES,
    LAYOUTS,
    MASKS,
    STATISTICS,
    Access,
    Attribute,
    InPlace,
    Input,
    Kind,
    Output,
    Scalar,
    Signature,
    Typing,
    ignored,
    refused,
)

SAME, PROMOTED, FLOATING, FREE = Typing.SAME, Typing.PROMOTED, Typing.FLOATING, Typing.FREE
BOOL, INT, INTS, FLOAT, DTYPE = Kind.BOOL, Kind.INT, Kind.INTS, Kind.FLOAT, Kind.DTYPE

SELF, OTHER, MAT2, OUT = Input("self"), Input("other"), Input("mat2", is_weight=True), Output("out")
CONST_OUT, TRUTH, OUTS = Output("out", const=True), Output("out", REALS), Output("out", many=True)
NUMBER, ALPHA = Scalar("other", is_operand=True), Scalar("alpha", default=1)
INDEX, DIM = Input("index", INDICES), Attribute("dim", INT, "axis")
DIMS, KEEP_DIM = Attribute("dim", INTS, "axes", ()), Attribute("keepDim", BOOL, "keep_dims", False)
RESULT_TYPE = Attribute("dtype", DTYPE, "dtype")
CUBE_MATH = ignored(Attribute("cubeMathType", Kind.INT8, default=0, allowed=range(5)))
ARITHMETIC, COPYABLE = REALS + COMPLEX, MOVABLE + COMPLEX
RECTIFIABLE = (DataType.UINT8, DataType.INT8, DataType.INT32, DataType.INT64, *CUBE_FLOATS)
HALVES = (DataType.FLOAT16, DataType.BF16)
WEIGHT_QUANTISED = (
    Input("x"), Input("weight", (DataType.INT8, DataType.INT4, DataType.INT32), is_weight=True), Input("antiquantScale"), Input("antiquantOffsetOptional", optional=True),
    refused(Input("quantScaleOptional")), refused(Input("quantOffsetOptional")), Input("biasOptional", CUBE_FLOATS, optional=True), Attribute("antiquantGroupSize", Kind.INT32, "group_size", 0),
)


def arithmetic(name: str, function: str, typing: Typing, dtypes: tuple[DataType, ...], *scale: Scalar) -> list[Signature]:
    """Declares four forms: with a tensor or with a scalar, and each of those in place."""
    target, header = InPlace("selfRef", const=name == "Add"), name.lower()
    return [
        Signature(name, function, (SELF, OTHER, *scale, OUT), typing, dtypes),
        Signature(f"{name}s", function, (SELF, NUMBER, *scale, OUT), typing, dtypes, header=header),
        Signature(f"Inplace{name}", function, (target, OTHER, *scale), typing, dtypes, header=header),
        Signature(f"Inplace{name}s", function, (target, NUMBER, *scale), typing, dtypes, header=header),
    ]


COMPARISONS = (
    ("Eq", "equal", ARITHMETIC), ("Ne", "not_equal", ARITHMETIC),
    ("Lt", "less", REALS), ("Le", "less_equal", REALS), ("Gt", "greater", REALS), ("Ge", "greater_equal", REALS),
)

SIGNATURES = (
    # Arithmetic, comparison and select
    *arithmetic("Add", "add", PROMOTED, ARITHMETIC, ALPHA),
    *arithmetic("Sub", "subtract", PROMOTED, NUMBERS + COMPLEX, ALPHA),
    *arithmetic("Mul", "multiply", PROMOTED, ARITHMETIC),
    *arithmetic("Div", "divide", FLOATING, ARITHMETIC),
    *(Signature(name, name.lower(), (SELF, OTHER, OUT), PROMOTED, REALS) for name in ("Maximum", "Minimum")),
    Signature("PowTensorTensor", "power", (SELF, Input("exponent"), OUT), PROMOTED, ARITHMETIC),
    Signature("PowTensorScalar", "power", (SELF, Scalar("exponent", is_operand=True), CONST_OUT), PROMOTED, ARITHMETIC, header="pow"),
    *(Signature(f"{name}Tensor", function, (SELF, OTHER, TRUTH), PROMOTED, dtypes) for name, function, dtypes in COMPARISONS),
    *(Signature(f"{name}Scalar", function, (SELF, NUMBER, TRUTH), PROMOTED, dtypes) for name, function, dtypes in COMPARISONS),
    # CANN has no such operator. torch_npu calls it, if it is exported, for `scalar >= tensor`.
    Signature("LessScalar", "less_equal", (SELF, NUMBER, TRUTH), PROMOTED, REALS),
    *(Signature(f"Logical{name}", f"logical_{name.lower()}", (SELF, OTHER, TRUTH), PROMOTED, REALS) for name in ("And", "Or")),
    Signature("LogicalNot", "logical_not", (SELF, TRUTH), PROMOTED, REALS),
    Signature("SWhere", "where", (Input("condition", (*BOOLS, DataType.UINT8)), SELF, OTHER, OUT), PROMOTED, ARITHMETIC, header="s_where"),
    # Unary functions and activations
    Signature("Neg", "negative", (SELF, OUT), PROMOTED, NUMBERS + COMPLEX),
    Signature("Abs", "absolute", (SELF, OUT), SAME, ARITHMETIC),
    Signature("Sign", "sign", (SELF, Output("result")), SAME, ARITHMETIC),
    *(Signature(name, name.lower(), (SELF, OUT), FLOATING, ARITHMETIC) for name in ("Exp", "Log", "Sqrt", "Rsqrt", "Reciprocal", "Sin", "Cos", "Sigmoid")),
    *(Signature(name, name.lower(), (SELF, OUT), FLOATING, REALS) for name in ("Tanh", "Erf")),
    Signature("Floor", "floor", (SELF, OUT), SAME, NUMBERS + WIDE_UNSIGNED),
    *(Signature(name, name.lower(), (SELF, OUT), SAME, FLOATS) for name in ("Ceil", "Gelu")),
    Signature("Relu", "relu", (SELF, CONST_OUT), SAME, RECTIFIABLE),
    Signature("InplaceRelu", "relu", (InPlace("selfRef"),), SAME, RECTIFIABLE, header="relu"),
    Signature("GeluV2", "gelu", (Input("x"), Attribute("approximate", INT, "approximate", 0, range(2)), Output("y")), SAME, FLOATS),
    Signature("FastGelu", "fast_gelu", (SELF, OUT), SAME, FLOATS),
    Signature("Silu", "swish", (SELF, OUT), SAME, FLOATS),
    Signature("Swish", "swish", (SELF, Scalar("betaOptional", default=1.0, optional=True), OUT), SAME, FLOATS),
    Signature("SwiGlu", "swiglu", (Input("x"), Attribute("dim", INT, "axis", -1), CONST_OUT), SAME, FLOATS),
    # Products
    Signature("Matmul", "matmul", (SELF, MAT2, Output("out", any_shape=True), CUBE_MATH), PROMOTED, CUBE_FLOATS),
    Signature("Mm", "matmul", (SELF, MAT2, OUT, CUBE_MATH), PROMOTED, CUBE_FLOATS, {"rank": 2}),
    Signature("BatchMatMul", "matmul", (SELF, MAT2, OUT, CUBE_MATH), PROMOTED, CUBE_FLOATS, {"rank": 3}, "batch_matmul"),
    Signature("MatmulWeightNz", "matmul", (SELF, MAT2, OUT, CUBE_MATH), PROMOTED, CUBE_FLOATS, {"rank": 2}, "matmul"),
    *(Signature(name, "addmm", (SELF, Input("mat1"), MAT2, Scalar("beta", default=1), ALPHA, OUT, CUBE_MATH), PROMOTED, CUBE_FLOATS, header="addmm") for name in ("Addmm", "AddmmWeightNz")),
    Signature("WeightQuantBatchMatmulV2", "dequantised_matmul", (*WEIGHT_QUANTISED, Output("y", const=True)), SAME, HALVES, header="weight_quant_batch_matmul_v2"),
    Signature("WeightQuantBatchMatmulV3", "dequantised_matmul", (*WEIGHT_QUANTISED, ignored(Attribute("innerPrecise", Kind.INT32, default=0, allowed=range(2))), Output("y", const=True)), SAME, HALVES,
              header="weight_quant_batch_matmul_v3"),
    # Reductions and norms
    Signature("ReduceSum", "sum", (SELF, Attribute("dims", INTS, "axes", ()), Attribute("keepDims", BOOL, "keep_dims", False), RESULT_TYPE, OUT), PROMOTED, ARITHMETIC),
    Signature("Mean", "mean", (SELF, DIMS, KEEP_DIM, RESULT_TYPE, OUT), FLOATING, ARITHMETIC),
    Signature("Prod", "prod", (SELF, RESULT_TYPE, OUT), PROMOTED, ARITHMETIC),
    *(Signature(name, name.lower(), (SELF, DIMS, KEEP_DIM, OUT), SAME, REALS) for name in ("Amax", "Amin")),
    *(Signature(name, name.lower(), (SELF, DIM, Attribute("keepdim", BOOL, "keep_dims", False), Output("out", INDICES)), SAME, NUMBERS, header=name.lower())
      for name in ("ArgMax", "ArgMin")),
    Signature("Softmax", "softmax", (SELF, Attribute("dim", INT, "axes"), OUT), PROMOTED, FLOATS),
    Signature("LogSoftmax", "log_softmax", (SELF, Attribute("dim", INT, "axes"), OUT), PROMOTED, FLOATS, header="logsoftmax"),
    Signature("LayerNorm", "layer_norm",
              (Input("input"), Attribute("normalizedShape", INTS, "shape"), Input("weightOptional", FLOATS, optional=True), Input("biasOptional", FLOATS, optional=True),
               Attribute("eps", FLOAT, "epsilon", 1e-5), OUT, Output("meanOutOptional", STATISTICS, optional=True, any_shape=True), Output("rstdOutOptional", STATISTICS, optional=True, any_shape=True)),
              SAME, FLOATS),
    Signature("RmsNorm", "rms_norm",
              (Input("x"), Input("gamma", FLOATS), Attribute("epsilon", FLOAT, "epsilon", 1e-6), Output("yOut", const=True), Output("rstdOut", STATISTICS, optional=True, const=True, any_shape=True)),
              SAME, FLOATS),
    # Moving elements
    Signature("Cast", "cast", (SELF, RESULT_TYPE, OUT), FREE, COPYABLE),
    Signature("InplaceCopy", "assign", (InPlace("selfRef", access=Access.WRITE), Input("src")), FREE, COPYABLE, header="copy"),
    Signature("InplaceFillScalar", "assign", (InPlace("selfRef", access=Access.WRITE, may_overlap=True), Scalar("value", is_operand=True)), FREE, COPYABLE, header="fill_scalar"),
    Signature("TransMatmulWeight", "tile_weight", (InPlace("mmWeightRef"),), SAME, (DataType.UINT8, DataType.INT8, *CUBE_FLOATS)),
    Signature("Permute", "transpose", (SELF, Attribute("dims", INTS, "order"), OUT), SAME, COPYABLE),
    Signature("Cat", "concat", (Input("tensors", many=True), DIM, OUT), PROMOTED, ARITHMETIC, {"skips_empty": True}),
    Signature("SplitTensor", "split", (SELF, Attribute("splitSections", Kind.UNSIGNED, "size"), DIM, OUTS), SAME, COPYABLE),
    Signature("SplitWithSize", "split", (SELF, Attribute("splitSize", INTS, "sizes"), DIM, OUTS), SAME, COPYABLE),
    Signature("Slice", "narrow", (SELF, DIM, Attribute("start", INT, "start"), Attribute("end", INT, "end"), Attribute("step", INT, "step", 1), OUT), SAME, COPYABLE),
    Signature("Gather", "gather", (SELF, DIM, INDEX, OUT), SAME, COPYABLE),
    Signature("GatherV2", "take", (SELF, DIM, INDEX, OUT), SAME, COPYABLE, {"wraps": True}),
    Signature("GatherV3", "take", (SELF, DIM, INDEX, Attribute("batchDims", INT, "batch_dims", 0), ignored(Attribute("mode", INT, default=1, allowed=range(2))), OUT), SAME, COPYABLE),
    Signature("IndexSelect", "take", (SELF, DIM, INDEX, OUT), SAME, COPYABLE, {"is_list": True}),
    Signature("Embedding", "take", (Input("weight"), Input("indices", INDICES), Output("out", const=True, any_shape=True)), SAME, COPYABLE, {"axis": 0}),
    # Attention
    Signature("RotaryPositionEmbedding", "rotary", (Input("x"), Input("cos"), Input("sin"), Attribute("mode", INT, "mode", 0), OUT), SAME, FLOATS),
    Signature("RotaryPositionEmbeddingV2", "rotary_by_matrix", (Input("x"), Input("cos"), Input("sin"), Attribute("mode", INT, "mode", 0), Input("rotate", optional=True), OUT), SAME, FLOATS),
    Signature("PromptFlashAttention", "attention",
              (Input("query"), Input("key"), Input("value"), refused(Input("pseShift")), Input("attenMask", MASKS, optional=True),
               refused(Attribute("actualSeqLengths", INTS, default=())), Attribute("numHeads", INT, "heads"), Attribute("scaleValue", FLOAT, "scale", 1.0),
               Attribute("preTokens", INT, "before", ALL_TOKENS), Attribute("nextTokens", INT, "after", 0),
               Attribute("inputLayout", Kind.TEXT, "layout", "BSH", LAYOUTS, optional=True), Attribute("numKeyValueHeads", INT, "key_heads", 0), Output("attentionOut", const=True)),
              SAME, FLOATS),
)
