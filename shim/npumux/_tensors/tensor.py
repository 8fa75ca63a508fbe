"""Tensors, and their way to and from the host."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from numbers import Number
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

import acl

from .._native.errors import ArgumentError, check
from .._storage.storage import Storage, kernel_storage
from .host import HostData, numpy_dtype
from .specs import DTypeLike, Shape, ShapeLike, Spec, checked_spec, reshaped

_TO_DEVICE, _TO_HOST = 1, 2


class Tensor:
    """Contiguous elements on a device. `tensor`, `empty`, `zeros` and operations make them.

    Arithmetic promotes and broadcasts as in PyTorch.
    """

    __slots__ = ("_storage", "spec")
    __array_ufunc__ = None  # So that `array + tensor` is computed here too.
    _operator: ClassVar[Callable[..., Any]]
    """Makes the operators of arithmetic. The layer above, which defines them, sets this."""

    def __init__(self, spec: Spec, storage: Storage) -> None:
        self.spec = spec
        self._storage = storage

    def __repr__(self) -> str:
        return f"<npumux.Tensor {self.spec} on device {self.device}>"

    @property
    def shape(self) -> Shape:
        return self.spec.shape

    @property
    def dtype(self) -> str:
        return self.spec.dtype

    @property
    def device(self) -> int:
        return self._storage.context.device

    @property
    def address(self) -> int:
        """The device address, for `acl`. It is valid for as long as this tensor lives."""
        return self._storage.address

    def reshape(self, shape: ShapeLike) -> Tensor:
        """A view of the same memory."""
        return Tensor(reshaped(self.spec, shape), self._storage)

    def astype(self, dtype: DTypeLike) -> Tensor:
        return _apply("Cast", self, dst_type=dtype)

    def assign(self, data: Any) -> None:
        """Copy host data of this shape in, once queued work has finished with the tensor."""
        host = HostData(data, self.dtype)
        if host.spec != self.spec:
            raise ArgumentError(f"{host.spec} does not fit a tensor of {self.spec}")
        self._storage.await_uses()
        self._copy(self.address, host.address, _TO_DEVICE)

    def numpy(self) -> NDArray[Any]:
        """A copy, made once the stream that last wrote the tensor is done."""
        array = np.empty(self.shape, numpy_dtype(self.dtype))
        self._storage.await_writes()
        self._copy(array.ctypes.data, self.address, _TO_HOST)
        return array

    def torch(self) -> Any:
        """The same as a PyTorch tensor on the CPU."""
        torch = import_module("torch")
        result = torch.empty(self.shape, dtype=getattr(torch, self.dtype), device="cpu")
        self._storage.await_writes()
        self._copy(result.data_ptr(), self.address, _TO_HOST)
        return result

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ArgumentError("a tensor reaches the host only as a copy")
        return np.asarray(self.numpy(), dtype)

    def __bool__(self) -> bool:
        return bool(self.numpy())

    def __neg__(self) -> Tensor:
        return _apply("aclnnNeg", self)

    def __add__(self, other: Any) -> Tensor:
        return _arithmetic("aclnnAdd", self, other)

    def __sub__(self, other: Any) -> Tensor:
        return _arithmetic("aclnnSub", self, other)

    def __mul__(self, other: Any) -> Tensor:
        return _arithmetic("aclnnMul", self, other)

    def __truediv__(self, other: Any) -> Tensor:
        return _arithmetic("aclnnDiv", self, other)

    def __matmul__(self, other: Any) -> Tensor:
        return _apply("aclnnMatmul", self, other)

    __radd__, __rmul__ = __add__, __mul__

    def __rsub__(self, other: Any) -> Tensor:
        return _arithmetic("aclnnSub", other, self)

    def __rtruediv__(self, other: Any) -> Tensor:
        return _arithmetic("aclnnDiv", other, self)

    def __rmatmul__(self, other: Any) -> Tensor:
        return _apply("aclnnMatmul", other, self)

    def _copy(self, target: int, source: int, kind: int) -> None:
        size = self.spec.nbytes
        check(self._storage.context.call(acl.rt.memcpy, target, size, source, size, kind))


def tensor(data: Any, dtype: DTypeLike = None) -> Tensor:
    """A copy, on this thread's device, of an array, a PyTorch CPU tensor or nested lists."""
    return upload(HostData(data, dtype))


def empty(shape: ShapeLike, dtype: DTypeLike = "float32") -> Tensor:
    spec = checked_spec(shape, dtype)
    return Tensor(spec, Storage(spec.nbytes))


def zeros(shape: ShapeLike, dtype: DTypeLike = "float32") -> Tensor:
    result = empty(shape, dtype)
    size = result.spec.nbytes
    check(result._storage.context.call(acl.rt.memset, result.address, size, 0, size))
    return result


def upload(host: HostData) -> Tensor:
    result = Tensor(host.spec, Storage(host.spec.nbytes))
    result._copy(result.address, host.address, _TO_DEVICE)
    return result


def for_kernel(spec: Spec) -> Tensor:
    return Tensor(spec, kernel_storage(spec.nbytes))


def _arithmetic(name: str, left: Any, right: Any) -> Tensor:
    if isinstance(right, Number):
        return _apply(f"{name}s", left, other=right)
    if isinstance(left, Number):
        # A scalar counts only for its kind, so it takes the dtype that the result will have.
        left = tensor(left, Tensor._operator(f"{name}s", other=left).infer(right)[0].dtype)
    return _apply(name, left, right)


def _apply(name: str, *inputs: Any, **attributes: Any) -> Tensor:
    result: Tensor = Tensor._operator(name, **attributes)(*inputs)
    return result
