"""Tensors, streams, graphs and super kernels on npumux's devices."""

from ._control import evict, resume, set_hints, set_policy, suspend
from ._errors import ArgumentError, Error, GraphError, OutOfMemoryError
from ._graph import Graph, GraphBuilder
from ._model import Model
from ._operation import Compiled, Operation
from ._operator import Operator, run
from ._scope import SuperKernel, super_kernel
from ._specs import Spec
from ._streams import Event, Stream, current_stream, device_count, set_device, synchronize
from ._tensor import Tensor, empty, tensor, zeros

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
