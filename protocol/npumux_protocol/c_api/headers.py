"""The headers and libraries of the toolkit folder, and what each holds."""

from collections import defaultdict
from typing import NamedTuple

from ..names import snake_case
from ..operators import ACLNN
from ..operators.aten import ATEN
from ..operators.aten.notation import C_TYPES, AtenSignature
from ..operators.signature import (
    REFUSED,
    Attribute,
    InPlace,
    Input,
    Kind,
    Output,
    Parameter,
    Scalar,
    Signature,
)
from ..operators.unwritten import UNWRITTEN
from . import functions, refused, types
from .declarations import Declaration, Function, shim


class Header(NamedTuple):
    path: str
    includes: tuple[str, ...] = ()
    declarations: tuple[Declaration, ...] = ()
    functions: tuple[Function, ...] = ()
    libraries: tuple[str, ...] = ()
    """Those that export its functions."""


def aclnn_functions(signature: Signature | AtenSignature) -> tuple[Function, Function]:
    """An operator's two phases: the one that checks a call, and the one that launches it."""
    name = f"aclnn{signature.name}"
    if isinstance(signature, AtenSignature):
        fields = [
            (each.is_optional, C_TYPES[each.type], each.name) for each in signature.parameters
        ]
    else:
        fields = [(_is_nullable(each), _c_type(each), each.name) for each in signature.parameters]
    parameters = ", ".join(f"{'nullable ' * may}{kind} {each}" for may, kind, each in fields)
    return (
        shim(
            f"aclnnStatus {name}GetWorkspaceSize({parameters}, "
            "out uint64_t* workspaceSize, out aclOpExecutor** executor)"
        ),
        shim(
            f"aclnnStatus {name}(nullable void* workspace, uint64_t workspaceSize, "
            "aclOpExecutor* executor, nullable aclrtStream stream)"
        ),
    )


def _is_nullable(parameter: Parameter) -> bool:
    match parameter:
        case Input(optional=True) | Input(refused=True) | Output(optional=True):
            return True
        case Scalar(optional=True) | Attribute(kind=Kind.TEXT):
            return True
    return isinstance(parameter, Attribute) and parameter.key == REFUSED


def _c_type(parameter: Parameter) -> str:
    match parameter:
        case Input(many=True):
            return "const aclTensorList*"
        case Output(many=True):
            return "aclTensorList*"
        case Input() | Output(const=True) | InPlace(const=True):
            return "const aclTensor*"
        case Output() | InPlace():
            return "aclTensor*"
        case Attribute():
            return parameter.kind.value
    return "const aclScalar*"


def _operator_headers() -> list[Header]:
    by_stem = defaultdict[str, list[Function]](list)
    signatures: list[Signature | AtenSignature] = [*ACLNN, *ATEN.values()]
    for signature in signatures:
        stem = signature.header or snake_case(signature.name)
        by_stem[stem].extend(aclnn_functions(signature))
    return [
        Header(f"aclnnop/aclnn_{stem}.h", ("aclnn/aclnn_base.h",), (), tuple(each), ("opapi",))
        for stem, each in by_stem.items()
    ]


_BASE, _RT = ("acl/acl_base.h",), ("acl/acl_rt.h",)
_RUNTIME = ("acl_rt", "ascendcl")


def _header(path: str, includes: tuple[str, ...], table: str, libraries: tuple[str, ...]) -> Header:
    """`types`, `functions` and `refused` hold a header's rows under one name."""
    declared, working, lacking = (getattr(each, table, ()) for each in (types, functions, refused))
    return Header(path, includes, declared, (*working, *lacking), libraries)


HEADERS = (
    _header("acl/acl_base_rt.h", (), "BASE_RT", _RUNTIME),
    _header("acl/acl_base_mdl.h", ("acl/acl_base_rt.h",), "BASE_MDL", ("acl_mdl", "ascendcl")),
    Header("acl/acl_base.h", ("acl/acl_base_rt.h", "acl/acl_base_mdl.h")),
    Header("acl/error_codes/rt_error_codes.h", _BASE),
    Header("acl/error_codes/ge_error_codes.h", _BASE),
    _header("acl/acl_rt_allocator.h", _BASE, "ALLOCATOR", _RUNTIME),
    _header("acl/acl_rt.h", ("acl/acl_rt_allocator.h",), "RT", _RUNTIME),
    _header("acl/acl_rt_api.h", _RT, "RT_API", ()),
    _header("acl/acl_rt_memory_soma.h", _RT, "POOLS", _RUNTIME),
    _header("acl/acl_op.h", _RT, "OP", ("acl_op_executor", "ascendcl")),
    _header(
        "acl/acl_op_compiler.h", ("acl/acl_op.h",), "OP_COMPILER", ("acl_op_compiler", "ascendcl")
    ),
    _header("acl/acl_mdl.h", _RT, "MDL", ("acl_mdl", "ascendcl")),
    Header("acl/acl.h", ("acl/acl_op.h", "acl/acl_mdl.h")),
    _header("acl/ops/acl_dvpp.h", ("acl/acl.h",), "DVPP", ("acl_dvpp",)),
    _header("acl/ops/acl_cblas.h", ("acl/acl.h",), "CBLAS", ("acl_cblas",)),
    _header("acl/acl_dump.h", _BASE, "DUMP", ("ascend_dump", "ascendcl")),
    _header("acl/acl_platform.h", _BASE, "PLATFORM", ("platform", "ascendcl")),
    _header("acl/acl_prof.h", _BASE, "PROF", ("msprofiler", "acl_prof", "ascendcl")),
    _header("acl/acl_tdt.h", _BASE, "TDT", ("acl_tdt_channel",)),
    _header("acl/acl_tdt_queue.h", _BASE, "TDT_QUEUE", ("acl_tdt_queue",)),
    _header("aclnn/acl_meta.h", _BASE, "ACLNN_META", ("nnopbase",)),
    _header("aclnn/aclnn_base.h", ("aclnn/acl_meta.h",), "ACLNN_BASE", ("nnopbase",)),
    *_operator_headers(),
    _header("driver/ascend_hal.h", _BASE, "DRIVER", ("ascend_hal",)),
    _header("super_kernel/super_kernel.h", ("acl/acl.h",), "SUPER_KERNEL", ("ascendsk",)),
)

EMPTY_LIBRARIES = ("acl_rt_impl", "ge_runner", "graph", "hccl", "runtime")
"""Programs link these, or need them to load, without calling anything of their own."""

_INTERNALS = (
    *("rtDevBinaryRegister", "rtFunctionRegister", "rtGetC2cCtrlAddr", "rtKernelLaunch"),
    *("MsprofGetHashId", "MsprofRegisterCallback", "MsprofReportAdditionalInfo", "MsprofReportApi"),
    *("MsprofReportCompactInfo", "MsprofSysCycleTime"),
)
UNDECLARED = {
    "ascendcl": _INTERNALS,
    "opapi": tuple(
        name + phase
        for name in ("aclRfft1D", "aclStft", *(f"aclnn{each}" for each in UNWRITTEN))
        for phase in ("GetWorkspaceSize", "")
    ),
}
"""What torch_npu needs to find in these libraries. They are in no header, and fail by name."""

LIBRARY_ALIASES = dict.fromkeys(("opapi_cv", "opapi_math", "opapi_nn"), "opapi")
