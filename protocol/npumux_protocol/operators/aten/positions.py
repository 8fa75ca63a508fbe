"""Rotary position embedding, and the writes that keep a KV cache."""

from ...dtypes import FLOATS
from ...enums import DataType
from ..signature import (
    ANY,
    INDICES,
    Access,
    Attribute,
    InPlace,
    Input,
    Output,
    Scalar,
    ignored,
    refused,
)
from .parameters import BOOL, FLOAT, INT, INTS, KEY, OUT, QUERY, TEXT
from .rows import ORDERED, aten, optional, versions

_ANGLES = Input("cos"), Input("sin")
_INT8 = (DataType.INT8,)
_SLOTS = Input("slotMapping", INDICES)
_COMPRESSION = tuple(
    refused(Input(name)) for name in ("compressLens", "compressSeqOffset", "seqLens")
)
_PAGE_ORDER = Attribute("cacheMode", TEXT, default="Norm", allowed=("Norm", "PA_NZ"), optional=True)
_AXIS = Attribute("axis", INT)

FAMILIES = {
    "Rotary embedding": (
        *aten("RotaryPositionEmbeddingGrad",
              (Input("dy"), *_ANGLES, Input("x", optional=True), Attribute("mode", INT, allowed=range(4)), Output("dx"), Output("dcos", optional=True),
               Output("dsin", optional=True)), ORDERED),
        # The angles broadcast to the query, so the layout changes nothing.
        *versions((InPlace("query"), InPlace("key"), *_ANGLES, ignored(Attribute("layout", INT)),
                   Attribute("rotaryMode", TEXT, allowed=("half", "interleave", "quarter"))),
                  FLOATS, added={"ApplyRotaryPosEmb": "", "ApplyRotaryPosEmbV2": "rotaryMode"}),
        *aten("InterleaveRope", (Input("x"), *_ANGLES, OUT), FLOATS),
        *versions((Input("positions", INDICES), QUERY, KEY, Input("cosSinCache"), Attribute("mropeSection", INTS, optional=True), Attribute("headSize", INT),
                   Attribute("isNeoxStyle", BOOL), Attribute("cacheMode", INT, allowed=range(2)), Output("queryOut"), Output("keyOut")),
                  FLOATS, added={"RopeWithSinCosCache": "", "RopeWithSinCosCacheV2": "cacheMode"}),
    ),
    "KV caches": (
        *aten("ScatterPaKvCache",
              (KEY, InPlace("keyCache"), _SLOTS, Input("value", optional=True), InPlace("valueCache", optional=True), *_COMPRESSION, _PAGE_ORDER,
               refused(Attribute("scatterMode", TEXT, default="None")), ignored(Attribute("strides", INTS)), ignored(Attribute("offsets", INTS))), ANY),
        *aten("ScatterPaCache", (KEY, InPlace("keyCache"), _SLOTS, *_COMPRESSION, _PAGE_ORDER), ANY),
        *aten("GatherPaKvCache",
              (Input("keyCache"), Input("valueCache"), Input("blockTables", INDICES), Input("seqLens", INDICES), *(InPlace(name, access=Access.WRITE) for name in ("key", "value")),
               *optional("seqOffset", INDICES), _PAGE_ORDER, Attribute("isSeqLensCumsum", BOOL)), ANY),
        *aten("InplaceScatterUpdate", (InPlace("data"), Input("indices", INDICES), Input("updates"), _AXIS), ANY, header="scatter_update"),
        *aten("InplaceQuantScatter",
              (InPlace("data", _INT8), Input("indices", INDICES), Input("updates"), Input("quantScales"), *optional("quantZeroPoints", ORDERED), _AXIS,
               Attribute("quantAxis", INT), refused(Attribute("reduction", INT, default=1))), FLOATS),
        *aten("ScatterList",
              (InPlace("var", many=True), Input("indice", INDICES), Input("updates"), *optional("mask"), refused(Attribute("reduce", TEXT, default="update")),
               _AXIS), ANY),
        *versions((Input("kv"), Input("gamma"), *_ANGLES, Input("index", INDICES), InPlace("keyCache", FLOATS + _INT8), InPlace("ckvCache", FLOATS + _INT8),
                   *optional("keyRopeScale ckvScale keyRopeOffset ckvOffset"), refused(Input("v")), Scalar("epsilon", FLOAT),
                   Attribute("cacheMode", TEXT, allowed=("Norm", "PA", "PA_BNSD", "PA_NZ", "PA_BLK_BNSD", "PA_BLK_NZ")), Attribute("isOutputKv", BOOL),
                   Output("keyRope", when=("isOutputKv",), optional=True), Output("ckv", when=("isOutputKv",), optional=True)),
                  FLOATS, added={"KvRmsNormRopeCache": "", "KvRmsNormRopeCacheV2": "v"}),
    ),
}  # fmt: skip
