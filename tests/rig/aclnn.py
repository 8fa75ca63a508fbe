"""aclnn through its C libraries, since pyACL has none."""

import ctypes
from ctypes import byref, c_int64, c_uint64, c_void_p

import numpy as np

from npumux_tools.toolkit import toolkit_folder

from .pyacl import DTYPES, Tensor, ok, sync

base = ctypes.CDLL(toolkit_folder() / "lib64" / "libnnopbase.so")
opapi = ctypes.CDLL(toolkit_folder() / "lib64" / "libopapi.so")
for _name in ("Tensor", "Scalar", "IntArray", "TensorList"):
    getattr(base, f"aclCreate{_name}").restype = c_void_p


class View(Tensor):
    """Uploads the array, and describes the part of it that `select` picks out."""

    def __init__(self, array, select=lambda whole: whole, format=2):
        super().__init__(array)
        part = select(array)
        dims, strides = (
            (c_int64 * part.ndim)(*each)
            for each in (part.shape, [stride // part.itemsize for stride in part.strides])
        )
        offset = (part.ctypes.data - array.ctypes.data) // part.itemsize
        rank, storage = c_uint64(part.ndim), (c_int64 * 1)(array.size)
        self._as_parameter_ = c_void_p(
            base.aclCreateTensor(
                *(dims, rank, DTYPES[part.dtype], strides, c_int64(offset), format),
                *(storage, c_uint64(1), c_void_p(self.address)),
            )
        )


def view(values, dtype="float32"):
    return View(np.array(values).astype(dtype))


def scalar(value, dtype="float32"):
    array = np.array(value).astype(dtype)
    return c_void_p(base.aclCreateScalar(c_void_p(array.ctypes.data), DTYPES[array.dtype]))


def prepare(name, *arguments):
    size, executor = c_uint64(), c_void_p()
    status = opapi[f"aclnn{name}GetWorkspaceSize"](*arguments, byref(size), byref(executor))
    return executor, status


def execute(name, executor, stream=0):
    return opapi[f"aclnn{name}"](None, c_uint64(0), executor, c_void_p(stream))


def run(name, *arguments):
    ok(execute(name, ok(prepare(name, *arguments))))
    sync()


def ints(values):
    return c_void_p(base.aclCreateIntArray((c_int64 * len(values))(*values), c_uint64(len(values))))


def tensors(views):
    handles = (c_void_p * len(views))(*(each._as_parameter_ for each in views))
    return c_void_p(base.aclCreateTensorList(handles, c_uint64(len(views))))
