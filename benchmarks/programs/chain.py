"""A chain of matrix products, in NumPy or as any pyACL program would write it."""

from abc import ABC, abstractmethod
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

import acl

from .device import FLOAT, ND, TO_DEVICE, TO_HOST, check, value

Matrix = NDArray[np.float32]


class Chain(ABC):
    """Computes `start @ factor @ factor @ ...`, so a product lost or repeated shows in the end."""

    def __init__(self, size: int) -> None:
        random = np.random.default_rng(size)
        self._start = random.standard_normal((size, size), np.float32)
        # A permutation with a little noise keeps the values near 1 however long the chain.
        noise = random.standard_normal((size, size), np.float32) * np.float32(0.01 / size**0.5)
        self._factor = np.eye(size, dtype=np.float32)[random.permutation(size)] + noise
        self._probe = random.standard_normal(size, np.float32)
        self._first, self._weights, *self._turns = map(
            self._place, (self._start, self._factor, self._start, self._start)
        )
        self._latest, self._length = self._first, 0

    def extend(self, count: int = 1) -> None:
        for _ in range(count):
            target = self._turns[self._length % 2]
            self._multiply(self._latest, self._weights, target)
            self._latest = target
            self._length += 1

    def finish(self, count: int = 0) -> None:
        self.extend(count)
        self._wait()

    def verify_and_restart(self) -> None:
        """Compare with NumPy through a random vector, which tests every element cheaply."""
        expected: Any = self._probe
        for _ in range(self._length):
            expected = self._factor @ expected
        expected = self._start @ expected
        error = np.abs(self._read(self._latest) @ self._probe - expected).max()
        if not error <= 1e-3 * np.abs(expected).max():
            raise RuntimeError(f"a chain of {self._length} products differs from NumPy's")
        self._latest, self._length = self._first, 0

    @abstractmethod
    def _place(self, matrix: Matrix) -> Any: ...

    @abstractmethod
    def _multiply(self, left: Any, right: Any, target: Any) -> None: ...

    @abstractmethod
    def _wait(self) -> None: ...

    @abstractmethod
    def _read(self, placed: Any) -> Matrix: ...


class HostChain(Chain):
    def _place(self, matrix: Matrix) -> Matrix:
        return matrix.copy()

    def _multiply(self, left: Matrix, right: Matrix, target: Matrix) -> None:
        np.matmul(left, right, target)

    def _wait(self) -> None:
        pass

    def _read(self, placed: Matrix) -> Matrix:
        return placed


class DeviceChain(Chain):
    """On the default stream."""

    def __init__(self, size: int) -> None:
        check(acl.rt.set_device(0))
        self._desc = acl.create_tensor_desc(FLOAT, [size, size], ND)
        super().__init__(size)

    def _place(self, matrix: Matrix) -> int:
        size = matrix.nbytes
        address = value(acl.rt.malloc(size, 0))
        check(acl.rt.memcpy(address, size, matrix.ctypes.data, size, TO_DEVICE))
        return acl.create_data_buffer(address, size)

    def _multiply(self, left: int, right: int, target: int) -> None:
        desc = self._desc
        check(acl.op.execute_v2("MatMul", [desc, desc], [left, right], [desc], [target], 0, 0))

    def _wait(self) -> None:
        check(acl.rt.synchronize_stream(0))

    def _read(self, placed: int) -> Matrix:
        result, source = np.empty_like(self._start), acl.get_data_buffer_addr(placed)
        check(acl.rt.memcpy(result.ctypes.data, result.nbytes, source, result.nbytes, TO_HOST))
        return result


@cache
def warm_chain(size: int, is_on_host: bool = False) -> Chain:
    chain = (HostChain if is_on_host else DeviceChain)(size)
    chain.finish(1)
    chain.verify_and_restart()
    return chain
