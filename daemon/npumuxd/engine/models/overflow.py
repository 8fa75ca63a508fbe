"""Finds the first node of a model that overflows at the precision that the chip would use.

A copy of the graph, which also gives the largest magnitude in each float tensor, runs beside the
real one. So the results stay as they are. The bodies of loops, branches and functions are not seen.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from npumux_protocol.chip import Chip
from npumux_protocol.findings import FindingKind

from ...checker.remarks import Remark
from ..address_space import Array
from ..overflow import FLOAT16_MOST, fate_on
from . import graphs
from .target import Float16, target_of

_FLOATS = (TensorProto.FLOAT, TensorProto.FLOAT16)
_PRODUCTS = {"Conv", "ConvTranspose", "Einsum", "Gemm", "MatMul"}
_CONSTANTS = {"Constant", "ConstantOfShape"}
_LEAST_MASK = 1e9
"""A constant this large stands for infinity, as in an attention mask. It is no finding."""


class OverflowProbe:
    """The measuring copy of one model."""

    def __init__(self, original: onnx.ModelProto, threads: int) -> None:
        model = onnx.shape_inference.infer_shapes(original)
        graph, target = model.graph, target_of(model)
        self._float16, self._kept = target.float16, set(target.kept_nodes.splitlines())
        self._nodes = [
            (graphs.name_of(node, index), node.op_type, [*node.input], [*node.output])
            for index, node in enumerate(graph.node)
        ]
        values = (*graph.input, *graph.value_info, *graph.output)
        elements = {each.name: each.type.tensor_type.elem_type for each in values}
        elements |= {each.name: each.data_type for each in graph.initializer}
        self._elements = {name: each for name, each in elements.items() if each in _FLOATS}
        self._weight_peaks = {
            each.name: float(np.abs(numpy_helper.to_array(each)).max(initial=0))
            for each in graph.initializer
            if each.name in self._elements
        }
        self._inputs = {each.name for each in graphs.inputs_of(model)}
        self._constants = {*self._weight_peaks}.union(
            *(outputs for _, kind, _, outputs in self._nodes if kind in _CONSTANTS)
        )
        self._measured = [name for name in self._elements if name not in self._weight_peaks]
        self._results = [_measure(graph, name) for name in self._measured]
        self._session = graphs.open_session(model, threads)

    def look(self, feeds: Mapping[str, Array], chip: Chip) -> Remark | None:
        if not self._results:
            return None
        measured = map(float, self._session.run(self._results, feeds))
        peaks = self._weight_peaks | dict(zip(self._measured, measured, strict=True))
        # Infinities that the program or the model supplies, and all that follows from them.
        intended = {name for name in self._constants & peaks.keys() if peaks[name] >= _LEAST_MASK}
        intended |= {name for name in self._inputs & peaks.keys() if np.isnan(peaks[name])}
        for name, kind, inputs, outputs in self._nodes:
            inputs, outputs = (
                [each for each in side if each in peaks] for side in (inputs, outputs)
            )
            if not intended.isdisjoint([*inputs, *outputs]):
                intended.update(each for each in outputs if not peaks[each] <= FLOAT16_MOST)
                continue
            lowers_inputs, lowers_outputs = self._lowering(name, kind)
            for verb, tensors, is_lowered in (
                ("takes", inputs, lowers_inputs),
                ("gives", outputs, lowers_outputs),
            ):
                for tensor in tensors:
                    node = f"the model's node {name!r:.200} ({kind:.80}) {verb}"
                    if remark := self._judge(node, tensor, peaks[tensor], is_lowered, chip):
                        return remark
        return None

    def _lowering(self, name: str, kind: str) -> tuple[bool, bool]:
        """Whether the chip has the node's inputs in float16, and whether its outputs."""
        if name in self._kept or f"OpType::{kind}" in self._kept:
            return False, False
        if self._float16 == Float16.ALL:
            return True, True
        is_lowered = kind in _PRODUCTS and self._float16 != Float16.NONE
        return is_lowered, is_lowered and self._float16 == Float16.PRODUCTS

    def _judge(
        self, node: str, tensor: str, peak: float, is_lowered: bool, chip: Chip
    ) -> Remark | None:
        is_half = self._elements[tensor] == TensorProto.FLOAT16
        if np.isnan(peak):
            message = f"{node} inf or NaN, though the inputs are finite"
            advice = "Scale the node's inputs down, and look for a division by zero"
        elif peak > FLOAT16_MOST and (is_half or is_lowered):
            message = f"{node} {peak:.4g}, which is too large for float16, {fate_on(chip)}"
            advice = (
                "Export this part of the model in float32"
                if is_half
                else "atc lowers float32 to float16. Convert the model with "
                "--precision_mode_v2=origin, or list the node in a --keep_dtype file"
            )
        else:
            return None
        return Remark(FindingKind.OVERFLOW, node, message, advice)


def _measure(graph: onnx.GraphProto, tensor: str) -> str:
    """Adds an output with the tensor's largest magnitude, or NaN unless all of it is finite."""

    def add(kind: str, *inputs: str, **attributes: Any) -> str:
        output = f"npumux.{kind}.{tensor}"
        graph.node.append(helper.make_node(kind, inputs, [output], **attributes))
        return output

    values = add("Cast", tensor, to=TensorProto.FLOAT)
    largest = add("ReduceMax", add("Abs", values), keepdims=0)
    # ReduceMax may skip a NaN. But x - x is NaN for whatever is not finite, and a sum keeps that.
    peak = add("Add", largest, add("ReduceSum", add("Sub", values, values), keepdims=0))
    graph.output.append(helper.make_tensor_value_info(peak, TensorProto.FLOAT, None))
    return peak
