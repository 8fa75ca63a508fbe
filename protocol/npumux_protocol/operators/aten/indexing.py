"""Making tensors, and moving their elements."""

TABLES = {
    "Creation": """
Arange Range: start:scalar end:scalar step:scalar >out
Linspace: start:scalar end:scalar steps:int >out
LogSpace@logspace: start:scalar end:scalar steps:int base:f64 >out
Eye: n:int m:int >out
InplaceZero InplaceOne@ones: &self
InplaceFillTensor: &self value
InplaceFillDiagonal: &self value:scalar wrap:bool
OneHot: self classes:i32 onValue offValue axis:int >out
""",
    "Indexing and scatter": """
Index: self indices:tensors >out
IndexPutImpl: &self indices:tensors values accumulate:bool -unsafe:bool
IndexAdd: self dim:int index source alpha:scalar >out
IndexAddV2: self dim:int index source alpha:scalar -mode:int >out
IndexCopy*: self dim:int index source >out
IndexFill*: self dim:int index value:scalar >out
IndexFillTensor*: self dim:int index:ints value:scalar >out
Take: self index >out
InplacePut: &self index source accumulate:bool
Scatter*: self dim:int index src reduce:int >out
ScatterValue*@scatter: self dim:int index value:scalar reduce:int >out
ScatterAdd: self dim:int index src >out
ScatterReduce*: self dim:int index src reduce:int includeSelf:bool >out
ScatterNdUpdate: &self indices updates
InplaceMaskedFillScalar: &self mask value:scalar
InplaceMaskedFillTensor InplaceMaskedScatter: &self mask source
MaskedSelect: self mask ~out
Nonzero NonzeroV2: self ~out
EmbeddingDenseBackward: gradOutput indices numWeights:u64 paddingIdx:u64 scaleGradByFreq:bool >out
EmbeddingRenorm: &self indices maxNorm:f64 normType:f64
EmbeddingBag: weight indices offsets scaleGradByFreq:bool mode:int sparse:bool perSampleWeights? includeLastOffset:bool
    paddingIdx:int >out >offset2bag >bagSize >maxIndices
""",
    "Rearranging": """
Stack: tensors:tensors dim:int >out
ChunkCat: tensors:tensors dim:int chunks:int >out
Flip Repeat: self dims:ints >out
Roll: self shifts:ints dims:ints >out
Tril* Triu*: self diagonal:int >out
ChannelShuffle: self groups:int >out
RepeatInterleave: self repeats -outputSize:int >out
RepeatInterleaveWithDim@repeat_interleave: self repeats dim:int -outputSize:int >out
RepeatInterleaveInt@repeat_interleave: self repeats:int -outputSize:int >out
RepeatInterleaveIntWithDim@repeat_interleave: self repeats:int dim:int -outputSize:int >out
RepeatInterleaveTensor@repeat_interleave: repeats -outputSize:int >out
RepeatInterleaveGrad: gradOutput repeats axis:int >out
ConstantPadNd: self pad:ints value:scalar >out
ReflectionPad1d ReflectionPad2d ReflectionPad3d ReplicationPad1d ReplicationPad2d ReplicationPad3d: self padding:ints >out
ReflectionPad1dBackward ReflectionPad2dBackward@pad2d_backward ReflectionPad3dBackward: gradOutput self padding:ints
    >gradInput
ReplicationPad1dBackward ReplicationPad2dBackward@pad2d_backward ReplicationPad3dBackward: gradOutput self padding:ints
    >gradInput
Im2col: self kernelSize:ints dilation:ints padding:ints stride:ints >out
Im2colBackward: gradOutput inputSize:ints kernelSize:ints dilation:ints padding:ints stride:ints >out
UnfoldGrad: gradOutput inputSizes:ints dim:int size:int step:int >gradInput
""",
}
