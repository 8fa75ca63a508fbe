"""Loads the native shim, and converts arguments for it. Only the standard library is used."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Sequence
from typing import Any

_TOOLKIT = os.path.join(os.path.dirname(os.path.realpath(__file__)), "..", "..", "..")
_LIBRARY = ctypes.CDLL(os.path.normpath(os.path.join(_TOOLKIT, "lib64", "libnpumux.so")))

TEXT_BYTES = 128
"""Room for any key or version that a call writes."""


def bind(name: str, result: Any, *parameters: Any) -> Any:
    """A function of the shim. It releases the GIL, so one thread's wait holds up no other."""
    return ctypes.CFUNCTYPE(result, *parameters)((name, _LIBRARY))


def unchecked(name: str) -> Any:
    """An ACL function that returns a status, and takes its arguments as ctypes passes them."""
    return getattr(_LIBRARY, f"npumux_python_{name}")


def encoded(text: str | None) -> bytes | None:
    if isinstance(text, str):
        return text.encode(errors="surrogateescape")
    return os.fsencode(text) if text else None


def decoded(text: bytes | None) -> str | None:
    return None if text is None else text.decode(errors="replace")


def padded(*lists: Sequence[Any]) -> tuple[int, list[list[Any]]]:
    """Make the lists equally long by adding nulls, which the shim then refuses."""
    count = max(map(len, lists))
    return count, [[*each, *[0] * (count - len(each))] for each in lists]


def texts(items: Sequence[str]) -> Any:
    return (ctypes.c_char_p * len(items))(*map(os.fsencode, items))
