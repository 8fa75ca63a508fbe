"""HCCL through ctypes, for forked tenants. The numbers are the vendor's, not our tables'."""

import ctypes
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np

import acl
from npumux_tools.toolkit import toolkit_folder

from .pyacl import Tensor, ok

TYPES = {
    np.dtype(name): code
    for code, name in enumerate(
        [
            *("int8", "int16", "int32", "float16", "float32", "int64"),
            *("uint64", "uint8", "uint16", "uint32", "float64", ml_dtypes.bfloat16),
        ]
    )
}
FP32 = 4
SUM, PROD, MAX, MIN = range(4)
E_PARA, E_PTR, E_MEMORY, E_NOT_SUPPORT, E_TIMEOUT, E_REMOTE = 1, 2, 3, 5, 9, 21

_LIBRARY = toolkit_folder() / "lib64" / "libhccl.so"


def hccl(name, *arguments):
    """Returns the function's result. Numbers, tensors, arrays and bytes go as 64-bit words."""

    def word(value):
        if isinstance(value, np.ndarray):
            value = value.ctypes.data
        value = getattr(value, "address", value)
        return ctypes.c_uint64(value) if isinstance(value, int) else value

    return getattr(ctypes.CDLL(_LIBRARY), f"Hccl{name}")(*map(word, arguments))


def result_of(name, *arguments):
    """For a function whose last parameter is its result."""
    result = np.zeros(1, np.uint64)
    ok(hccl(name, *arguments, result))
    return int(result[0])


def root_info():
    info = np.zeros(4108, np.uint8)
    ok(hccl("GetRootInfo", info))
    return info


def config(name=b"", timeout=-1):
    data = np.zeros(2240, np.uint8)
    hccl("CommConfigInit", data)
    data[32 : 32 + len(name)] = [*name]
    data[316:320].view(np.int32)[0] = timeout
    return data


def numbers(values):
    return np.array(values, np.uint64)


class Rank:
    def __init__(self, number, size, comm):
        self.number, self.size, self.comm = number, size, comm
        self.stream = ok(acl.rt.create_stream())

    @classmethod
    def join(cls, number, size, info):
        ok(acl.rt.set_device(number))
        return cls(number, size, result_of("CommInitRootInfo", size, info, number))

    def attempt(self, name, *arguments):
        return hccl(name, *arguments, self.comm, self.stream)

    def call(self, name, *arguments):
        ok(self.attempt(name, *arguments))

    def synchronize(self):
        return acl.rt.synchronize_stream(self.stream)

    def read(self, tensor):
        ok(self.synchronize())
        return tensor.read()

    def all_reduce(self, array, op=SUM):
        tensor = Tensor(array)
        self.call("AllReduce", tensor, tensor, array.size, TYPES[array.dtype], op)
        result = self.read(tensor)
        ok(acl.rt.free(tensor.address))
        return result


def in_processes(daemon, size, program, **settings):
    """Starts `program(rank)` in a tenant for each rank, and returns the tenants."""

    def main(pipe):
        ok(acl.rt.set_device(number := pipe.recv()))
        if number == 0:
            pipe.send(root_info())
        return program(Rank.join(number, size, pipe.recv()))

    tenants = [daemon.tenant(main, name=f"rank{each}", **settings) for each in range(size)]
    for number, tenant in enumerate(tenants):
        tenant.send(number)
    info = tenants[0].recv()
    for tenant in tenants:
        tenant.send(info)
    return tenants


def in_threads(size, program):
    """Runs `program(number)` in a thread for each rank, and returns the results."""
    with ThreadPoolExecutor(size) as pool:
        return [*pool.map(program, range(size))]
