"""Reductions, scans, sorting and searching."""

TABLES = {
    "Reductions": """
Max Min Median NanMedian@median: self >out
Equal: self other >out
All Any LogSumExp@logsumexp: self dim?:ints keepDim:bool >out
MaxDim MinDim MedianDim@median NanMedianDim@median: self dim:int keepDim:bool >values >indices
Aminmax: self dim?:ints keepDim:bool >min >max
AminmaxAll: self >min >max
AminmaxDim: self dim:int keepDim:bool >min >max
ProdDim@prod: self dim:int keepDim:bool dtype:dtype >out
ReduceNansum: self dim?:ints keepDim:bool dtype:dtype >out
Std VarCorrection@var: self dim?:ints correction:int keepDim:bool >out
StdMeanCorrection VarMean: self dim?:ints correction:int keepDim:bool >spread >mean
Norm: self p:scalar dim?:ints keepDim:bool >out
LinalgVectorNorm: self p:scalar dim?:ints keepDim:bool dtype:dtype >out
Renorm*: self p:scalar dim:int maxNorm:scalar >out
Cumsum: self dim:int dtype:dtype >out
Cumprod: self dim:scalar dtype:dtype >out
Cummax Cummin: self dim:int >values >indices
Bincount: self weights? minlength:int >out
Histc: self bins:int min:scalar max:scalar >out
""",
    "Sorting and searching": """
Sort: self -stable:bool dim:int descending:bool >values >indices
Topk: self k:int dim:int largest:bool sorted:bool >values >indices
TopkV2: self k:int dim:int largest:bool sorted:bool -sortPolicy:int >values >indices
Kthvalue: self k:int dim:int keepDim:bool >values >indices
SearchSorted@searchsorted: sortedSequence self -outInt32:bool right:bool sorter? >out
SearchSorteds@searchsorted: sortedSequence self:scalar -outInt32:bool right:bool sorter? >out
Bucketize: self boundaries -outInt32:bool right:bool >out
IsInScalarTensor@isin: element:scalar testElements -assumeUnique:bool invert:bool >out
IsInTensorScalar@isin_tensor_scalar: elements testElement:scalar -assumeUnique:bool invert:bool >out
Unique: self -sorted:bool -returnInverse:bool ~values >inverse
Unique2: self -sorted:bool -returnInverse:bool -returnCounts:bool ~values >inverse ~counts
UniqueConsecutive: self -returnInverse:bool -returnCounts:bool dim:int ~values >inverse ~counts
UniqueDim: self -sorted:bool -returnInverse:bool dim:int ~values >inverse ~counts
""",
}
