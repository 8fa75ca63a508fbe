"""The `aclop` operators, which are called by name and computed by NumPy.

Delay, Linear and Attention are npumux's own.
"""

from ..dtypes import FLOATS, MOVABLE, NUMBERS, REALS
from ..enums import DataType
from .signature import (
    ALL_TOKENS,
    BOOLS,
    DELAY,
    INDICES,
    LAYOUTS,
    MASKS,
    STATISTICS,
    Access,
    Attribute,
    Input,
    Kind,
    Output,
    Scalar,
    Signature,
    Typing,
    ignored,
    refused,
)

SAME, FREE = Typing.SAME, Typing.FREE
BOOL, INT, INTS, FLOAT, DTYPE, TEXT = Kind.BOOL, Kind.INT, Kind.INTS, Kind.FLOAT, Kind.DTYPE, Kind.TEXT

X, X1, X2, Y = Input("x"), Input("x1"), Input("x2"), Output("y")
XS, YS = Input("x", many=True), Output("y", many=True)
BIAS = Input("bias", optional=True)
VALUE = Scalar("value", is_operand=True)
FACTORS = (*FLOATS, DataType.INT32)
TRANSPOSES = (Attribute("transpose_x1", BOOL, "transpose_x", False), Attribute("transpose_x2", BOOL, "transpose_y", False))
ADJOINTS = (Attribute("adj_x1", BOOL, "transpose_x", False), Attribute("adj_x2", BOOL, "transpose_y", False))
QUANTISATION = (refused(Input("offset_w")), refused(Attribute("offset_x", INT, default=0)))
EXPONENT = (Attribute("base", FLOAT, "base", -1.0), Attribute("scale", FLOAT, "scale", 1.0), Attribute("shift", FLOAT, "shift", 0.0))
KEEP_DIMS = Attribute("keep_dims", BOOL, "keep_dims", False)
INDEX_TYPE = Attribute("dtype", DTYPE, "dtype", DataType.DT_UNDEFINED)
BATCH_DIMS, WRAPS = Attribute("batch_dims", INT, "batch_dims", 0), Attribute("negative_index_support", BOOL, "wraps", False)
COUNT, NUM_SPLIT = ignored(Attribute("N", INT, default=1)), Attribute("num_split", INT, "count")
DAY_IN_MICROSECONDS = 86_400_000_000


def host(name: str, kind: Kind, key: str) -> Attribute:
    """Declares an attribute that `aclop` passes as an input tensor in host memory."""
    return Attribute(name, kind, key, is_input=True)


def pairs(table: str) -> list[tuple[str, str]]:
    """Splits `Name:function` words into pairs."""
    return [item.partition(":")[::2] for item in table.split()]


REDUCTIONS = (("Sum", "sum", NUMBERS), ("Prod", "prod", NUMBERS), ("Max", "amax", NUMBERS), ("Min", "amin", NUMBERS), ("Mean", "mean", FLOATS))

SIGNATURES = (
    Signature("Delay", DELAY, (Attribute("microseconds", INT, "microseconds", allowed=range(DAY_IN_MICROSECONDS + 1)),), FREE, ()),
    # Arithmetic, comparison and select
    *(Signature(*each, (X1, X2, Y), SAME, REALS) for each in pairs("Add:add Mul:multiply")),
    *(Signature(*each, (X1, X2, Y), SAME, NUMBERS) for each in pairs("Sub:subtract Maximum:maximum Minimum:minimum")),
    Signature("Pow", "power", (X, Input("exponent"), Y), Typing.PROMOTED, NUMBERS),
    *(Signature(name, "divide", (X1, X2, Y), SAME, FLOATS) for name in ("Div", "RealDiv")),
    *(Signature(*each, (X, Y, VALUE), SAME, FLOATS) for each in pairs("Adds:add Muls:multiply")),
    *(Signature(*each, (X1, X2, Output("y", BOOLS)), SAME, REALS)
      for each in pairs("Equal:equal NotEqual:not_equal Less:less LessEqual:less_equal Greater:greater GreaterEqual:greater_equal")),
    *(Signature(*each, (X1, X2, Y), SAME, BOOLS) for each in pairs("LogicalAnd:logical_and LogicalOr:logical_or")),
    Signature("LogicalNot", "logical_not", (X, Y), SAME, BOOLS),
    Signature("Select", "where", (Input("condition", BOOLS), X1, X2, Y), SAME, REALS, {"broadcasts": False}),
    Signature("SelectV2", "where", (Input("condition", BOOLS), Input("then"), Input("else"), Output("result")), SAME, REALS),
    # Unary functions and activations
    *(Signature(*each, (X, Y), SAME, NUMBERS) for each in pairs("Neg:negative Abs:absolute Sign:sign Square:square Relu:relu")),
    *(Signature(*each, (X, Y), SAME, FLOATS)
      for each in pairs("Sqrt:sqrt Rsqrt:rsqrt Reciprocal:reciprocal Sin:sin Cos:cos Tanh:tanh Erf:erf Floor:floor Ceil:ceil Sigmoid:sigmoid Gelu:gelu FastGelu:fast_gelu")),
    *(Signature(*each, (X, Y, *EXPONENT), SAME, FLOATS) for each in pairs("Exp:exp Log:log")),
    Signature("GeluV2", "gelu", (X, Y, Attribute("approximate", TEXT, "approximate", "none", ("none", "tanh"))), SAME, FLOATS),
    Signature("Swish", "swish", (X, Y, Scalar("scale", default=1.0)), SAME, FLOATS),
    Signature("SwiGlu", "swiglu", (X, Y, Attribute("dim", INT, "axis", -1)), SAME, FLOATS),
    # Products
    Signature("MatMul", "matmul", (X1, X2, BIAS, Y, *TRANSPOSES), SAME, FACTORS, {"rank": 2}),
    Signature("MatMulV2", "matmul", (X1, X2, BIAS, Y, *TRANSPOSES, *QUANTISATION), SAME, FACTORS, {"rank": 2}),
    Signature("BatchMatMul", "matmul", (X1, X2, Y, *ADJOINTS), SAME, FACTORS, {"least_rank": 2}),
    Signature("BatchMatMulV2", "matmul", (X1, X2, BIAS, Y, *ADJOINTS, *QUANTISATION), SAME, FACTORS, {"least_rank": 2}),
    Signature("Linear", "matmul", (X, Input("weight"), BIAS, Y), SAME, FACTORS, {"transpose_y": True}),
    # Reductions and norms
    *(Signature(f"Reduce{name}", function, (X, host("axes", INTS, "axes"), Y, KEEP_DIMS, Attribute("noop_with_empty_axes", BOOL, "empty_is_none", True)), SAME, dtypes)
      for name, function, dtypes in REDUCTIONS),
    *(Signature(f"Reduce{name}D", function, (X, Y, Attribute("axes", INTS, "axes"), KEEP_DIMS), SAME, dtypes) for name, function, dtypes in REDUCTIONS),
    *(Signature(*each, (X, host("dimension", INT, "axis"), Output("y", INDICES), INDEX_TYPE, KEEP_DIMS), SAME, NUMBERS)
      for each in pairs("ArgMaxV2:argmax ArgMin:argmin")),
    Signature("ArgMaxD", "argmax", (X, Output("y", INDICES[::-1]), Attribute("dimension", INT, "axis"), INDEX_TYPE), SAME, NUMBERS),
    Signature("SoftmaxV2", "softmax", (X, Y, Attribute("axes", INTS, "axes", (-1,)), refused(Attribute("half_to_float", BOOL, default=False))), SAME, FLOATS),
    Signature("LogSoftmaxV2", "log_softmax", (Input("logits"), Output("logsoftmax"), Attribute("axes", INTS, "axes", (-1,))), SAME, FLOATS),
    Signature("LayerNorm", "layer_norm",
              (X, Input("gamma", FLOATS), Input("beta", FLOATS), Y, Output("mean", STATISTICS), Output("variance", STATISTICS),
               Attribute("begin_norm_axis", INT, "first_axis", 0), Attribute("begin_params_axis", INT, "first_parameter_axis", 0), Attribute("epsilon", FLOAT, "epsilon", 1e-7)),
              SAME, FLOATS, {"gives_variance": True}),
    Signature("RmsNorm", "rms_norm", (X, Input("gamma", FLOATS), Y, Output("rstd", STATISTICS), Attribute("epsilon", FLOAT, "epsilon", 1e-6)), SAME, FLOATS),
    # Moving elements
    Signature("Identity", "cast", (X, Y), SAME, MOVABLE),
    Signature("Cast", "cast", (X, Y, Attribute("dst_type", DTYPE, "dtype", DataType.DT_UNDEFINED), ignored(Attribute("truncate", BOOL, default=False))), FREE, MOVABLE),
    Signature("Transpose", "transpose", (X, host("perm", INTS, "order"), Y), SAME, MOVABLE),
    Signature("TransposeD", "transpose", (X, Y, Attribute("perm", INTS, "order")), SAME, MOVABLE),
    Signature("Concat", "concat", (host("concat_dim", INT, "axis"), XS, Y, COUNT), SAME, MOVABLE),
    Signature("ConcatV2", "concat", (XS, host("concat_dim", INT, "axis"), Y, COUNT), SAME, MOVABLE),
    Signature("ConcatD", "concat", (XS, Y, Attribute("concat_dim", INT, "axis"), COUNT), SAME, MOVABLE),
    Signature("Split", "split", (host("split_dim", INT, "axis"), X, YS, NUM_SPLIT), SAME, MOVABLE),
    Signature("SplitD", "split", (X, YS, Attribute("split_dim", INT, "axis"), NUM_SPLIT), SAME, MOVABLE),
    Signature("SplitV", "split", (X, host("size_splits", INTS, "sizes"), host("split_dim", INT, "axis"), YS, NUM_SPLIT), SAME, MOVABLE),
    Signature("Slice", "box", (X, host("offsets", INTS, "offsets"), host("size", INTS, "sizes"), Y), SAME, MOVABLE),
    Signature("SliceD", "box", (X, Y, Attribute("offsets", INTS, "offsets"), Attribute("size", INTS, "sizes")), SAME, MOVABLE),
    Signature("Gather", "take",
              (X, Input("indices", INDICES), Y, ignored(Attribute("validate_indices", BOOL, default=True)), BATCH_DIMS, refused(Attribute("is_preprocessed", BOOL, default=False)), WRAPS),
              SAME, MOVABLE),
    Signature("GatherV2", "take", (X, Input("indices", INDICES), host("axis", INT, "axis"), Y, BATCH_DIMS, WRAPS), SAME, MOVABLE),
    Signature("GatherElements", "gather", (X, Input("index", INDICES), Y, Attribute("dim", INT, "axis", 0)), SAME, MOVABLE),
    Signature("Fill", "spread", (host("dims", INTS, "shape"), Input("value"), Y), SAME, MOVABLE),
    Signature("Fills", "assign", (Input("x", access=Access.NONE), Y, VALUE), FREE, MOVABLE),
    # Attention
    Signature("RotaryPositionEmbedding", "rotary", (X, Input("cos"), Input("sin"), Y, Attribute("mode", INT, "mode", 0)), SAME, FLOATS),
    Signature("PromptFlashAttention", "attention",
              (Input("query"), Input("key"), Input("value"), refused(Input("pse_shift")), Input("atten_mask", MASKS, optional=True),
               refused(Input("actual_seq_lengths")), refused(Input("actual_seq_lengths_kv")), Output("attention_out"),
               Attribute("num_heads", INT, "heads"), Attribute("scale_value", FLOAT, "scale", 1.0),
               Attribute("pre_tokens", INT, "before", ALL_TOKENS), Attribute("next_tokens", INT, "after", 0),
               Attribute("input_layout", TEXT, "layout", "BSH", LAYOUTS), Attribute("num_key_value_heads", INT, "key_heads", 0),
               refused(Attribute("sparse_mode", INT, default=0)), ignored(Attribute("inner_precise", INT, default=1))),
              SAME, FLOATS),
    Signature("Attention", "attention",
              (Input("query"), Input("key"), Input("value"), Input("mask", (*MASKS, *FLOATS), optional=True), Y,
               Attribute("scale", FLOAT, "scale"), Attribute("causal", BOOL, "causal", False), Attribute("layout", TEXT, "layout", "BSND", LAYOUTS[1:])),
              SAME, FLOATS),
)
