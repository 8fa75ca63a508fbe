"""An operation of several operators, with a workspace for the tensors between them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from .._native.errors import ArgumentError
from .._operators.kernels import Kernel, launch
from .._operators.operation import (
    Compiled,
    Operand,
    Operation,
    on_device,
    operands_of,
    spec_of,
    specs_of_outputs,
)
from .._operators.operator import run
from .._operators.torch_npu import takes_torch_npu
from .._operators.trace import Trace
from .._protocol.fusion import Outline, Placement
from .._protocol.messages import Form
from .._storage.storage import Storage, kernel_storage
from .._storage.streams import Stream, current_stream, this_thread
from .._tensors.host import HostData
from .._tensors.specs import Spec
from .._tensors.tensor import Tensor, for_kernel

_PLANS_REMEMBERED = 256
_SMALL_WORKSPACE = 1 << 20
_ABSENT = -1

Key = tuple[tuple[Spec | None, tuple[Any, ...] | None], ...]
"""Each input's spec, and its elements if shapes depend on them."""


class Plan(NamedTuple):
    kernel: Kernel
    outputs: list[Spec]
    bound: list[int]
    """For each address of a launch but the workspace's, its place among inputs and outputs."""
    written_inputs: list[int]
    nodes: list[tuple[Kernel, list[int], Placement]]
    """With the outline's operands, for launching them one by one."""


def compile_outline(outline: Outline[Kernel, int, Any], syncs_all: bool) -> Kernel:
    return Kernel(Form.OUTLINE, outline.encode(syncs_all), outline.kernels)


def describe(kernel: Kernel) -> Compiled:
    workspace_bytes, cube, vector = kernel.facts[:3]
    return Compiled(kernel.name, workspace_bytes, (cube, vector) if cube else None)


class Composite(Operation):
    def __init__(self, name: str, is_fused: bool, syncs_all: bool = False) -> None:
        self.name = name
        self._is_fused = is_fused
        self._syncs_all = syncs_all
        self._plans: dict[Key, Plan] = {}
        self._kept: tuple[Stream, int, Storage] | None = None

    def compile(self, *inputs: Any) -> Compiled:
        """Compile now for these inputs, or their `Spec`s, what the first run otherwise would."""
        return describe(self._plan(tuple((spec_of(each), None) for each in inputs)).kernel)

    @takes_torch_npu
    def run(self, inputs: Sequence[Any], outputs: Sequence[Tensor] | None = None) -> list[Tensor]:
        operands = operands_of(inputs)
        plan = self._plan(self._key(operands))
        if outputs is not None and [*specs_of_outputs(outputs)] != plan.outputs:
            given, wanted = (
                ", ".join(map(str, each)) for each in (specs_of_outputs(outputs), plan.outputs)
            )
            raise ArgumentError(f"{self.name} gives {wanted}, and not {given}")
        tensors = on_device(operands)
        if outputs is not None and not _overlap(tensors, outputs):
            return self._launch(plan, tensors, [*outputs])
        results = self._launch(plan, tensors, [*map(for_kernel, plan.outputs)])
        if outputs is None:
            return results
        # A node must not see its input overwritten by an earlier node's output.
        return [run("Identity", [a], [b])[0] for a, b in zip(results, outputs, strict=True)]

    def _key(self, operands: Sequence[Operand]) -> Key:
        return tuple(
            [
                (
                    None if each is None else each.spec,
                    _elements(each) if place in self._host_inputs else None,
                )
                for place, each in enumerate(operands)
            ]
        )

    def _plan(self, key: Key) -> Plan:
        plan = self._plans.get(key)
        if plan is None:
            if len(self._plans) >= _PLANS_REMEMBERED:
                self._plans.clear()
            plan = self._plans[key] = self._make_plan(key)
        return plan

    def _make_plan(self, key: Key) -> Plan:
        trace = Trace()
        inputs = [spec and trace.value(spec, elements) for spec, elements in key]
        outputs = self._lower(trace, inputs)
        places = {each.number: place for place, each in enumerate([*inputs, *outputs]) if each}
        outline = Outline[Kernel, int, None]()
        nodes = []
        for kernel, reads, writes, placement in trace.calls:
            operands = [
                outline.internal(each.number)
                if each and each.number not in places
                else outline.tensor(places[each.number] if each else _ABSENT)
                for each in (*reads, *writes)
            ]
            outline.add(kernel, operands, placement=placement)
            nodes.append((kernel, operands, placement))
        written = {each.number for call in trace.calls for each in call.outputs}
        return Plan(
            compile_outline(outline, self._syncs_all),
            [each.spec for each in outputs],
            [*outline.tensors],
            [place for place, each in enumerate(inputs) if each and each.number in written],
            nodes,
        )

    def _launch(
        self, plan: Plan, inputs: list[Tensor | None], outputs: list[Tensor]
    ) -> list[Tensor]:
        is_one_launch = self._is_fused and not this_thread.scope
        workspace = self._workspace(plan.kernel.facts[0], is_one_launch)
        storages = [None if each is None else each._storage for each in inputs + outputs]
        reads = [each for each in storages[: len(inputs)] if each]
        changed = filter(None, (storages[place] for place in plan.written_inputs))
        writes = [*(each._storage for each in outputs), *changed, workspace]
        addresses = [each.address if each else 0 for each in (*storages, None)]
        addresses = [addresses[place] for place in plan.bound]
        if is_one_launch:
            launch(plan.kernel, [*addresses, workspace.address], reads, writes)
            return outputs
        # Internal tensors count down from the end.
        addresses += [workspace.address + offset for offset in plan.kernel.facts[:2:-1]]
        for kernel, operands, placement in plan.nodes:
            launch(kernel, [addresses[each] for each in operands], reads, writes, placement)
            reads = writes = []
        return outputs

    def _workspace(self, size: int, is_one_launch: bool) -> Storage:
        """Allocating takes longer than a small kernel, so its workspace serves the next run."""
        if not is_one_launch or size > _SMALL_WORKSPACE:
            return kernel_storage(size)
        stream, kept = current_stream(), self._kept
        if kept is None or kept[0] is not stream or kept[1] < size:
            kept = self._kept = stream, size, kernel_storage(size)
        return kept[2]


def _elements(operand: Operand) -> tuple[Any, ...] | None:
    if isinstance(operand, Tensor):
        operand = HostData(operand.numpy())
    return None if operand is None else operand.elements()


def _overlap(inputs: Sequence[Tensor | None], outputs: Sequence[Tensor]) -> bool:
    blocks = {each._storage.block for each in outputs}
    return len(blocks) < len(outputs) or any(
        each is not None and each._storage.block in blocks for each in inputs
    )
