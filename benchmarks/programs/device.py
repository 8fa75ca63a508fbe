"""What the pyACL programs have in common."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import acl

T = TypeVar("T")

FLOAT, ND, TO_DEVICE, TO_HOST = 0, 2, 1, 2


def check(status: int) -> None:
    if status != 0:
        raise RuntimeError(acl.get_recent_err_msg())


def value(result: tuple[T, int]) -> T:
    check(result[1])
    return result[0]


def tiny_operator() -> Callable[[], int]:
    """It launches an Add of 8 elements on the default stream."""
    check(acl.rt.set_device(0))
    descs = [acl.create_tensor_desc(FLOAT, [8], ND)]
    buffers = [acl.create_data_buffer(value(acl.rt.malloc(32, 0)), 32)]
    return partial(acl.op.execute_v2, "Add", descs * 2, buffers * 2, descs, buffers, 0, 0)
