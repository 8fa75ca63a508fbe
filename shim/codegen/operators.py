"""Generates the C++ entry points of the `aclnn` operators. Each only lists its arguments."""

from collections.abc import Iterator

from npumux_protocol.c_api.aclnn import aclnn_functions, c_type
from npumux_protocol.c_api.headers import HEADERS
from npumux_protocol.operators import ACLNN
from npumux_protocol.operators.signature import (
    Attribute,
    Output,
    Parameter,
    Scalar,
    Signature,
    Support,
)

from .entries import OPENING, OPERATOR_INCLUDES, entry, exports


def files() -> Iterator[tuple[str, str]]:
    entries = map(_phases, ACLNN)
    functions = [
        each for header in HEADERS if "opapi" in header.libraries for each in header.functions
    ]
    yield (
        "core/operators.cpp",
        f"{OPENING}{OPERATOR_INCLUDES}"
        '#include "operators/aclnn.hpp"\n#include "base/boundary.hpp"\n\n'
        "using namespace npumux;\n\n"
        f'extern "C" {{\n\n{"".join(entries)}}}\n{exports(functions)}',
    )


def _phases(signature: Signature) -> str:
    prepare, launch = aclnn_functions(signature)
    steps = "".join(map(_step, signature.parameters))
    return (
        entry(prepare, f'Preparation("{signature.name}"){steps}.finish(workspaceSize, executor);')
        + f"aclnnStatus npumux_{launch.name}({launch.c_parameters}) {{\n"
        f'  return execute("{launch.name}", workspace, workspaceSize, executor, stream);\n}}\n\n'
    )


def _step(parameter: Parameter) -> str:
    """The call that hands one argument to `Preparation`. An ignored pointer is never followed."""
    if parameter.support is Support.IGNORED and c_type(parameter).endswith("*"):
        return ""
    match parameter:
        case Attribute():
            method = "attribute"
        case Scalar():
            method = "scalar"
        case Output():
            method = "resized" if parameter.resized else "output"
        case _:
            method = "input"
    return f'.{method}("{parameter.name}", {parameter.name})'
