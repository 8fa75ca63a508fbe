"""A chain of matrix products on the device, written as any pyACL program would be."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

import acl

Matrix = NDArray[np.float32]
T = TypeVar("T")

_FLOAT, _ND, _HOST_TO_DEVICE, _DEVICE_TO_HOST = 0, 2, 1, 2


def check(status: int) -> None:
    if status != 0:
        raise RuntimeError(acl.get_recent_err_msg())


def value(result: tuple[T, int]) -> T:
    check(result[1])
    return result[0]


class Chain:
    """Computes `start @ factor @ factor @ ...`, so a product lost or repeated shows in the end."""

    def __init__(self, size: int) -> None:
        check(acl.init())
        check(acl.rt.set_device(0))
        self.stream = value(acl.rt.create_stream())
        random = np.random.default_rng(size)
        self._start = random.standard_normal((size, size), np.float32)
        # A permutation with a little noise keeps the values near 1 however long the chain.
        self._factor = np.eye(size, dtype=np.float32)[random.permutation(size)]
        self._factor += random.standard_normal((size, size), np.float32) * np.float32(
            0.05 / size**0.5
        )
        self._probe = random.standard_normal(size, np.float32)
        self._desc = acl.create_tensor_desc(_FLOAT, [size, size], _ND)
        self._first, self._weights, *self._turns = (
            self._upload(each) for each in (self._start, self._factor, self._start, self._start)
        )
        self._latest = self._first
        self._length = 0

    def extend(self) -> None:
        target, desc = self._turns[self._length % 2], self._desc
        operands = [self._latest, self._weights]
        check(acl.op.execute_v2("MatMul", [desc, desc], operands, [desc], [target], 0, self.stream))
        self._latest = target
        self._length += 1

    def verify_and_restart(self) -> None:
        """Compare with NumPy through a random vector, which tests every element cheaply."""
        result = np.empty_like(self._start)
        source = acl.get_data_buffer_addr(self._latest)
        size = result.nbytes
        check(acl.rt.memcpy(acl.util.numpy_to_ptr(result), size, source, size, _DEVICE_TO_HOST))
        expected: Any = self._probe
        for _ in range(self._length):
            expected = self._factor @ expected
        expected = self._start @ expected
        if not np.abs(result @ self._probe - expected).max() <= 1e-3 * np.abs(expected).max():
            raise RuntimeError(f"a chain of {self._length} products differs from NumPy's")
        self._latest, self._length = self._first, 0

    def _upload(self, matrix: Matrix) -> int:
        size = matrix.nbytes
        address = value(acl.rt.malloc(size, 0))
        check(acl.rt.memcpy(address, size, acl.util.numpy_to_ptr(matrix), size, _HOST_TO_DEVICE))
        return acl.create_data_buffer(address, size)
