"""Exceptions in place of codes."""

from typing import TypeVar

import acl

from .._protocol.codes import Code

T = TypeVar("T")


class Error(RuntimeError):
    """A call failed, or work that was queued earlier did. `code` is the vendor's."""

    def __init__(self, message: str, code: int = Code.INVALID_PARAM) -> None:
        super().__init__(message)
        self.code = int(code)


class ArgumentError(Error, ValueError):
    """The call was wrong or is not supported, and nothing was queued."""


class GraphError(ArgumentError):
    """A graph is wrong. The message names it, and the node and tensor at fault."""


class OutOfMemoryError(Error):
    """The device or the tenant's quota has no room."""


_KINDS: dict[int, type[Error]] = {
    Code.INVALID_PARAM: ArgumentError,
    Code.OP_NOT_FOUND: ArgumentError,
    Code.RT_PARAM_INVALID: ArgumentError,
    Code.RT_INVALID_DEVICEID: ArgumentError,
    Code.RT_FEATURE_NOT_SUPPORT: ArgumentError,
    Code.GE_PARAM_INVALID: ArgumentError,
    Code.GE_EXEC_MODEL_PATH_INVALID: ArgumentError,
    Code.GE_EXEC_MODEL_DATA_SIZE_INVALID: ArgumentError,
    Code.GE_DYNAMIC_BATCH_SIZE_INVALID: ArgumentError,
    Code.RT_MEMORY_ALLOCATION: OutOfMemoryError,
}


def check(status: int) -> None:
    if status:
        message = (acl.get_recent_err_msg() or "").partition(f": {status}: ")[2]
        raise _KINDS.get(status, Error)(message, status)


def value(result: tuple[T, int]) -> T:
    check(result[1])
    return result[0]
