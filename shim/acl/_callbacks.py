"""The functions that take a Python callable. As in pyACL, it gets its list as one argument."""

from __future__ import annotations

from collections.abc import Callable
from ctypes import CFUNCTYPE, c_int, c_size_t, c_void_p, cast
from itertools import count
from typing import Any

from . import _by_hand, _native

_launch_callback = _native.bind(
    "npumux_python_aclrtLaunchCallback", c_int, c_void_p, c_size_t, c_int, c_void_p
)
_launch_host_func = _native.bind(
    "npumux_python_aclrtLaunchHostFunc", c_int, c_void_p, c_void_p, c_size_t
)
_set_exception_callback = _native.bind(
    "npumux_python_aclrtSetExceptionInfoCallback", c_int, c_void_p
)

_Function = Callable[[Any], object]
_Callback = CFUNCTYPE(None, c_size_t)

_tokens = count(1)
_queued: dict[int, tuple[_Function, Any]] = {}
_captured: dict[int, tuple[_Function, Any]] = {}
"""These may be replayed any number of times."""
_exception_handlers: list[_Function] = []


def _run(token: int) -> None:
    function, argument = _captured.get(token) or _queued.pop(token)
    function(argument)


def _handle_exception(info: int) -> None:
    for handler in _exception_handlers.copy():
        handler(info)


# One native function of each kind, which lives as long as the process.
_RUN = cast(_Callback(_run), c_void_p)
_HANDLE_EXCEPTION = cast(_Callback(_handle_exception), c_void_p)


def _launch(
    function: _Function | None, argument: Any, stream: int, launch: Callable[[Any, int], int]
) -> int:
    if not function:
        return launch(None, 0)
    if not callable(function):
        raise TypeError(f"a callback must be callable, and {type(function).__name__} is not")
    is_capturing, _, _ = _by_hand.capture_get_info(stream)
    table, token = _captured if is_capturing else _queued, next(_tokens)
    table[token] = function, argument
    if status := launch(_RUN, token):
        del table[token]
    return status


def launch_callback(fn: _Function | None, user_data: Any, block_type: int, stream: int) -> int:
    """Calls `aclrtLaunchCallback`."""
    return _launch(fn, user_data, stream, lambda *run: _launch_callback(*run, block_type, stream))


def launch_host_func(stream: int, fn: _Function | None, args: Any) -> int:
    """Calls `aclrtLaunchHostFunc`."""
    return _launch(fn, args, stream, lambda *run: _launch_host_func(stream, *run))


def set_exception_info_callback(callback: _Function | None = None) -> int:
    """Calls `aclrtSetExceptionInfoCallback`."""
    _exception_handlers[:] = [callback] if callback else []
    return int(_set_exception_callback(_HANDLE_EXCEPTION if callback else None))
