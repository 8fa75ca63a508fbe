"""Data on the host, as NumPy, PyTorch or plain Python holds it."""

import sys
from importlib import import_module
from typing import Any

import numpy as np

from .._native.errors import ArgumentError
from .specs import DTypeLike, checked_spec, dtype_name


def is_torch(data: object) -> bool:
    """Whether it is a PyTorch tensor. This does not import PyTorch."""
    return isinstance(data, getattr(sys.modules.get("torch"), "Tensor", ()))


def is_on_npu(data: Any) -> bool:
    return is_torch(data) and data.device.type == "npu"


def numpy_dtype(name: str) -> np.dtype[Any]:
    if name == "bfloat16":
        import_module("ml_dtypes")  # It teaches NumPy the name.
    return np.dtype(name)


class HostData:
    """Elements in host memory, made contiguous and put in this machine's byte order."""

    def __init__(self, data: Any, dtype: DTypeLike = None) -> None:
        name = None if dtype is None else dtype_name(dtype)
        if is_torch(data):
            torch = sys.modules["torch"]
            if data.device.type != "cpu" or data.layout != torch.strided:
                raise ArgumentError(f"a {data.layout} tensor on {data.device} is not host data")
            self.spec = checked_spec(data.shape, name or data.dtype)
            data = data.detach().to(getattr(torch, self.spec.dtype))
            self._data = data.resolve_neg().contiguous()
            self.address: int = self._data.data_ptr()
        else:
            data = np.asarray(data, name and numpy_dtype(name))
            self.spec = checked_spec(data.shape, data.dtype)
            self._data = np.asarray(data, data.dtype.newbyteorder("="), order="C")
            self.address = self._data.ctypes.data

    def elements(self) -> tuple[Any, ...]:
        return tuple(self._data.reshape(-1).tolist())
