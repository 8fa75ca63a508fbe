"""The headers and libraries of the toolkit folder, and what each holds."""

from collections import defaultdict
from typing import NamedTuple

from ..operators import ACLNN
from ..operators.unwritten import UNWRITTEN
from . import functions, hccl, profiling, refused, types
from .aclnn import aclnn_functions, header_stem
from .declarations import CppOnly, Declaration, Function, Macro


class Header(NamedTuple):
    path: str
    includes: tuple[str, ...] = ()
    declarations: tuple[Declaration, ...] = ()
    functions: tuple[Function, ...] = ()
    libraries: tuple[str, ...] = ()
    """Those that export its functions."""


_ONLY_INCLUDED = ("grouped_matmul_v3", "recurrent_gated_delta_rule")
"""The headers of operators that llama.cpp includes, and does not call."""


def _operator_headers() -> list[Header]:
    """A header for each `aclnn` operator, and the vendor's headers that include them all."""
    by_stem = defaultdict[str, list[Function]](list, {stem: [] for stem in _ONLY_INCLUDED})
    by_stem["trans_matmul_weight"].extend(functions.MATMUL_WEIGHT)
    for signature in ACLNN:
        by_stem[header_stem(signature)].extend(aclnn_functions(signature))
    base = ("aclnn/aclnn_base.h", "aclnnop/aclnn_util.h")
    headers = [
        Header(f"aclnnop/aclnn_{stem}.h", base, (), tuple(each), ("opapi",))
        for stem, each in by_stem.items()
    ]
    paths = tuple(each.path for each in headers)
    projects = ("math", "nn", "cv", "transformer", "infer", "train")
    return [*headers, *(Header(f"aclnnop/aclnn_ops_{each}.h", paths) for each in projects)]


_ACLNN_UTIL = (
    Macro("ACLNN_API", '__attribute__((visibility("default")))'),
    # Several of the vendor's operator headers include this, and programs rely on it.
    CppOnly("#include <array>"),
)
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
    Header("mspti/mspti.h", _BASE, profiling.MSPTI_TYPES, profiling.MSPTI, ("mspti",)),
    _header("acl/acl_tdt.h", _BASE, "TDT", ("acl_tdt_channel",)),
    _header("acl/acl_tdt_queue.h", _BASE, "TDT_QUEUE", ("acl_tdt_queue",)),
    _header("aclnn/acl_meta.h", _BASE, "ACLNN_META", ("nnopbase",)),
    _header("aclnn/aclnn_base.h", ("aclnn/acl_meta.h",), "ACLNN_BASE", ("nnopbase",)),
    Header("aclnn/opdev/op_errno.h", ("aclnn/acl_meta.h",)),
    Header("aclnnop/aclnn_util.h", (), _ACLNN_UTIL),
    *_operator_headers(),
    _header("driver/ascend_hal.h", _BASE, "DRIVER", ("ascend_hal",)),
    _header("super_kernel/super_kernel.h", ("acl/acl.h",), "SUPER_KERNEL", ("ascendsk",)),
    Header("hccl/hccl_types.h", (), hccl.TYPES),
    Header(
        "hccl/hccl_comm.h",
        ("hccl/hccl_types.h", "acl/acl.h"),
        functions=(*hccl.COMMUNICATORS, *hccl.REFUSED),
        libraries=("hcomm", "hccl"),
    ),
    Header("hccl/hccl.h", ("hccl/hccl_comm.h",), (), hccl.COLLECTIVES, ("hccl",)),
)

EMPTY_LIBRARIES = ("acl_rt_impl", "ge_runner", "graph", "runtime")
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
