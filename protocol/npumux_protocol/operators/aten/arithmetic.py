"""Elementwise functions, activations and matrix products."""

TABLES = {
    "Elementwise": """
Acos* Acosh* Asin* Asinh* Atan* Atanh* Cosh* Sinh* Tan* Sinc* Erfc* Erfinv* Exp2* Expm1* Log10* Log1p* Log2* Frac* Round
    Trunc: self >out
BitwiseNot IsFinite@isfinite IsNegInf@isneginf IsPosInf@isposinf Signbit AngleV2: self >out
InplaceCeil InplaceFloor InplaceCos InplaceSin InplaceTanh InplaceErf InplaceExp InplaceLog InplaceSqrt InplaceRsqrt: &self
InplaceReciprocal InplaceSigmoid InplaceLogicalNot: &self
Atan2* BitwiseAndTensor* BitwiseOrTensor BitwiseXorTensor* FloorDivide* FmodTensor* RemainderTensorTensor*@remainder: self
    other >out
Gcd LogAddExp@logaddexp LogAddExp2@logaddexp2 LogicalXor XLogYTensor@x_log_y_tensor LeftShift RightShift Complex Polar: self
    other >out
BitwiseAndScalar* BitwiseOrScalar BitwiseXorScalar* FloorDivides*@floor_divide FmodScalar* RemainderTensorScalar*@remainder:
    self other:scalar >out
XLogYScalarOther*@x_log_y_scalar_other LeftShifts@left_shift: self other:scalar >out
RemainderScalarTensor@remainder XLogYScalarSelf@x_log_y_scalar_self PowScalarTensor@pow: self:scalar other >out
InplaceEqTensor InplaceNeTensor InplaceLtTensor InplaceLeTensor InplaceGtTensor InplaceGeTensor: &self other
InplaceLogicalAnd InplaceLogicalOr InplacePowTensorTensor: &self other
InplaceEqScalar InplaceNeScalar InplaceLtScalar InplaceLeScalar InplaceGtScalar InplaceGeScalar: &self other:scalar
InplacePowTensorScalar@pow: &self exponent:scalar
AddV3: self:scalar other alpha:scalar >out
Rsub AddRelu*: self other alpha:scalar >out
Rsubs@rsub: self other:scalar alpha:scalar >out
DivMod*@div: self other mode:i32 >out
DivMods*@div: self other:scalar mode:i32 >out
Addcdiv* Addcmul*: self tensor1 tensor2 value:scalar >out
Lerp*@lerp_tensor: self end weight >out
Lerps*@lerp_scalar: self end weight:scalar >out
Clamp: self min?:scalar max?:scalar >out
ClampTensor@clamp: self min? max? >out
ClampMin@clamp ClampMax*@clamp: self bound:scalar >out
ClampMinTensor*@clamp ClampMaxTensor*@clamp: self bound >out
RoundDecimals*@round: self decimals:int >out
NanToNum*: self nan:f32 posinf:f32 neginf:f32 >out
IsClose@isclose: self other rtol:f64 atol:f64 equalNan:bool >out
Logit: self eps:f64 >out
LogitGrad: self gradOutput eps:f64 >out
MaskedScale: self mask scale:f32 >out
""",
    "Activations": """
Hardsigmoid* Hardswish* Mish* LogSigmoid@logsigmoid: self >out
LogSigmoidForward@logsigmoid: self >out >buffer
Celu* Hardshrink Softshrink LeakyRelu*: self factor:scalar >out
Elu*: self alpha:scalar scale:scalar inputScale:scalar >out
Hardtanh*: self min:scalar max:scalar >out
Threshold*: self threshold:scalar value:scalar >out
Softplus: self beta:scalar threshold:scalar >out
Glu: self dim:int >out
Prelu: self weight >out
HardsigmoidBackward HardswishBackward HardswishBackwardV2 MishBackward SiluBackward GeluBackward: gradOutput self >gradInput
FastGeluBackward: gradOutput self >gradInput
SigmoidBackward TanhBackward: gradOutput output >gradInput
SoftmaxBackward LogSoftmaxBackward@logsoftmax_backward: gradOutput output dim:int >gradInput
GeluBackwardV2: gradOutput self approximate:text >gradInput
LogSigmoidBackward@logsigmoid_backward: gradOutput self -buffer >gradInput
HardshrinkBackward SoftshrinkBackward ThresholdBackward: gradOutput self bound:scalar >gradInput
LeakyReluBackward: gradOutput self slope:scalar selfIsResult:bool >gradInput
EluBackward: gradOutput alpha:scalar scale:scalar inputScale:scalar isResult:bool selfOrResult >gradInput
HardtanhBackward: gradOutput self min:scalar max:scalar >gradInput
SoftplusBackward: gradOutput self beta:scalar threshold:scalar >gradInput
GluBackward SwiGluGrad: gradOutput self dim:int >gradInput
PreluBackward: gradOutput self weight >gradInput >gradWeight
""",
    "Products and linear algebra": """
Addbmm Baddbmm: self batch1 batch2 beta:scalar alpha:scalar >out -cubeMathType:i8
InplaceAddmm: &self mat1 mat2 beta:scalar alpha:scalar -cubeMathType:i8
Addmv: self mat vec alpha:scalar beta:scalar >out -cubeMathType:i8
Addr*: self vec1 vec2 beta?:scalar alpha?:scalar >out
Mv: self vec >out -cubeMathType:i8
Dot: self other >out
Inverse Trace: self >out
LinalgCross: self other dim:int >out
LinalgCholesky: self upper:bool >out
LinalgQr: self mode:int >Q >R
Slogdet: self >sign >logarithm
Svd: self fullMatrices:bool computeUV:bool >sigma >u >v
TriangularSolve: self A upper:bool transpose:bool unitriangular:bool >x >m
Cdist: x1 x2 p:f32 -computeMode:int >out
CdistBackward: gradOutput x1 x2 cdist p:f32 >out
Pdist: self p:f32 >out
""",
}
