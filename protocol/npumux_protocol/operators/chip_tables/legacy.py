"""What the chips accept of the operators in `legacy/`.

Their prototypes differ between the vendor's releases, so only what all of them agree on is here.
"""

from ..chip_rule import Dtypes, Rank, Table
from .dtype_sets import CUBE_FLOATS, F32

RULES: Table = {
    "Conv2D Conv2DTranspose": (Dtypes("x filter", CUBE_FLOATS), Rank("x filter", least=4, most=4)),
    "Conv3D Conv3DTranspose": (Dtypes("x filter", CUBE_FLOATS), Rank("x filter", least=5, most=5)),
    "BNInfer GroupNormSwish LayerNormV3 LayerNormGrad DynamicRNN DynamicRNNGrad": (
        Dtypes("x", CUBE_FLOATS),
    ),
    "DynamicRNNV2 DynamicRNNV2Grad": (Dtypes("x", CUBE_FLOATS),),
    "BNTrainingReduce BN3DTrainingReduce BNTrainingUpdate BN3DTrainingUpdate": (
        Dtypes("x", CUBE_FLOATS),
        Dtypes("sum square_sum", F32),
    ),
    "BNTrainingUpdateGrad BN3DTrainingUpdateGrad BNTrainingReduceGrad BN3DTrainingReduceGrad": (
        Dtypes("grads x", CUBE_FLOATS),
        Dtypes("diff_scale diff_offset", F32),
    ),
}
