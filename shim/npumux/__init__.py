"""Tensors, streams, graphs and super kernels on npumux's devices."""

from ._control import evict, inject, resume, set_hints, set_policy, suspend
from ._graphs.graph import Graph, GraphBuilder
from ._graphs.scope import SuperKernel, super_kernel
from ._native.errors import ArgumentError, Error, GraphError, OutOfMemoryError
from ._operators.model import Model
from ._operators.operation import Compiled, Operation
from ._operators.operator import Operator, run
from ._storage.streams import Event, Stream, current_stream, device_count, set_device, synchronize
from ._tensors.specs import Spec
from ._tensors.tensor import Tensor, empty, tensor, zeros

__all__ = [
    "ArgumentError",
    "Compiled",
    "Error",
    "Event",
    "Graph",
    "GraphBuilder",
    "GraphError",
    "Model",
    "Operation",
    "Operator",
    "OutOfMemoryError",
    "Spec",
    "Stream",
    "SuperKernel",
    "Tensor",
    "current_stream",
    "device_count",
    "empty",
    "evict",
    "inject",
    "resume",
    "run",
    "set_device",
    "set_hints",
    "set_policy",
    "super_kernel",
    "suspend",
    "synchronize",
    "tensor",
    "zeros",
]
