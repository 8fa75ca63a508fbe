"""Edits the inputs and outputs of an ONNX graph.

Programs bind both by position, so an edited one can be given a new name.
"""

from itertools import count

import onnx
from onnx import helper

from npumux_protocol.models import VARIES, Dims
from npumuxd.engine.models import graphs


class Editor:
    def __init__(self, model: onnx.ModelProto) -> None:
        self.graph = model.graph
        self.inputs = {each.name: each for each in graphs.inputs_of(model)}
        """The graph's inputs, by their original names."""
        self._numbers = count()

    def set_dims(self, name: str, dims: Dims) -> None:
        shape = self.inputs[name].type.tensor_type.shape
        shape.Clear()
        shape.SetInParent()
        for size in dims:
            shape.dim.add(**{} if size == VARIES else {"dim_value": size})

    def cast_input(self, name: str, element: int) -> None:
        """Have the program give an input in another element type than the graph uses."""
        value = self.inputs[name]
        value.name, tensor = self._new_name(), value.type.tensor_type
        self.graph.node.insert(
            0, helper.make_node("Cast", [value.name], [name], to=tensor.elem_type)
        )
        tensor.elem_type = element

    def cast_output(self, index: int, element: int) -> None:
        output, name = self.graph.output[index], self._new_name()
        self.graph.node.append(helper.make_node("Cast", [output.name], [name], to=element))
        output.CopyFrom(onnx.ValueInfoProto(name=name))

    def tensor_at(self, reference: str) -> str:
        """Find a tensor's name from `Node:0`, or from the name of one of the graph's outputs."""
        if any(each.name == reference for each in self.graph.output):
            return reference
        name, _, number = reference.rpartition(":")
        for index, node in enumerate(self.graph.node):
            is_named = graphs.name_of(node, index) == name and number.isdecimal()
            if is_named and int(number) < len(node.output):
                return str(node.output[int(number)])
        raise ValueError(
            f"{reference!r} is neither a node's output, as Node:0, nor one of the model's"
        )

    def cut(self, tensors: list[str]) -> None:
        """Make these tensors the outputs, and remove all that they do not depend on."""
        graph, needed, unneeded = self.graph, set(tensors), []
        del graph.output[:]
        graph.output.extend(onnx.ValueInfoProto(name=name) for name in tensors)
        for index, node in reversed(list(enumerate(graph.node))):
            node.name = graphs.name_of(node, index)
            if needed.isdisjoint(node.output):
                unneeded.append(index)
            else:
                inner = (each for each in graphs.parts_of(node) if isinstance(each, onnx.NodeProto))
                needed.update(name for each in (node, *inner) for name in each.input if name)
        for index in unneeded:
            del graph.node[index]
        needed.update(each.name for each in graph.input)
        for index in reversed(range(len(graph.initializer))):
            if graph.initializer[index].name not in needed:
                del graph.initializer[index]

    def _new_name(self) -> str:
        return f"npumux/{next(self._numbers)}"
