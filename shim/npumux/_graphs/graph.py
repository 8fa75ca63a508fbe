"""Graphs: operations joined by the names of their tensors."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Self, TypeVar

from .._native.errors import ArgumentError, GraphError
from .._operators.kernels import operator_kernel
from .._operators.operation import Operation
from .._operators.operator import Operator
from .._operators.trace import Call, Trace, Value, Values
from .._protocol.fusion import ANYWHERE
from .._protocol.limits import GRAPH_DEPTH, GRAPH_NODES, GRAPH_TENSORS
from .._tensors.specs import Shape, ShapeLike, Spec, checked_spec
from .composite import Composite
from .scope import syncs_all

N = TypeVar("N")
Reshape = Callable[[Shape], ShapeLike]
Infer = Callable[..., Sequence[Spec]]


class Read(NamedTuple):
    name: str
    tensor: str
    """The one underneath, if the name is a view's."""
    reshape: Reshape | None = None


class Node(NamedTuple):
    operation: Operation
    inputs: tuple[Read | None, ...]
    outputs: tuple[str, ...]


class Definition(NamedTuple):
    name: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    nodes: tuple[Node, ...]
    infer: Infer | None


class GraphBuilder:
    """`infer` takes the inputs' `Spec`s and gives the outputs', and so may reshape them."""

    def __init__(
        self, name: str, inputs: Iterable[str], outputs: Iterable[str], infer: Infer | None = None
    ) -> None:
        self._name = name
        self._inputs, self._outputs = self._names(inputs), self._names(outputs)
        self._infer = infer
        self._nodes: list[Node] = []
        self._views: dict[str, Read] = {}
        self._written: set[str] = set()
        for role, names in (("input", self._inputs), ("output", self._outputs)):
            if len(names) > GRAPH_TENSORS:
                raise self._error(f"it has {len(names)} {role}s, and the most is {GRAPH_TENSORS}")
        for tensor, uses in Counter(self._inputs + self._outputs).items():
            if uses > 1:
                raise self._error(f"{tensor!r} is named twice among its inputs and outputs")

    def add(
        self, operation: Operation | str, inputs: Iterable[str | None], outputs: Iterable[str]
    ) -> Self:
        """A new name among the outputs is an internal tensor. Last outputs may go unnamed."""
        operation = Operator(operation) if isinstance(operation, str) else operation
        names, results = self._names(inputs), self._names(outputs)
        if not isinstance(operation, Operation):
            raise self._error(
                f"node {len(self._nodes)}, which writes {[*results]}, has no operation"
            )
        where = f"node {len(self._nodes)} ({operation.name})"
        if len(self._nodes) == GRAPH_NODES:
            raise self._error(f"{where} is one too many: the most is {GRAPH_NODES}")
        if operation._depth == GRAPH_DEPTH:
            raise self._error(f"{where} nests graphs more than {GRAPH_DEPTH} deep")
        reads = tuple(None if each is None else self._resolve(each) for each in names)
        for read in filter(None, reads):
            if read.tensor not in self._written and read.tensor not in self._inputs:
                raise self._error(f"{where} reads {read.tensor!r} before any node writes it")
        writes = tuple(self._resolve(each).tensor for each in results)
        for tensor, uses in Counter(writes).items():
            if uses > 1:
                raise self._error(f"{where} writes {tensor!r} twice")
        if len(self._written.union(writes).difference(self._inputs, self._outputs)) > GRAPH_TENSORS:
            raise self._error(f"{where} writes {[*writes]}, past {GRAPH_TENSORS} internal tensors")
        self._written.update(writes)
        self._nodes.append(Node(operation, reads, writes))
        return self

    def reshape(self, source: str, function: Reshape, view: str) -> Self:
        """Name a view, perhaps as its source is named. It gets the underlying tensor's shape."""
        self._views[view] = Read(view, self._resolve(source).tensor, function)
        return self

    def build(self) -> Graph:
        for tensor in self._outputs:
            if tensor not in self._written:
                raise self._error(f"no node writes its output {tensor!r}")
        if not self._nodes:
            raise self._error("it has no nodes")
        return Graph(
            Definition(self._name, self._inputs, self._outputs, (*self._nodes,), self._infer)
        )

    def _resolve(self, name: str) -> Read:
        return self._views.get(name) or Read(name, name)

    def _names(self, names: Iterable[N]) -> tuple[N, ...]:
        if isinstance(names, str):
            raise self._error(f"give a list of names, such as [{names!r}]")
        return tuple(names)

    def _error(self, message: str) -> GraphError:
        return GraphError(f"graph {self._name!r}: {message}")


class Graph(Composite):
    """It is compiled for each set of input shapes, and launches its nodes one by one."""

    def __init__(
        self, definition: Definition, is_fused: bool = False, syncs_all: bool = False
    ) -> None:
        super().__init__(definition.name, is_fused, syncs_all)
        self._definition = definition
        self._depth = 1 + max(node.operation._depth for node in definition.nodes)
        needed = {
            read.tensor
            for node in definition.nodes
            for place, read in enumerate(node.inputs)
            if read and place in node.operation._host_inputs
        }
        self._host_inputs = frozenset(
            place for place, name in enumerate(definition.inputs) if name in needed
        )

    def __repr__(self) -> str:
        name, inputs, outputs, *_ = self._definition
        return f"<npumux.Graph {name!r}: {[*inputs]} -> {[*outputs]}>"

    def fuse(self, options: str = "") -> Graph:
        """The same graph as a super kernel: one launch."""
        return Graph(self._definition, True, syncs_all(options))

    def _lower(self, trace: Trace, inputs: Values) -> list[Value]:
        _, input_names, output_names, nodes, infer = self._definition
        if len(inputs) != len(input_names):
            raise self._error(f"it takes {[*input_names]}, and was given {len(inputs)} inputs")
        given = dict(zip(input_names, inputs, strict=True))
        values = dict(given)
        for number, node in enumerate(nodes):
            try:
                arguments = [read and _read(read, values[read.tensor]) for read in node.inputs]
                results = node.operation._lower(trace, arguments)
                if len(results) < len(node.outputs):
                    raise ArgumentError(f"it has {len(results)} outputs, not {len(node.outputs)}")
                for name, result in zip(node.outputs, results, strict=False):
                    values[name] = (
                        _store(trace, name, result, given[name]) if name in given else result
                    )
            except ArgumentError as error:
                names = ", ".join(repr(read and read.name) for read in node.inputs)
                where = f"node {number} ({node.operation.name} of {names})"
                raise self._error(f"{where}: {error}", error.code) from error.__cause__
        outputs = [each for name in output_names if (each := values[name])]
        if infer is None:
            return outputs
        specs = [checked_spec(*each) for each in infer(*(each and each.spec for each in inputs))]
        if len(specs) != len(outputs):
            raise self._error(f"its inference gives {len(specs)} outputs, not {len(outputs)}")
        for name, spec, output in zip(output_names, specs, outputs, strict=True):
            if (spec.dtype, spec.nbytes) != (output.spec.dtype, output.spec.nbytes):
                raise self._error(f"{name!r} is {output.spec}, but its inference gives {spec}")
        return [output._replace(spec=spec) for output, spec in zip(outputs, specs, strict=True)]

    def _error(self, message: str, *code: int) -> GraphError:
        return GraphError(f"graph {self.name!r}: {message}", *code)


def _read(read: Read, value: Value | None) -> Value | None:
    if read.reshape is None or value is None:
        return value
    try:
        return value.reshape(read.reshape(value.spec.shape))
    except Exception as error:
        cause = error if isinstance(error, ArgumentError) else repr(error)
        raise ArgumentError(f"view {read.name!r} of {read.tensor!r}: {cause}") from error


def _store(trace: Trace, name: str, result: Value, target: Value | None) -> Value:
    """A node that writes an input of the graph changes the caller's tensor."""
    if target is None or (result.spec.dtype, result.spec.nbytes) != (
        target.spec.dtype,
        target.spec.nbytes,
    ):
        raise ArgumentError(f"its {result.spec} result does not fit the input {name!r}")
    kernel = operator_kernel("Identity", "[]", (result.spec,), None)
    trace.add(Call(kernel, [result], [target], ANYWHERE))
    return target._replace(elements=None)
