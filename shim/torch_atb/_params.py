"""ATB's params, with the vendor's names and defaults."""

from dataclasses import dataclass, field
from enum import IntEnum


class AclDataType(IntEnum):
    ACL_DT_UNDEFINED = -1
    ACL_FLOAT = 0
    ACL_FLOAT16 = 1
    ACL_INT8 = 2
    ACL_INT32 = 3
    ACL_UINT8 = 4
    ACL_INT16 = 6
    ACL_UINT16 = 7
    ACL_UINT32 = 8
    ACL_INT64 = 9
    ACL_UINT64 = 10
    ACL_DOUBLE = 11
    ACL_BOOL = 12
    ACL_BF16 = 27


class ActivationType(IntEnum):
    ACTIVATION_UNDEFINED = 0
    ACTIVATION_RELU = 1
    ACTIVATION_GELU = 2
    ACTIVATION_FAST_GELU = 3
    ACTIVATION_SWISH = 4
    ACTIVATION_LOG = 5
    ACTIVATION_SWIGLU_FORWARD = 6
    ACTIVATION_SWIGLU_BACKWARD = 7
    ACTIVATION_SIGMOID = 8
    ACTIVATION_FASTER_GELU_FORWARD = 9


class QuantType(IntEnum):
    QUANT_UNQUANT = 0
    QUANT_INT4 = 1
    QUANT_INT8 = 2
    QUANT_INT16 = 3
    QUANT_FLOAT8 = 4
    QUANT_FLOAT16 = 5


class DynamicQuantType(IntEnum):
    DYNAMIC_QUANT_UNDEFINED = 0
    DYNAMIC_QUANT_SYMMETRIC = 1
    DYNAMIC_QUANT_ASYMMETRIC = 2


class InputLayout(IntEnum):
    TYPE_BSND = 0
    TYPE_BNSD = 1


@dataclass(slots=True)
class ElewiseParam:
    class ElewiseType(IntEnum):
        ELEWISE_UNDEFINED = 0
        ELEWISE_CAST = 1
        ELEWISE_MULS = 2
        ELEWISE_COS = 3
        ELEWISE_SIN = 4
        ELEWISE_NEG = 5
        ELEWISE_QUANT = 6
        ELEWISE_LOGICAL_NOT = 7
        ELEWISE_ADD = 8
        ELEWISE_MUL = 9
        ELEWISE_REALDIV = 10
        ELEWISE_LOGICAL_AND = 11
        ELEWISE_LOGICAL_OR = 12
        ELEWISE_LESS = 13
        ELEWISE_GREATER = 14
        ELEWISE_SUB = 15
        ELEWISE_EQUAL = 16
        ELEWISE_QUANT_PER_CHANNEL = 17
        ELEWISE_DEQUANT_PER_CHANNEL = 18
        ELEWISE_DYNAMIC_QUANT = 19
        ELEWISE_TANH = 20

    @dataclass(slots=True)
    class MulsParam:
        var_attr: float = 0.0

    elewise_type: ElewiseType = ElewiseType.ELEWISE_UNDEFINED
    muls_param: MulsParam = field(default_factory=MulsParam, kw_only=True)
    out_tensor_type: AclDataType = field(default=AclDataType.ACL_DT_UNDEFINED, kw_only=True)


@dataclass(slots=True)
class LinearParam:
    class MatmulType(IntEnum):
        MATMUL_UNDEFINED = 0
        MATMUL_EIN_SUM = 1

    class QuantMode(IntEnum):
        QUANT_UNDEFINED = 0
        PER_CHANNEL = 1
        PER_TOKEN = 2

    transpose_a: bool = False
    transpose_b: bool = True
    has_bias: bool = True
    out_data_type: AclDataType = AclDataType.ACL_DT_UNDEFINED
    en_accum: bool = False
    matmul_type: MatmulType = MatmulType.MATMUL_UNDEFINED
    quant_mode: QuantMode = QuantMode.QUANT_UNDEFINED


@dataclass(slots=True, kw_only=True)
class SelfAttentionParam:
    class CalcType(IntEnum):
        UNDEFINED = 0
        ENCODER = 1
        DECODER = 2
        PA_ENCODER = 3
        PREFIX_ENCODER = 4

    class KernelType(IntEnum):
        KERNELTYPE_DEFAULT = 0
        KERNELTYPE_HIGH_PRECISION = 1

    class ClampType(IntEnum):
        CLAMP_TYPE_UNDEFINED = 0
        CLAMP_TYPE_MIN_MAX = 1

    class MaskType(IntEnum):
        MASK_TYPE_UNDEFINED = 0
        MASK_TYPE_NORM = 1
        MASK_TYPE_ALIBI = 2
        MASK_TYPE_NORM_COMPRESS = 3
        MASK_TYPE_ALIBI_COMPRESS = 4
        MASK_TYPE_ALIBI_COMPRESS_SQRT = 5
        MASK_TYPE_ALIBI_COMPRESS_LEFT_ALIGN = 6
        MASK_TYPE_SLIDING_WINDOW_NORM = 7
        MASK_TYPE_SLIDING_WINDOW_COMPRESS = 8

    head_num: int = 0
    kv_head_num: int = 0
    q_scale: float = 1.0
    qk_scale: float = 1.0
    batch_run_status_enable: bool = False
    is_triu_mask: int = 0
    calc_type: CalcType = CalcType.UNDEFINED
    kernel_type: KernelType = KernelType.KERNELTYPE_DEFAULT
    clamp_type: ClampType = ClampType.CLAMP_TYPE_UNDEFINED
    clamp_min: float = 0.0
    clamp_max: float = 0.0
    mask_type: MaskType = MaskType.MASK_TYPE_UNDEFINED
    input_layout: InputLayout = InputLayout.TYPE_BSND
    out_data_type: AclDataType = AclDataType.ACL_DT_UNDEFINED
    mla_v_head_size: int = 0
    window_size: int = 0


@dataclass(slots=True)
class LayerNormParam:
    class LayerNormType(IntEnum):
        LAYER_NORM_UNDEFINED = 0
        LAYER_NORM_NORM = 1
        LAYER_NORM_PRENORM = 2
        LAYER_NORM_POSTNORM = 3

    @dataclass(slots=True)
    class NormParam:
        quant_type: QuantType = QuantType.QUANT_UNQUANT
        epsilon: float = 1e-5
        begin_norm_axis: int = 0
        begin_params_axis: int = 0
        dynamic_quant_type: DynamicQuantType = DynamicQuantType.DYNAMIC_QUANT_UNDEFINED

    layer_type: LayerNormType = LayerNormType.LAYER_NORM_UNDEFINED
    norm_param: NormParam = field(default_factory=NormParam)


class _PrecisionMode(IntEnum):
    HIGH_PRECISION_MODE = 0
    HIGH_PERFORMANCE_MODE = 1


class _ModelType(IntEnum):
    LLAMA_MODEL = 0
    GEMMA_MODEL = 1


@dataclass(slots=True)
class RmsNormParam:
    PrecisionMode = _PrecisionMode
    ModelType = _ModelType

    class RmsNormType(IntEnum):
        RMS_NORM_UNDEFINED = 0
        RMS_NORM_NORM = 1
        RMS_NORM_PRENORM = 2
        RMS_NORM_POSTNORM = 3

    @dataclass(slots=True)
    class NormParam:
        quant_type: QuantType = QuantType.QUANT_UNQUANT
        epsilon: float = 1e-5
        layer_norm_eps: float = 1e-5
        rstd: bool = False
        precision_mode: _PrecisionMode = _PrecisionMode.HIGH_PRECISION_MODE
        model_type: _ModelType = _ModelType.LLAMA_MODEL
        dynamic_quant_type: DynamicQuantType = DynamicQuantType.DYNAMIC_QUANT_UNDEFINED

    layer_type: RmsNormType = RmsNormType.RMS_NORM_UNDEFINED
    norm_param: NormParam = field(default_factory=NormParam)


@dataclass(slots=True)
class ActivationParam:
    class GeLUMode(IntEnum):
        TANH_MODE = 0
        NONE_MODE = 1

    activation_type: ActivationType = ActivationType.ACTIVATION_UNDEFINED
    scale: float = 1.0
    dim: int = -1
    gelu_mode: GeLUMode = GeLUMode.TANH_MODE


@dataclass(slots=True)
class RopeParam:
    rotary_coeff: int = 4
    cos_format: int = 0


@dataclass(slots=True)
class SoftmaxParam:
    axes: list[int] = field(default_factory=list)


@dataclass(slots=True)
class SplitParam:
    split_dim: int = 0
    split_num: int = 2
    split_sizes: list[int] = field(default_factory=list)


@dataclass(slots=True)
class GatherParam:
    axis: int = 0
    batch_dims: int = 0


@dataclass(slots=True)
class ConcatParam:
    concat_dim: int = 0


@dataclass(slots=True)
class TransposeParam:
    perm: list[int] = field(default_factory=list)


@dataclass(slots=True)
class SliceParam:
    offsets: list[int] = field(default_factory=list)
    size: list[int] = field(default_factory=list)
