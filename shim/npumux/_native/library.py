"""The native shim's entry points for this package."""

import weakref
from array import array
from collections.abc import Callable, Iterable
from ctypes import c_char_p, c_int, c_int64, c_size_t, c_uint32, c_void_p

from acl._native import bind

compile_kernel = bind(
    "npumux_compile", c_int, c_int64, c_char_p, c_char_p, c_size_t, *[c_void_p] * 4
)
release_kernel = bind("npumux_release", None, c_size_t)
launch = bind("npumux_launch", c_int, c_size_t, c_char_p, c_size_t, c_size_t)
malloc_in_order = bind("npumux_malloc_in_order", c_int, c_size_t, c_size_t, c_void_p)
execute_model = bind("npumux_execute_model", c_int, c_uint32, c_size_t, c_size_t, c_size_t)
order = bind("npumux_order", c_int, c_char_p, c_char_p, c_int64, c_void_p, c_size_t)
exchange_context = bind("npumux_exchange_context", c_int64, c_int64)
context_of = bind("npumux_context_of", c_int64, c_size_t)
retire_model = bind("npumux_retire_model", None, c_uint32, c_char_p, c_size_t)
_discard = bind("npumux_discard", None, c_int64, c_char_p, c_size_t)


def words(numbers: Iterable[int]) -> bytes:
    return array("q", numbers).tobytes()


def discard(target: int, streams: Iterable[int] = ()) -> None:
    handles = words(streams)
    _discard(target, handles, len(handles) // 8)


def when_gone(owner: object, action: Callable[..., object], *arguments: object) -> None:
    """Run an action when `owner` is collected, but not at exit: the daemon cleans up then."""
    weakref.finalize(owner, action, *arguments).atexit = False
