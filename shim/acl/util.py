"""pyACL's helpers for pointers and threads. NumPy is imported only by those that need it."""

from __future__ import annotations

import ctypes as _ctypes
import math as _math
import threading as _threading
import warnings as _warnings
from collections.abc import Callable as _Callable
from collections.abc import Sequence as _Sequence
from typing import Any as _Any

from . import _strictness
from ._limits import DEVICE_ADDRESS_BASE as _DEVICE_ADDRESS_BASE

_NUMPY_TYPE_CODES = "?bBhHiIlLqQfdgFDG"
"""By NumPy's type number. That of float16 is 23."""

_STOP_SECONDS = 1.0
_INVALID_PARAM = 100000

_threads: dict[int, _threading.Thread] = {}
_latest = _threading.local()


def bytes_to_ptr(data: bytes) -> int:
    """The object's own storage, not a copy: programs copy device data into it.

    Each thread's latest object is kept alive, since the vendor's ACLLite drops it before using it.
    """
    if not isinstance(data, bytes):
        raise TypeError(f"bytes_to_ptr takes bytes, not {type(data).__name__}")
    _latest.data = data
    return _ctypes.cast(_ctypes.c_char_p(data), _ctypes.c_void_p).value or 0


def ptr_to_bytes(ptr: int, size: int) -> bytes:
    return bytes(_host_memory(ptr, size))


def numpy_to_ptr(array: _Any) -> int:
    if not array.flags.c_contiguous:
        _warnings.warn("the array is not contiguous (use numpy_contiguous_to_ptr)", stacklevel=2)
    return int(array.ctypes.data)


def numpy_contiguous_to_ptr(array: _Any) -> tuple[int, _Any]:
    """Keep the array that comes back for as long as the pointer is in use."""
    contiguous = array if array.flags.c_contiguous else array.copy()
    return numpy_to_ptr(contiguous), contiguous


def ptr_to_numpy(ptr: int, shape: _Sequence[int], npy_type: int) -> _Any:
    """A view of host memory. `npy_type` is NumPy's type number, not an `aclDataType`."""
    import numpy

    codes = {**dict(enumerate(_NUMPY_TYPE_CODES)), 23: "e"}
    if npy_type not in codes:
        raise ValueError(f"{npy_type} is not the number of a numeric NumPy type")
    dtype = numpy.dtype(codes[npy_type])
    memory = _host_memory(ptr, _math.prod(shape) * dtype.itemsize)
    return numpy.frombuffer(memory, dtype).reshape(shape)


def start_thread(function: _Callable[[_Any], object], arguments: _Any) -> tuple[int, int]:
    """Run `function(arguments)` in a thread. Returns its pthread id, and a status."""
    thread = _threading.Thread(target=function, args=(arguments,), daemon=True)
    thread.start()
    assert thread.ident is not None
    _threads[thread.ident] = thread
    return thread.ident, 0


def stop_thread(thread_id: int) -> int:
    """Wait briefly for the thread to return, then end it at its next line of Python."""
    thread = _threads.pop(thread_id, None)
    if thread is None:
        return _INVALID_PARAM
    thread.join(_STOP_SECONDS)
    if thread.is_alive():
        interrupt = _ctypes.pythonapi.PyThreadState_SetAsyncExc
        interrupt(_ctypes.c_ulong(thread_id), _ctypes.py_object(SystemExit))
        thread.join(_STOP_SECONDS)
    return 0


def _host_memory(ptr: int, size: int) -> _Any:
    if size and not 0 < ptr < _DEVICE_ADDRESS_BASE:
        raise ValueError(f"{ptr:#x} is not host memory (copy from the device with acl.rt.memcpy)")
    return (_ctypes.c_char * size).from_address(ptr)


if _strictness.IS_WANTED:
    _strictness.guard(
        globals(),
        {
            "bytes_to_ptr": ".",
            "numpy_contiguous_to_ptr": ".",
            "numpy_to_ptr": ".",
            "ptr_to_bytes": "kk",
            "ptr_to_numpy": "kT.",
            "start_thread": "..",
            "stop_thread": ".",
        },
    )
