"""The core's entry points, and the vendor-named libraries' jumps to them."""

from collections import defaultdict
from collections.abc import Iterator

from npumux_protocol.c_api.declarations import Alias, Callback, Function, Home, Parameter, Record
from npumux_protocol.c_api.functions import ABANDONED_CALLS, CALLS, FUNCTIONS, WITHDRAWN_CALLS
from npumux_protocol.c_api.headers import (
    EMPTY_LIBRARIES,
    HEADERS,
    LIBRARY_ALIASES,
    UNDECLARED,
)

from . import BANNER

_DECLARATIONS = [each for header in HEADERS for each in header.declarations]
POINTER_TYPES = {
    each.name
    for each in _DECLARATIONS
    if isinstance(each, Callback) or (isinstance(each, Alias) and each.c_type == "void*")
}
_RECORDS = {each.name for each in _DECLARATIONS if isinstance(each, Record)}
_STATUSES = {"aclError": "Codes::acl", "aclnnStatus": "Codes::aclnn", "HcclResult": "Codes::hccl"}
_ON_FAILURE = {
    "aclDataType": "ACL_DT_UNDEFINED",
    "aclFormat": "ACL_FORMAT_UNDEFINED",
    "HcclResult": "HCCL_E_NOT_SUPPORT",
    "int64_t": "-1",
}
_SHIM_HEADERS = (
    *("base/boundary", "memory/copies", "models/execution", "python/signals"),
    *("operators/aclnn_objects", "tenant/callbacks", "tenant/process"),
    *("collectives/arguments", "images/images"),
)
"""They declare all that the rows' bodies use."""
_OPERATOR_HEADERS = [header for header in HEADERS if header.path.startswith("aclnnop/")]
OPERATOR_INCLUDES = "".join(f'#include "{header.path}"\n' for header in _OPERATOR_HEADERS)
"""Few files have these, so that a new operator does not rebuild the whole shim."""
_INCLUDES = "".join(
    f'#include "{header.path}"\n' for header in HEADERS if header not in _OPERATOR_HEADERS
)
OPENING = (
    f"// {BANNER}\n#include <cstdarg>\n{_INCLUDES}"
    '#pragma GCC diagnostic ignored "-Wunused-parameter"\n'
)


def files() -> Iterator[tuple[str, str]]:
    yield "core/api.hpp", _api()
    yield "core/entries.cpp", _entries()
    libraries: dict[str, list[Function]] = defaultdict(list, {name: [] for name in EMPTY_LIBRARIES})
    for header in HEADERS:
        for library in header.libraries:
            libraries[library].extend(header.functions)
    for library, names in UNDECLARED.items():
        libraries[library].extend(Function(f"aclError {name}()", Home.NOWHERE) for name in names)
    libraries |= {alias: libraries[name] for alias, name in LIBRARY_ALIASES.items()}
    for library, functions in libraries.items():
        includes = OPERATOR_INCLUDES * (LIBRARY_ALIASES.get(library, library) == "opapi")
        yield f"libraries/{library}.cpp", f"{OPENING}{includes}{exports(functions)}"


def _api() -> str:
    numbers = "".join(f"  {name},\n" for name in CALLS)
    declarations = "".join(
        f"{_api_result(each)} {each.name}({_inner(each)});\n"
        for each in FUNCTIONS
        if each.home is not Home.DAEMON and _spelling(each) == each.name
    )
    waits = "".join(
        f"    case Function::{name}: return WaitKind::{kind};\n"
        for kind, names in (("withdrawn", WITHDRAWN_CALLS), ("abandoned", ABANDONED_CALLS))
        for name in names
    )
    return (
        f"// {BANNER}\n#pragma once\n#include <cstdarg>\n{_INCLUDES}\nnamespace npumux {{\n\n"
        f"enum class Function {{\n{numbers}}};\n\n"
        "// What becomes of a wait if its thread is cancelled or interrupted.\n"
        "enum class WaitKind { uninterrupted, abandoned, withdrawn };\n\n"
        f"constexpr WaitKind wait_kind(Function function) {{\n  switch (function) {{\n{waits}"
        "    default: return WaitKind::uninterrupted;\n  }\n}\n\n"
        "// They throw Error, and their entry points have checked for nulls.\n"
        f"namespace api {{\n{declarations}}}\n\n}}\n"
    )


def _spelling(function: Function) -> str:
    """The vendor keeps older spellings, with a capital, of a few of ACL's functions."""
    return f"a{function.name[1:]}" if function.name.startswith("Acl") else function.name


def _api_result(function: Function) -> str:
    return "void" if function.returns in _STATUSES else function.returns


def _entries() -> str:
    includes = "".join(f'#include "{name}.hpp"\n' for name in _SHIM_HEADERS)
    definitions = "".join(_definition(each) for each in FUNCTIONS if each.body)
    entries = [entry(function, _body(function)) for function in FUNCTIONS]
    entries += [_python_entry(function) for function in FUNCTIONS if function.python]
    everything = [
        each for header in HEADERS if "opapi" not in header.libraries for each in header.functions
    ]
    return (
        f"{OPENING}{includes}\nusing namespace npumux;\n\n{definitions}\n"
        f'extern "C" {{\n\n{"".join(entries)}}}\n{exports(everything)}'
    )


def _definition(function: Function) -> str:
    result = _api_result(function)
    return (
        f"{result} api::{function.name}({_inner(function)}) {{\n"
        f"  return static_cast<{result}>({function.body});\n}}\n"
    )


def _python_entry(function: Function) -> str:
    """The entry point that `acl` uses. Its waits run Python's signal handlers."""
    if function.is_variadic:
        return ""
    return (
        f"{function.returns} npumux_python_{function.name}({function.c_parameters}) {{\n"
        f"  begin_python_call();\n  return npumux_{function.name}({_names(function)});\n}}\n\n"
    )


def entry(function: Function, body: str) -> str:
    name, returns = function.name, function.returns
    if returns in _STATUSES:
        guard = f'guarded<{returns}>("{name}", {_STATUSES[returns]}, '
    elif returns == "void":
        guard = f'(void)guarded("{name}", Codes::acl, '
    else:
        guard = f'value_or<{returns}>("{name}", {_on_failure(function)}, '
    checks = "".join(
        f'    require({each.name}, "{each.name}");\n'
        for each in function.parameters
        if _is_required(each)
    )
    return (
        f"{returns} npumux_{name}({_inner(function)}) {{\n"
        f"  return {guard}[&] {{\n{checks}    {body}\n  }});\n}}\n\n"
    )


def _on_failure(function: Function) -> str:
    return function.on_failure or _ON_FAILURE.get(function.returns, "{}")


def _is_required(parameter: Parameter) -> bool:
    is_pointer = parameter.c_type.endswith("*") or parameter.c_type in POINTER_TYPES
    return is_pointer and not parameter.is_array and parameter.mark not in ("nullable", "optional")


def _body(function: Function) -> str:
    if function.home is not Home.DAEMON:
        return f"return api::{_spelling(function)}({_names(function)});"
    counts = [each for each in function.parameters if each.mark == "count"]
    lengths = {array: count.name for count in counts for array in function.counted_by(count)}
    inputs = [each for each in function.parameters if not each.is_result and each.mark != "count"]
    arguments = [f"Function::{function.name}", *(_sent(each, lengths.get(each)) for each in inputs)]
    outputs = [each.name for each in function.parameters if each.is_result]
    return f"tenant()->call({', '.join(arguments)}).store({', '.join(outputs)});"


def _sent(parameter: Parameter, length: str | None) -> str:
    _, c_type, name, _ = parameter
    if length is not None:
        return f'Values::each(copy_array({name}, {length}, "{name}"))'
    if c_type.endswith("char*"):
        return f"Bytes{{{name}}}"
    if c_type.endswith("*") and c_type.removesuffix("*") in _RECORDS:
        return f"*{name}"
    return name


def exports(functions: list[Function]) -> str:
    jumps = "".join(map(_export, functions))
    return f'extern "C" {{\naclError npumux_refuse(const char* function);\n{jumps}}}\n'


def _export(function: Function) -> str:
    name, returns = function.name, function.returns
    head = f"{returns} {name}({function.c_parameters})"
    if function.home is Home.NOWHERE:
        refusal = f'npumux_refuse("{name}");'
        if returns in ("aclError", "aclnnStatus"):
            return f"{head} {{ return {refusal} }}\n"
        value = "" if returns == "void" else _on_failure(function)
        return f"{head} {{ {refusal} return {value}; }}\n"
    call = f"npumux_{name}({_names(function)});"
    body = f"return {call}"
    if function.is_variadic:
        body = f"va_list rest; va_start(rest, {function.parameters[-1].name}); {call} va_end(rest);"
    return f"{returns} npumux_{name}({_inner(function)});\n{head} {{ {body} }}\n"


def _inner(function: Function) -> str:
    return function.c_parameters.replace("...", "va_list rest")


def _names(function: Function) -> str:
    return ", ".join([each.name for each in function.parameters] + ["rest"] * function.is_variadic)
