"""Holds a checked or strict program's calls to what the vendor's pyACL accepts.

pyACL is a C extension that parses its arguments by position, with `PyArg_ParseTuple`. Ours takes
more, so each public function is wrapped when `acl` is imported. Other programs pay nothing.
"""

from __future__ import annotations

import ctypes
import functools
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from . import _native

_Flaw = tuple[str, str]
"""What is wrong with a call, and what to do about it."""

_IS_STRICT = os.environ.get("NPUMUX_STRICT") == "1"
IS_WANTED = _IS_STRICT or bool(_native.bind("npumux_is_checked", ctypes.c_int)())

_OWN_PACKAGES = ("acl", "npumux", "torch_atb")
"""These ship with this `acl`, and never meet the vendor's."""

_MISSING = frozenset(
    """
    get_version_num op.compile op.compile_and_execute op.compile_and_execute_v2
    rt.check_arch_compatibility rt.free_host_with_dev_sync rt.free_with_dev_sync
    rt.get_phy_dev_id_by_user_dev_id rt.get_user_dev_id_by_phy_dev_id rt.ipc_get_event_handle
    rt.ipc_open_event_handle rt.launch_host_func rt.memcpy_batch rt.memcpy_batch_async
    rt.memset_d32 rt.memset_d32_async rt.process_host_func rt.record_event_with_flag
    rt.set_op_execute_time_out_v2 rt.set_op_execute_time_out_with_ms rt.stream_get_flags
    rt.stream_get_priority rt.stream_wait_event_with_flag rt.stream_wait_event_with_timeout
    rt.subscribe_host_func rt.unsubscribe_host_func
    """.split()  # noqa: SIM905
)
"""The functions that pyACL lacks, beside the whole of `mdl_ri`."""

_TAKE_ARRAYS = ("op.set_attr_list_bool", "op.set_attr_list_int", "op.set_attr_list_float")
"""Their list may also be a NumPy array."""

_complain = _native.bind("npumux_complain", None, *[ctypes.c_char_p] * 4)


def guard(namespace: dict[str, Any], formats: Mapping[str, str]) -> None:
    """Wraps a module's functions. A format has a letter for each parameter, as in `_flaws_of`."""
    for name, letters in formats.items():
        path = f"{namespace['__name__']}.{name}".removeprefix("acl.")
        namespace[name] = _guarded(path, namespace[name], letters)


def _guarded(name: str, function: Callable[..., Any], letters: str) -> Callable[..., Any]:
    parameters = function.__code__.co_varnames[: function.__code__.co_argcount]

    def flaws(arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Iterator[_Flaw]:
        if name in _MISSING or name.startswith("mdl_ri."):
            yield "does not exist", "Call the C function through ctypes, or do without it"
        if keywords:
            yield "takes no keyword arguments", f"Pass {', '.join(keywords)} by position"
        for parameter, letter, value in zip(parameters, letters, arguments, strict=False):
            if not (name in _TAKE_ARRAYS and hasattr(value, "ndim") and letter in "Ll"):
                yield from _flaws_of(parameter, letter, value)

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        flaw = next(flaws(arguments, keywords), None)
        if flaw and not _is_own(sys._getframe(1).f_globals):
            message, advice = f"the vendor's acl.{name} {flaw[0]}", flaw[1]
            _complain(*map(_native.encoded, ("unsupported", f"acl.{name}", message, advice)))
            if _IS_STRICT:
                raise TypeError(f"{message}. {advice}")
        return function(*arguments, **keywords)

    return call


def _flaws_of(parameter: str, letter: str, value: Any) -> Iterator[_Flaw]:
    """Checks one argument. The letters are:

    `k`  a pointer, handle or size, which must be an `int` itself
    `s`  text
    `L`  a list of `int`s, and `l` any other list
    `T`  a tuple of `int`s
    `d`  a dictionary
    `.`  whatever ours takes. A narrower integer may be NumPy's
    """
    wanted = {"k": int, "s": str, "L": list, "l": list, "T": tuple, "d": dict}.get(letter, object)
    if not isinstance(value, wanted):
        if wanted is int and value is None:
            advice = "Pass 0 in place of None"
        elif wanted is dict or value is None:
            advice = f"Pass a {wanted.__name__}"
        else:
            advice = f"Convert it with {wanted.__name__}(...)"
        yield f"takes {wanted.__name__} for {parameter}, not {_type_name(value)}", advice
    elif letter in "LT":
        for item in value:  # type: ignore[attr-defined]
            if not isinstance(item, int):
                problem = f"takes items of type int in {parameter}, not {_type_name(item)}"
                yield problem, "Convert each item with int(...)"


def _type_name(value: object) -> str:
    kind = type(value)
    is_builtin = kind.__module__ == "builtins"
    return "None" if value is None else f"{kind.__module__}." * (not is_builtin) + kind.__name__


def _is_own(caller: Mapping[str, Any]) -> bool:
    return str(caller.get("__name__")).partition(".")[0] in _OWN_PACKAGES
