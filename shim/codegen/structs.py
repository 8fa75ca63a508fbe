"""The protocol's messages and constants, for C++."""

import json
from collections.abc import Iterable, Iterator
from types import UnionType
from typing import Any, get_args, get_origin

from npumux_protocol import aipp, chip, hccl, images, limits, locations, messages, models, settings
from npumux_protocol.codes import HcclResult
from npumux_protocol.dtypes import ELEMENTS
from npumux_protocol.enums import DataType
from npumux_protocol.fingerprint import fingerprint

from . import BANNER

_VERSION_PARTS = ("CANN_MAJOR", "CANN_MINOR", "CANN_RELEASE")
_SIZES: dict[DataType, int] = {dtype: each.size for dtype, each in ELEMENTS.items()}
_OTHER_SIZES = {
    **dict.fromkeys((DataType.UINT1, DataType.INT4, DataType.HIFLOAT8, DataType.FLOAT8_E8M0), 1),
    DataType.COMPLEX32: 4,
}
"""What `aclDataTypeSize` says of the types in which npumux does not compute."""
_TYPES = {
    int: "int64_t",
    bool: "bool",
    float: "double",
    str: "std::string",
    bytes: "Bytes",
    messages.Values: "Values",
}


def files() -> Iterator[tuple[str, str]]:
    structs = "".join(map(_struct, (*messages.PARTS, *messages.MESSAGES)))
    notices = ", ".join(kind.__name__ for kind in get_args(messages.Notice))
    packages = {name.replace(a, b) for name in chip.PACKAGES for a, b in ("-_", "_-")}
    # It changes with every table, so it has a header of its own that only one file includes.
    yield "core/fingerprint.hpp", f'// {BANNER}\n#define NPUMUX_FINGERPRINT "{fingerprint()}"\n'
    yield (
        "core/protocol.hpp",
        (
            f"// {BANNER}\n#pragma once\n"
            "#include <optional>\n#include <variant>\n#include <vector>\n\n"
            f'#include "transport/wire.hpp"\n\nnamespace npumux {{\n\n{_constants()}'
            f"{_texts('SETTING_VARIABLES', settings.VARIABLES)}"
            f"{_texts('PACKAGES', sorted(packages))}"
            f"{_size_function('element_size', _SIZES)}"
            f"{_size_function('reported_size', _SIZES | _OTHER_SIZES)}"
            f"{_hccl_functions()}"
            f"{structs}using Notice = std::variant<{notices}>;\n\n}}\n"
        ),
    )


def _texts(name: str, texts: Iterable[str]) -> str:
    return f"constexpr const char* {name}[] = {{{', '.join(map(json.dumps, texts))}}};\n\n"


def _size_function(name: str, sizes: dict[DataType, int]) -> str:
    cases = "".join(f"    case {dtype.value}: return {size};\n" for dtype, size in sizes.items())
    return (
        f"constexpr size_t {name}(int64_t dtype) {{\n  switch (dtype) {{\n{cases}"
        "    default: return 0;\n  }\n}\n\n"
    )


def _hccl_functions() -> str:
    """The result for an ACL code, and the text for a result."""
    results = "".join(
        f"    case {code:d}: return {each:d};\n" for code, each in hccl.RESULTS.items()
    )
    texts = "".join(f'    case {each:d}: return "HCCL_{each.name}";\n' for each in HcclResult)
    return (
        f"constexpr int hccl_result(int code) {{\n  switch (code) {{\n{results}"
        f"    default: return code < {HcclResult.E_RESERVED:d} ? code : {HcclResult.E_RUNTIME:d};\n"
        "  }\n}\n\n"
        f"constexpr const char* hccl_error_text(int code) {{\n  switch (code) {{\n{texts}"
        '    default: return "unknown error";\n  }\n}\n\n'
    )


def _constants() -> str:
    values = {
        "HOST": messages.HOST,
        "CANN_VERSION": chip.CANN_VERSION,
        **dict(zip(_VERSION_PARTS, map(int, chip.CANN_VERSION.split(".")), strict=True)),
        **{
            name: value
            for name, value in (vars(limits) | vars(locations)).items()
            if name.isupper()
        },
        **{f"KERNEL_{kernel.name}": kernel.value for kernel in messages.Builtin},
        **{f"INTERFACE_{interface.name}": interface.value for interface in messages.Interface},
        **{f"FORM_{form.name}": form.value for form in messages.Form},
        **{f"MODEL_{step.name}": step.value for step in models.ModelStep},
        **{f"GEARS_{kind.name}": kind.value for kind in models.GearKind},
        "MODEL_WORK_BYTES": models.WORK_BYTES,
        "MODEL_HEADER_BYTES": models.HEADER_BYTES,
        **{f"IMAGE_{step.name}": step.value for step in images.ImageStep},
        "IMAGE_NOTES_BYTES": images.NOTES_BYTES,
        "AIPP_BYTES_AN_IMAGE": aipp.SETTINGS_BYTES_AN_IMAGE,
        "VARIES": models.VARIES,
    }
    return "".join(
        f"constexpr {'int64_t' if isinstance(value, int) else 'const char*'} "
        f"{name} = {json.dumps(value)};\n"
        for name, value in values.items()
    )


def _struct(kind: Any) -> str:
    lines = [f"struct {kind.__name__} {{"]
    if kind in messages.MESSAGES:
        lines.append(f"  static constexpr int KIND = {messages.MESSAGES.index(kind)};")
    lines.extend(
        f"  {_type(annotation)} {name}{{}};" for name, annotation in kind.__annotations__.items()
    )
    lines.append(f"  MSGPACK_DEFINE({', '.join(kind._fields)})\n}};\n\n")
    return "\n".join(lines)


def _type(annotation: Any) -> str:
    if annotation in _TYPES:
        return _TYPES[annotation]
    if isinstance(annotation, UnionType):
        return f"std::optional<{_type(get_args(annotation)[0])}>"
    if get_origin(annotation) is tuple:
        return f"std::vector<{_type(get_args(annotation)[0])}>"
    return str(annotation.__name__)
