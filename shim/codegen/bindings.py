"""The `acl` package: pyACL's functions over the native shim, through ctypes."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from npumux_protocol.c_api import layout as layout_module
from npumux_protocol.c_api.declarations import Function
from npumux_protocol.c_api.functions import FUNCTIONS
from npumux_protocol.c_api.layouts import layout
from npumux_protocol.limits import DEVICE_ADDRESS_BASE
from npumux_protocol.names import snake_case

from . import BANNER
from .entries import POINTER_TYPES

_SOURCE = Path(__file__).parent.parent / "acl"
_TARGET = "toolkit/python/site-packages/acl"


class _Type(NamedTuple):
    ctype: str
    packing: str
    annotation: str = "int"


_POINTER = _Type("c_size_t", "Q")
_ENUM = _Type("c_int", "i")
_TEXT = _Type("c_char_p", "s", "str")
_TYPES = {
    "const char*": _TEXT,
    "char*": _TEXT,
    "float": _Type("c_float", "f", "float"),
    "size_t": _POINTER,
    "uint64_t": _POINTER,
    "int64_t": _Type("c_int64", "q"),
    "uint32_t": _Type("c_uint32", "I"),
    "aclFloat16": _Type("c_uint16", "H"),
    "uint8_t": _Type("c_uint8", "B"),
    **dict.fromkeys(POINTER_TYPES, _POINTER),
}

_FORMATS_BY_HAND = {
    "app_log": ".s",
    "mdl.set_input_dynamic_dims": ".kkd",
    "media.dvpp_vpc_batch_crop_async": "kkLkLk",
    "media.dvpp_vpc_batch_crop_and_paste_async": "kkLkLLk",
    "media.dvpp_vpc_batch_crop_resize_async": "kkLkLkk",
    "media.dvpp_vpc_batch_crop_resize_paste_async": "kkLkLLkk",
    "op.set_attr_list_list_int": "ksl",
    "rt.launch_callback": "...k",
    "rt.malloc_host_with_cfg": "kd",
    "rt.malloc_with_cfg": "k.d",
    "rt.set_exception_info_callback": ".",
    "rt.set_stream_attribute": "k.d",
}
"""What pyACL accepts, where the C prototype does not tell. `acl._strictness` has the letters."""

_PREAMBLE = f'''"""{BANNER}"""

from __future__ import annotations

import ctypes as _c
from array import array as _array
from collections.abc import Sequence as _Sequence

from . import _by_hand, _callbacks, _media, _models, _native, _strictness
'''


def files() -> Iterator[tuple[str, str]]:
    for path in _SOURCE.glob("*.py"):
        yield f"{_TARGET}/{path.name}", path.read_text()
    yield f"{_TARGET}/_limits.py", f'"""{BANNER}"""\n\n{DEVICE_ADDRESS_BASE = }\n'

    yield f"{_TARGET}/_layout.py", Path(layout_module.__file__).read_text()
    yield f"{_TARGET}/_structs.py", _structs()

    by_hand = {
        name: module
        for module in ("_by_hand", "_callbacks", "_media", "_models")
        for name in re.findall(r"^def (\w+)", (_SOURCE / f"{module}.py").read_text(), re.MULTILINE)
    }
    modules = defaultdict(list)
    formats = defaultdict[str, dict[str, str]](dict)
    for function in FUNCTIONS:
        if function.python is not None:
            module, _, name = function.python.rpartition(".")
            formats[module][name] = _FORMATS_BY_HAND.get(function.python) or _format(function)
            if name in by_hand:
                modules[module].append(f"\n\n{name} = {by_hand[name]}.{name}\n")
            else:
                modules[module].append(_binding(name, function))
    for module, texts in modules.items():
        texts.append(
            "\n\nif _strictness.IS_WANTED:\n"
            f"    _strictness.guard(globals(), {formats[module]!r})\n"
        )
    modules["media"].append("\n__getattr__ = _media.refuse\n")
    top_level = modules.pop("")
    imports = "".join(f"from . import {name} as {name}\n" for name in (*modules, "util"))
    yield f"{_TARGET}/__init__.py", _PREAMBLE + imports + "".join(top_level)
    for module, texts in modules.items():
        yield f"{_TARGET}/{module}.py", _PREAMBLE + "".join(texts)


def _structs() -> str:
    """The layout of each struct that the hand-written modules name, as `_structs.aclSomething`."""
    source = "".join(path.read_text() for path in _SOURCE.glob("*.py"))
    names = sorted({*re.findall(r"\b_structs\.(acl\w+)", source)})
    layouts = "".join(f"{name} = {layout(name)!r}\n" for name in names)
    return f'"""{BANNER}"""\n\nfrom ._layout import Field, Layout\n\n{layouts}'


def _binding(name: str, function: Function) -> str:
    """A Python function that behaves as pyACL's does.

    It returns its outputs and then the status. If it has no parameters, it ignores any arguments.
    """
    signature, setup, arguments, ctypes, results = [], [], [], [], []
    for parameter in function.parameters:
        own = _snake_case(parameter.name)
        kind = _type(
            parameter.c_type.removesuffix("*") if parameter.is_result else parameter.c_type
        )
        if parameter.is_result and parameter.c_type == "char*":
            setup.append(f"{own} = _c.create_string_buffer(_native.TEXT_BYTES)")
            arguments.append(own)
            results.append((f"{own}.value.decode()", "str"))
        elif parameter.is_result:
            setup.append(f"{own} = _c.{kind.ctype}()")
            arguments.append(f"_c.byref({own})")
            results.append((f"{own}.value", kind.annotation))
        elif parameter.mark == "count":
            setup += _counting(
                own, [_snake_case(each.name) for each in function.counted_by(parameter)]
            )
            arguments.append(own)
        elif parameter.is_array:
            signature.append(f"{own}: _Sequence[{kind.annotation}]")
            array = f'_array("{kind.packing}", {own}).tobytes()'
            arguments.append(f"_native.texts({own})" if kind is _TEXT else array)
        else:
            signature.append(f"{own}: {kind.annotation}{' | None' if parameter.mark else ''}")
            arguments.append(f"_native.encoded({own})" if kind is _TEXT else own)
        is_address = parameter.is_result or parameter.mark == "nullable" or parameter.is_array
        ctypes.append("_c.c_void_p" if is_address else f"_c.{kind.ctype}")

    call = f"_{function.name}({', '.join(arguments)})"
    returns = _type(function.returns)
    if function.returns == "void":
        setup.append(call)
    elif returns is _TEXT:
        results.append((f"_native.decoded({call})", "str | None"))
    else:
        setup.append(f"ret: {returns.annotation} = {call}")
        results.append(("ret", returns.annotation))
    annotations = ", ".join(annotation for _, annotation in results) or "None"
    if results:
        setup.append(f"return {', '.join(value for value, _ in results)}")
    restype = "None" if function.returns == "void" else f"_c.{returns.ctype}"
    prototype = ", ".join([f'"npumux_python_{function.name}"', restype, *ctypes])
    return (
        f"\n\n_{function.name} = _native.bind({prototype})\n\n\n"
        f"def {name}({', '.join(signature) or '*_: object'}) -> "
        f"{f'tuple[{annotations}]' if len(results) > 1 else annotations}:\n"
        f'    """Calls `{function.name}`."""\n' + "".join(f"    {line}\n" for line in setup)
    )


def _format(function: Function) -> str:
    """A letter for each parameter, which says what the vendor's pyACL accepts for it."""
    letters = ""
    for parameter in function.parameters:
        kind = _type(parameter.c_type)
        if parameter.is_array:
            letters += "L" if kind.annotation == "int" else "l"
        elif not parameter.is_result and parameter.mark != "count":
            letters += {_POINTER: "k", _TEXT: "s"}.get(kind, ".")
    return letters


def _counting(count: str, lists: list[str]) -> list[str]:
    """Lines that find the length of some lists. They are inline to keep a launch quick."""
    lines = [f"{count} = len({lists[0]})"]
    if len(lists) > 1:
        names, differs = (
            ", ".join(lists),
            " or ".join(f"len({each}) != {count}" for each in lists[1:]),
        )
        lines += [f"if {differs}:", f"    {count}, ({names}) = _native.padded({names})"]
    return lines


def _type(c_type: str) -> _Type:
    default = _POINTER if "*" in c_type else _ENUM
    return _TYPES.get(c_type) or _TYPES.get(c_type.removeprefix("const "), default)


def _snake_case(name: str) -> str:
    own = snake_case(name)
    return "length" if own == "len" else own
