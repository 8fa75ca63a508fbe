"""Random numbers. The seed and the offset alone decide them."""

TABLES = {
    "Random numbers": """
InplaceUniform: &self from:f64 to:f64 seed:u64 offset:u64
InplaceNormal: &self mean:f32 std:f32 seed:int offset:int
InplaceRandom: &self from:int to:int seed:int offset:int
InplaceRandomWithoutFromTo@random: &self seed:int offset:int
InplaceBernoulli: &self prob:scalar seed:int offset:int
InplaceBernoulliTensor@bernoulli: &self prob seed:int offset:int
SimThreadExponential: &self -count:int lambd:f64 seed:int offset:int
NormalFloatFloat@normal_out: mean:f32 std:f32 seed:int offset:int >out
NormalFloatTensor@normal_out: mean:f32 std seed:int offset:int >out
NormalTensorFloat@normal_out: mean std:f32 seed:int offset:int >out
NormalTensorTensor@normal_out: mean std seed:int offset:int >out
Randperm: n:int seed:int offset:int >out
Multinomial: self samples:int replacement:bool seed:int offset:int >out
RReluWithNoise*: self &noise lower:scalar upper:scalar training:bool seed:int offset:int >out
DropoutGenMask: -shape:ints prob:f64 seed:int offset:int >out
DropoutGenMaskV2@dropout_gen_mask: -shape:ints prob:f64 seed:int offset:int -probDataType:dtype >out
DropoutDoMask: self mask prob:f64 >out
""",
}
