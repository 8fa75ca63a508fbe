"""The entry points of the `aclnn` operators. Each only lists its arguments."""

from collections.abc import Iterator

from npumux_protocol.c_api.declarations import Function
from npumux_protocol.c_api.headers import HEADERS, aclnn_functions
from npumux_protocol.operators import ACLNN
from npumux_protocol.operators.aten import ATEN, notation
from npumux_protocol.operators.aten.notation import Role
from npumux_protocol.operators.signature import Attribute, Parameter, Scalar

from .entries import OPENING, entry, exports


def files() -> Iterator[tuple[str, str]]:
    entries = [
        *(_phases(each.name, aclnn_functions(each), map(_step, each.parameters)) for each in ACLNN),
        *(
            _phases(each.name, aclnn_functions(each), map(_aten_step, each.parameters))
            for each in ATEN.values()
        ),
    ]
    functions = [
        each for header in HEADERS if "opapi" in header.libraries for each in header.functions
    ]
    yield (
        "core/operators.cpp",
        f'{OPENING}#include "operators/aclnn.hpp"\n#include "base/boundary.hpp"\n\n'
        "using namespace npumux;\n\n"
        f'extern "C" {{\n\n{"".join(entries)}}}\n{exports(functions)}',
    )


def _phases(name: str, functions: tuple[Function, Function], steps: Iterator[str]) -> str:
    prepare, launch = functions
    return (
        entry(prepare, f'Preparation("{name}"){"".join(steps)}.finish(workspaceSize, executor);')
        + f"aclnnStatus npumux_{launch.name}({launch.c_parameters}) {{\n"
        f'  return execute("{launch.name}", workspace, workspaceSize, executor, stream);\n}}\n\n'
    )


def _step(parameter: Parameter) -> str:
    label = f'"{parameter.name}", ' if isinstance(parameter, Attribute | Scalar) else ""
    return f".{type(parameter).__name__.lower()}({label}{parameter.name})"


def _aten_step(parameter: notation.Parameter) -> str:
    role, name, _, kind = parameter
    if role is Role.IGNORED:
        return ""
    if role is Role.REFUSED:
        return f'.refuse("{name}", {name})'
    if kind not in notation.TENSOR_TYPES:
        return (
            f'.attribute("{name}", {name})' if kind in notation.FIXED_TYPES else f".number({name})"
        )
    step = "reshaped" if role is Role.RESHAPED else "output" if parameter.is_output else "input"
    return f".{step}({name})" + f'.length("{name}", {name})' * (kind == "tensors")
