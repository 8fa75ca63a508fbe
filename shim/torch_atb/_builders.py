"""ATB's two ways to build a graph."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import npumux

from ._operation import Operation, from_graph

Reshape = Callable[[list[int]], Sequence[int]]


class GraphBuilder:
    def __init__(self, name: str) -> None:
        self._name = name
        self._counts = 0, 0
        self._builder: npumux.GraphBuilder | None = None

    def set_input_output(self, inputs: Sequence[str], outputs: Sequence[str]) -> Self:
        self._builder = npumux.GraphBuilder(self._name, inputs, outputs)
        self._counts = len(inputs), len(outputs)
        return self

    def add_operation(
        self, operation: Operation, inputs: Sequence[str], outputs: Sequence[str]
    ) -> Self:
        inner: Any = operation._operation if isinstance(operation, Operation) else None
        builder = self._begun()
        if inner and (len(inputs), len(outputs)) != (operation.input_num, operation.output_num):
            raise npumux.GraphError(
                f"graph {self._name!r}: node {len(builder._nodes)} ({operation.name}) has "
                f"{operation.input_num} inputs and {operation.output_num} outputs, "
                f"not {[*inputs]} and {[*outputs]}"
            )
        builder.add(inner, inputs, outputs)
        return self

    def reshape(self, source: str, function: Reshape, view: str) -> Self:
        self._begun().reshape(source, lambda shape: function(list(shape)), view)
        return self

    def build(self) -> Operation:
        return from_graph(self._begun().build(), *self._counts)

    def _begun(self) -> npumux.GraphBuilder:
        if self._builder is None:
            raise npumux.GraphError(f"graph {self._name!r}: call set_input_output first")
        return self._builder


class Node:
    """A device runs one command at a time, so a node's stream is kept and changes nothing."""

    def __init__(self, outputs: list[str]) -> None:
        self._outputs = outputs
        self._stream_id = 0

    def get_output(self, index: int) -> str:
        if not 0 <= index < len(self._outputs):
            raise npumux.GraphError(f"the node has {len(self._outputs)} outputs, and no {index}")
        return self._outputs[index]

    def set_stream_id(self, stream_id: int) -> None:
        self._stream_id = stream_id

    def get_stream_id(self) -> int:
        return self._stream_id


class Builder:
    """Its inputs and outputs are known only at the end, so until then it takes notes."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._inputs: list[str] = []
        self._outputs: list[str] = []
        self._nodes: list[Node] = []
        self._steps: list[Callable[[GraphBuilder], object]] = []

    def add_input(self, name: str) -> str:
        self._inputs.append(name)
        return name

    def add_node(self, inputs: Sequence[str], operation: object) -> Node:
        """It takes an operation, or a param to make one from."""
        number, names = len(self._nodes), list(inputs)
        if operation is None:
            raise npumux.GraphError(
                f"graph {self._name!r}: node {number} of {names} has no operation"
            )
        made = operation if isinstance(operation, Operation) else Operation(operation)
        outputs = [f"node{number}_outTensor{index}_{made.name}" for index in range(made.output_num)]
        self._steps.append(lambda builder: builder.add_operation(made, names, outputs))
        self._nodes.append(Node(outputs))
        return self._nodes[-1]

    def reshape(self, source: str, function: Reshape, view: str) -> Self:
        self._steps.append(lambda builder: builder.reshape(source, function, view))
        return self

    def mark_output(self, tensor: str) -> None:
        if not any(tensor in node._outputs for node in self._nodes):
            raise npumux.GraphError(f"graph {self._name!r}: {tensor!r} is no node's output")
        self._outputs.append(tensor)

    def build(self) -> Operation:
        builder = GraphBuilder(self._name).set_input_output(self._inputs, self._outputs)
        for step in self._steps:
            step(builder)
        return builder.build()
