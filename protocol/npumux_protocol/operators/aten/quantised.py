"""Quantisation to int8 and int4, and products of such integers.

An int32 holds eight int4 values. An int64 scale is a float32 and an offset, packed as the cube
unit reads them. A parameter that names the result's dtype is ignored, since the output has it.
"""

from ...dtypes import FLOATS
from ...enums import DataType
from ..signature import INDICES, Attribute, Input, Output, Scalar, ignored, refused
from .parameters import BOOL, DTYPE, FLOAT, FLOAT32, INT, INT32, OUT, TEXT
from .rows import ORDERED, aten, optional, versions

NARROW = (DataType.INT8, DataType.INT32)
SCALES = (*FLOATS, DataType.INT64, DataType.UINT64)
BIASES = (*FLOATS, DataType.INT32)

_X, _Y, _SCALE_OUT = Input("x"), Output("y", NARROW), Output("scaleOut", optional=True)
_RESULT_TYPE = ignored(Attribute("dstType", INT))
_SQRT_MODE, _AXIS = Attribute("sqrtMode", BOOL), Attribute("axis", INT32)
_GROUPS = Input("groupIndex", INDICES, optional=True)
_GATE = (
    Attribute("activateLeft", BOOL),
    Attribute("quantMode", TEXT, default="static", allowed=("static", "dynamic"), optional=True),
)
_TRANSPOSES = Attribute("transposeX1", BOOL), Attribute("transposeX2", BOOL)
_FACTORS, _BIAS = (Input("x1"), Input("x2")), Input("bias", BIASES, optional=True)
_AFTER_THE_FACTORS = (
    *optional("x1Scale", FLOATS), Input("x2Scale", SCALES), refused(Input("yScale")), refused(Input("x1Offset")), *optional("x2Offset yOffset", FLOATS), _BIAS,
    *_TRANSPOSES, Attribute("groupSize", INT), OUT,
)  # fmt: skip
_GROUPED = "groupIndex dstType offsetOut"

FAMILIES = {
    "Quantisation": (
        *versions((_X, Input("scale"), *optional("offset"), _SQRT_MODE, Attribute("roundMode", TEXT, allowed=("round", "ceil", "floor", "trunc")),
                   ignored(Attribute("dstType", INT32)), _AXIS, _Y),
                  FLOATS, added={"AscendQuant": "", "AscendQuantV3": "axis"}),
        *aten("AscendAntiQuant", (Input("x", NARROW), Input("scale"), *optional("offset"), _RESULT_TYPE, _SQRT_MODE, Output("y")), FLOATS),
        *aten("Quantize",
              (_X, Input("scales"), *optional("zeroPoints", ORDERED), ignored(Attribute("dtype", DTYPE)), _AXIS, Output("out", (*NARROW, DataType.UINT8))),
              FLOATS),
        *aten("GroupQuant", (_X, Input("scale"), Input("groupIndex", INDICES), *optional("offset"), ignored(Attribute("dstType", INT32)), _Y), FLOATS),
        *versions((_X, *optional("smoothScales"), _GROUPS, _RESULT_TYPE, Attribute("isSymmetrical", BOOL),
                   Attribute("quantMode", TEXT, allowed=("pertoken", "pertensor", "perchannel")), Scalar("dstTypeMax", FLOAT32), _Y, Output("scaleOut"),
                   Output("offsetOut", optional=True)),
                  FLOATS, added={
                      "DynamicQuant": "",
                      "DynamicQuantV2": _GROUPED,
                      "DynamicQuantV3": f"{_GROUPED} isSymmetrical quantMode",
                      "DynamicQuantV4": f"{_GROUPED} isSymmetrical quantMode dstTypeMax",
                  }),
        *versions((Input("scale"), *optional("offset"), Attribute("roundMode", INT, allowed=range(2)), Output("out", (DataType.INT64, DataType.UINT64))),
                  (DataType.FLOAT,), added={"TransQuantParamV2": "", "TransQuantParamV3": "roundMode"}),
        *aten("DequantBias",
              (Input("x", (DataType.INT32,)), Input("weightScale"), *optional("activateScale"), _BIAS, ignored(Attribute("outputDtype", INT)), OUT), FLOATS),
        *aten("SwiGluQuantV2",
              (_X, *optional("smoothScales offsets"), _GROUPS, *_GATE, Attribute("groupListType", INT, allowed=range(2)), _RESULT_TYPE, _Y, _SCALE_OUT),
              FLOATS, header="swi_glu_quant_v2"),
        *versions((Input("x", BIASES), *optional("weightScale activationScale"), _BIAS, *optional("quantScale quantOffset"), _GROUPS, *_GATE, _RESULT_TYPE,
                   refused(Attribute("roundMode", TEXT, default="rint")), Attribute("activateDim", INT), Attribute("swigluMode", INT, allowed=range(4)),
                   Scalar("clampLimit", FLOAT), Scalar("gluAlpha", FLOAT), Scalar("gluBias", FLOAT), _Y, _SCALE_OUT),
                  FLOATS, added={"DequantSwigluQuant": "", "DequantSwigluQuantV2": "dstType roundMode activateDim swigluMode clampLimit gluAlpha gluBias"}),
    ),
    "Quantised products": (
        *versions((*_FACTORS, Input("x2Scale", SCALES), *optional("x2Offset x1Scale", FLOATS), _BIAS, *_TRANSPOSES, OUT),
                  NARROW, added={"QuantMatmulV3": "", "QuantMatmulV4": "x1Scale"}),
        *aten("QuantMatmulV5", (*_FACTORS, *_AFTER_THE_FACTORS), NARROW),
        *aten("QuantMatmulWeightNz", (Input("x1"), Input("x2", is_weight=True), *_AFTER_THE_FACTORS), (DataType.INT8,)),
    ),
}  # fmt: skip
