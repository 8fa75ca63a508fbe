"""A network's layers, with their backward passes."""

TABLES = {
    "Convolution": """
Convolution: input weight bias? stride:ints padding:ints dilation:ints transposed:bool outputPadding:ints groups:int >out
    -cubeMathType:i8
ConvolutionBackward: gradOutput input weight biasSizes?:ints stride:ints padding:ints dilation:ints transposed:bool
    outputPadding:ints groups:i32 outputMask:bools -cubeMathType:i8 >gradInput? >gradWeight? >gradBias?
ConvDepthwise2d@convolution: self weight -kernelSize:ints bias? stride:ints padding:ints dilation:ints >out -cubeMathType:i8
ConvTbc@convolution: self weight bias pad:int >out -cubeMathType:i8
ConvTbcBackward@convolution_backward: gradOutput input weight bias pad:int -cubeMathType:i8 >gradInput >gradWeight >gradBias
""",
    "Pooling": """
AdaptiveAvgPool2d AdaptiveAvgPool3d: self outputSize:ints >out
AdaptiveAvgPool2dBackward AdaptiveAvgPool3dBackward: gradOutput self >gradInput
AdaptiveMaxPool2d AdaptiveMaxPool3d: self outputSize:ints >out >indices
AdaptiveMaxPool2dBackward AdaptiveMaxPool3dBackward: gradOutput self indices >gradInput
AvgPool2d@avgpool2d: self kernelSize:ints stride:ints padding:ints ceilMode:bool countIncludePad:bool divisorOverride:int
    -cubeMathType:i8 >out
AvgPool3d@avgpool3d: self kernelSize:ints stride:ints padding:ints ceilMode:bool countIncludePad:bool divisorOverride:int
    >out
AvgPool2dBackward@avgpool2d_backward: gradOutput self kernelSize:ints stride:ints padding:ints ceilMode:bool
    countIncludePad:bool divisorOverride:int -cubeMathType:i8 >gradInput
AvgPool3dBackward@avgpool3d_backward: gradOutput self kernelSize:ints stride:ints padding:ints ceilMode:bool
    countIncludePad:bool divisorOverride:int >gradInput
MaxPool2dWithIndices MaxPool2dWithMask@max_pool2d_with_indices MaxPool3dWithArgmax: self kernelSize:ints stride:ints
    padding:ints dilation:ints ceilMode:bool >out >indices
MaxPool2dWithIndicesBackward MaxPool2dWithMaskBackward@max_pool2d_with_indices_backward MaxPool3dWithArgmaxBackward:
    gradOutput self indices kernelSize:ints stride:ints padding:ints dilation:ints ceilMode:bool >gradInput
MaxUnpool2d: self indices outputSize:ints >out
MaxUnpool3d: self indices outputSize:ints stride:ints padding:ints >out
""",
    "Interpolation": """
UpsampleNearest1d@upsample_nearest_1d UpsampleNearest2d@upsample_nearest_2d: self outputSize:ints >out
UpsampleNearest1dV2@upsample_nearest_1d_v2: self outputSize:ints scale:f32 >out
UpsampleNearest2dV2@upsample_nearest_2d_v2: self outputSize:ints scaleH:f32 scaleW:f32 >out
UpsampleNearestExact1d: self outputSize:ints scale:f64 >out
UpsampleNearestExact2d: self outputSize:ints scaleH:f64 scaleW:f64 >out
UpsampleNearest3d@upsample_nearest_3d UpsampleNearestExact3d: self outputSize:ints scaleD:f64 scaleH:f64 scaleW:f64 >out
UpsampleLinear1d@upsample_linear_1d: self outputSize:ints alignCorners:bool scale:f64 >out
UpsampleBilinear2d@upsample_bilinear_2d UpsampleBilinear2dAA UpsampleBicubic2d@upsample_bicubic_2d UpsampleBicubic2dAA: self
    outputSize:ints alignCorners:bool scaleH:f64 scaleW:f64 >out
UpsampleTrilinear3d@upsample_trilinear_3d: self outputSize:ints alignCorners:bool scaleD:f64 scaleH:f64 scaleW:f64 >out
UpsampleNearest1dBackward@upsample_nearest_1d_backward UpsampleNearestExact1dBackward: gradOutput outputSize:ints
    inputSize:ints scale:f64 >gradInput
UpsampleNearest2dBackward@upsample_nearest_2d_backward UpsampleNearestExact2dBackward: gradOutput outputSize:ints
    inputSize:ints scaleH:f64 scaleW:f64 >gradInput
UpsampleNearest3dBackward@upsample_nearest_3d_backward UpsampleNearestExact3dBackward: gradOutput outputSize:ints
    inputSize:ints scaleD:f64 scaleH:f64 scaleW:f64 >gradInput
UpsampleLinear1dBackward@upsample_linear_1d_backward: gradOutput outputSize:ints inputSize:ints alignCorners:bool scale:f64
    >gradInput
UpsampleBilinear2dBackward@upsample_bilinear_2d_backward UpsampleBilinear2dBackwardV2@upsample_bilinear_2d_backward_v2
    UpsampleBilinear2dAABackward@upsample_bilinear2d_aa_backward: gradOutput outputSize:ints inputSize:ints alignCorners:bool
    scaleH:f64 scaleW:f64 >gradInput
UpsampleBicubic2dBackward@upsample_bicubic_2d_backward UpsampleBicubic2dAAGrad@upsample_bicubic2d_aa_grad: gradOutput
    outputSize:ints inputSize:ints alignCorners:bool scaleH:f64 scaleW:f64 >gradInput
UpsampleTrilinear3dBackward@upsample_trilinear_3d_backward: gradOutput outputSize:ints inputSize:ints alignCorners:bool
    scaleD:f64 scaleH:f64 scaleW:f64 >gradInput
AffineGrid: theta size:ints alignCorners:bool >out
GridSampler2D GridSampler3D: input grid interpolation:int padding:int alignCorners:bool >out
GridSampler2DBackward@grid_sampler2d_backward GridSampler3DBackward@grid_sampler3d_backward: gradOutput input grid
    interpolation:int padding:int alignCorners:bool outputMask:bools >gradInput? >gradGrid?
""",
    "Norms": """
BatchNorm: input weight? bias? &runningMean? &runningVar? training:bool momentum:f64 eps:f64 >out >saveMean? >saveInvstd?
BatchNormBackward: gradOutput input weight? runningMean? runningVar? saveMean? saveInvstd? training:bool eps:f64
    outputMask:bools >gradInput? >gradWeight? >gradBias?
GroupNorm: self gamma? beta? N:int C:int HxW:int groups:int eps:f64 >out >mean >rstd
GroupNormBackward: gradOutput input mean rstd gamma? N:int C:int HxW:int groups:int outputMask:bools >gradInput? >gradGamma?
    >gradBeta?
FastLayerNorm@layer_norm: input shape:ints weight? bias? eps:f64 >out >mean? >rstd?
LayerNormBackward: gradOutput input shape:ints mean rstd weight? bias? outputMask:bools >gradInput? >gradWeight? >gradBias?
AddRmsNorm: x1 x2 gamma epsilon:f64 >out >rstd >total
InplaceAddRmsNorm@inplace_add_rms_norm: &x1 &x2 gamma epsilon:f64 >rstd
RmsNormGrad: gradOutput x rstd gamma >gradInput >gradGamma
""",
    "Attention": """
FlashAttentionScore: query key value pse? dropMask? !paddingMask attenMask? !prefix:ints scaleValue:f64 keepProb:f64
    preTokens:int nextTokens:int headNum:int inputLayout:text -innerPrecise:int sparseMode:int >softmaxMax >softmaxSum
    -softmaxOut >attention
FlashAttentionScoreV2@flash_attention_score: query key value pse? dropMask? !paddingMask attenMask? !prefix:ints
    !qStartIdx:ints !kvStartIdx:ints scaleValue:f64 keepProb:f64 preTokens:int nextTokens:int headNum:int inputLayout:text
    -innerPrecise:int sparseMode:int pseType:int >softmaxMax >softmaxSum -softmaxOut >attention
FlashAttentionScoreV3: query key value pse? dropMask? !paddingMask attenMask? !sink !prefix:ints !qStartIdx:ints
    !kvStartIdx:ints scaleValue:f64 keepProb:f64 preTokens:int nextTokens:int headNum:int inputLayout:text -innerPrecise:int
    sparseMode:int pseType:int >softmaxMax >softmaxSum -softmaxOut >attention
FlashAttentionScoreGrad: query key value dy pse? dropMask? !paddingMask attenMask? -softmaxMax -softmaxSum -softmaxIn
    -attentionIn !prefix:ints scaleValue:f64 keepProb:f64 preTokens:int nextTokens:int headNum:int inputLayout:text
    -innerPrecise:int sparseMode:int >dq >dk >dv >dpse?
FlashAttentionScoreGradV2@flash_attention_score_grad: query key value dy pse? dropMask? !paddingMask attenMask? -softmaxMax
    -softmaxSum -softmaxIn -attentionIn !prefix:ints !qStartIdx:ints !kvStartIdx:ints scaleValue:f64 keepProb:f64
    preTokens:int nextTokens:int headNum:int inputLayout:text -innerPrecise:int sparseMode:int pseType:int >dq >dk >dv >dpse?
FlashAttentionScoreGradV3: query key value dy pse? dropMask? !paddingMask attenMask? -softmaxMax -softmaxSum -softmaxIn
    -attentionIn !sink !prefix:ints !qStartIdx:ints !kvStartIdx:ints scaleValue:f64 keepProb:f64 preTokens:int nextTokens:int
    headNum:int inputLayout:text -innerPrecise:int sparseMode:int pseType:int >dq >dk >dv >dpse? -dsink
PromptFlashAttentionV3: query key value !pseShift attenMask? !actualSeqLengths:ints !actualSeqLengthsKv:ints !deqScale1
    !quantScale1 !deqScale2 !quantScale2 !quantOffset2 numHeads:int scaleValue:f64 preTokens:int nextTokens:int inputLayout:text
    -numKeyValueHeads:int sparseMode:int -innerPrecise:int >attention
FusedInferAttentionScoreV2: query key:tensors value:tensors !pseShift attenMask? !actualSeqLengths:ints
    !actualSeqLengthsKv:ints !deqScale1 !quantScale1 !deqScale2 !quantScale2 !quantOffset2 !antiquantScale !antiquantOffset
    !blockTable !queryPaddingSize !kvPaddingSize !keyAntiquantScale !keyAntiquantOffset !valueAntiquantScale
    !valueAntiquantOffset !keySharedPrefix !valueSharedPrefix !actualSharedPrefixLen:ints
    numHeads:int scaleValue:f64 preTokens:int nextTokens:int inputLayout:text -numKeyValueHeads:int
    sparseMode:int -innerPrecise:int -blockSize:int -antiquantMode:int softmaxLseFlag:bool -keyAntiquantMode:int
    -valueAntiquantMode:int >attention >softmaxLse?
FusedInferAttentionScoreV3: query key:tensors value:tensors !pseShift attenMask? !actualSeqLengths:ints
    !actualSeqLengthsKv:ints !deqScale1 !quantScale1 !deqScale2 !quantScale2 !quantOffset2 !antiquantScale !antiquantOffset
    !blockTable !queryPaddingSize !kvPaddingSize !keyAntiquantScale !keyAntiquantOffset !valueAntiquantScale
    !valueAntiquantOffset !keySharedPrefix !valueSharedPrefix !actualSharedPrefixLen:ints !queryRope !keyRope
    !keyRopeAntiquantScale numHeads:int scaleValue:f64 preTokens:int nextTokens:int inputLayout:text -numKeyValueHeads:int
    sparseMode:int -innerPrecise:int -blockSize:int -antiquantMode:int softmaxLseFlag:bool -keyAntiquantMode:int
    -valueAntiquantMode:int >attention >softmaxLse?
FusedInferAttentionScoreV4: query key:tensors value:tensors !pseShift attenMask? !actualSeqLengths:ints
    !actualSeqLengthsKv:ints !deqScale1 !quantScale1 !deqScale2 !quantScale2 !quantOffset2 !antiquantScale !antiquantOffset
    !blockTable !queryPaddingSize !kvPaddingSize !keyAntiquantScale !keyAntiquantOffset !valueAntiquantScale
    !valueAntiquantOffset !keySharedPrefix !valueSharedPrefix !actualSharedPrefixLen:ints !queryRope !keyRope
    !keyRopeAntiquantScale !dequantScaleQuery !learnableSink
    numHeads:int scaleValue:f64 preTokens:int nextTokens:int inputLayout:text -numKeyValueHeads:int
    sparseMode:int -innerPrecise:int -blockSize:int -antiquantMode:int softmaxLseFlag:bool -keyAntiquantMode:int
    -valueAntiquantMode:int -queryQuantMode:int >attention >softmaxLse?
ScaledMaskedSoftmax: x mask? scale:f64 fixTriuMask:bool >y
TransformBiasRescaleQkv: qkv qkvBias numHeads:int >q >k >v
RotaryPositionEmbeddingGrad: dy cos sin x? mode:int >dx >dcos? >dsin?
""",
    "Recurrent layers": """
LSTM@lstm: input params:tensors hx:tensors !batchSizes hasBias:bool layers:int dropout:f64 train:bool bidirectional:bool
    batchFirst:bool >out >hy >cy -i:tensors -j:tensors -f:tensors -o:tensors -h:tensors -c:tensors -tanhC:tensors
LstmBackward: input hx:tensors params:tensors dy? dh? dc? -i:tensors -j:tensors -f:tensors -o:tensors -h:tensors -c:tensors
    -tanhC:tensors !batchSizes hasBias:bool layers:int dropout:f64 train:bool bidirectional:bool batchFirst:bool
    -outputMask:bools >dx >dhPrev >dcPrev >dparams:tensors
GRU@gru: input params:tensors hx !batchSizes hasBias:bool layers:int dropout:f64 train:bool bidirectional:bool
    batchFirst:bool >out >hy -r:tensors -z:tensors -n:tensors -hn:tensors -h:tensors
GRUBackward@gru_backward: input params:tensors hx dy dh -r:tensors -z:tensors -n:tensors -hn:tensors -h:tensors !batchSizes
    hasBias:bool layers:int bidirectional:bool batchFirst:bool >dx >dhPrev >dparams:tensors
""",
    "Losses": """
L1Loss@l1_loss MseLoss SoftMarginLoss: self target reduction:int >out
L1LossBackward@l1_loss_backward MseLossBackward SoftMarginLossBackward: gradOutput self target reduction:int >gradInput
SmoothL1Loss@smooth_l1_loss: self target reduction:int beta:f32 >out
SmoothL1LossBackward@smooth_l1_loss_backward: gradOutput self target reduction:int beta:f32 >gradInput
NLLLoss@nll_loss NLLLoss2d@nll_loss2d: self target weight? reduction:int ignoreIndex:int >out >totalWeight
NLLLossBackward@nll_loss_backward NLLLoss2dBackward@nll_loss2d_backward: gradOutput self target weight? reduction:int
    ignoreIndex:int totalWeight >gradInput
BinaryCrossEntropy: self target weight? reduction:int >out
BinaryCrossEntropyBackward: gradOutput self target weight? reduction:int >gradInput
BinaryCrossEntropyWithLogits: self target weight? posWeight? reduction:int >out
BinaryCrossEntropyWithLogitsBackward: gradOutput self target weight? posWeight? reduction:int >gradInput
KlDiv: self target reduction:int logTarget:bool >out
KlDivBackward KlDivTargetBackward: gradOutput self target reduction:int logTarget:bool >gradInput
MultilabelMarginLoss: self target reduction:int >out >isTarget
CtcLoss: logProbs targets inputLengths:ints targetLengths:ints blank:int zeroInfinity:bool >loss >logAlpha
CtcLossBackward: gradOutput logProbs targets inputLengths:ints targetLengths:ints -loss -logAlpha blank:int zeroInfinity:bool
    >gradInput
""",
}
