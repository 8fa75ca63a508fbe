"""Compiles a graph or super kernel from its outline, which lists its operators and their links.

This plans the workspace, and cuts the sequence wherever it waits for or records an outside event.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from typing import NamedTuple

from npumux_protocol.chip import CHIPS, DEFAULT_CHIP, Chip
from npumux_protocol.codes import AclError, Code
from npumux_protocol.fusion import Placement, Step, decode_outline
from npumux_protocol.limits import FUSED_BYTES, FUSED_EVENTS, FUSED_STEPS
from npumux_protocol.messages import Values
from npumux_protocol.operators.signature import Access
from npumux_protocol.wire import Codec

from . import workspace
from .kernel import PROGRAMS, SEQUENCE, Blueprint, Instruction, Kernel, Piece, Program, Recipe


class Part(NamedTuple):
    recipe: Recipe
    delay_ns: int | None
    spans: Values


class NormalForm(NamedTuple):
    parts: tuple[Part, ...]
    outline: bytes
    chip_name: str
    chip_refusal: str


_NORMAL_FORMS: Codec[NormalForm] = Codec([NormalForm])


def normal_form(kernels: Sequence[Kernel], outline: bytes, chip: Chip = DEFAULT_CHIP) -> bytes:
    """Encodes an outline with recipes in place of kernel ids, so that tenants can share it."""
    if any(kernel.is_fused for kernel in kernels):
        raise AclError(Code.INVALID_PARAM, "a super kernel cannot hold another")
    if sum(kernel.size for kernel in kernels) > FUSED_BYTES:
        raise AclError(
            Code.INVALID_PARAM, f"its operators' constants take over {FUSED_BYTES} bytes"
        )
    parts = tuple(Part(each.recipe, each.delay_ns, each.spans) for each in kernels)
    refusal = next((each.chip_refusal for each in kernels if each.chip_refusal), "")
    return _NORMAL_FORMS.encode(NormalForm(parts, outline, chip.name, refusal))


def name_of(form: bytes) -> str:
    return sha256(form).hexdigest()


def compile_fusion(form: bytes) -> Blueprint:
    parts, outline, chip_name, chip_refusal = _NORMAL_FORMS.decode(form)
    syncs_all, steps = decode_outline(outline)
    events = {event for step in steps for event in (*step.receives, *step.sends)}
    if not 0 < len(steps) <= FUSED_STEPS or not events <= set(range(FUSED_EVENTS)):
        raise ValueError("the outline is empty or too large")
    cores = _cores(steps, CHIPS[chip_name])

    sizes = defaultdict[int, int](int)
    uses: dict[int, tuple[int, int]] = {}
    accesses = defaultdict[int, int](int)
    part_accesses = [each.recipe.accesses(len(each.spans)) for each in parts]
    for index, step in enumerate(steps):
        for operand, access in zip(step.operands, part_accesses[step.kernel], strict=True):
            accesses[operand] |= access.value
        for operand, span in zip(step.operands, parts[step.kernel].spans, strict=True):
            sizes[operand] = max(sizes[operand], span)
            uses[operand] = uses.get(operand, (index,))[0], index
    given = sum(operand >= 0 for operand in uses)
    internals = [~number for number in range(len(uses) - given)]
    offsets, total = workspace.plan(
        [workspace.Lifetime(sizes[each], *uses[each]) for each in internals]
    )

    outside = list(_receives_from_outside(steps))

    def piece(nodes: range) -> Piece:
        run = steps[nodes.start : nodes.stop]
        receives = outside[nodes.start]
        sends = tuple(dict.fromkeys(event for step in run for event in step.sends))
        if (delay_ns := parts[run[0].kernel].delay_ns) is not None:
            return Piece(Recipe(SEQUENCE), delay_ns, receives, sends)
        used = {kernel: number for number, kernel in enumerate({step.kernel: 0 for step in run})}
        instructions = tuple(
            Instruction(
                node,
                used[step.kernel],
                tuple(each if each >= 0 else given for each in step.operands),
                tuple(0 if each >= 0 else offsets[~each] for each in step.operands),
                bytes.fromhex(step.scalars),
            )
            for node, step in zip(nodes, run, strict=True)
        )
        program = Program(tuple(parts[kernel].recipe for kernel in used), instructions)
        return Piece(Recipe(SEQUENCE, program=PROGRAMS.encode(program)), None, receives, sends)

    alone = [syncs_all or parts[step.kernel].delay_ns is not None for step in steps]
    pieces = tuple(_bounded(map(piece, _runs(steps, alone, outside))))
    spans = (*(sizes[each] for each in range(given)), total)
    to_workspace = Access.WRITE if total else Access.NONE
    stated = (*(accesses[each] for each in range(given)), to_workspace.value)
    facts = total, *cores, *offsets
    return Blueprint(name_of(form), pieces, spans, facts, stated, chip_refusal=chip_refusal)


def _bounded(pieces: Iterable[Piece]) -> Iterator[Piece]:
    """Limits the pieces' total size, since each repeats the constants that it uses."""
    size = 0
    for piece in pieces:
        size += len(piece.recipe.program)
        if size > FUSED_BYTES:
            raise AclError(Code.INVALID_PARAM, f"compiled, it takes over {FUSED_BYTES} bytes")
        yield piece


def _cores(steps: Sequence[Step], chip: Chip) -> tuple[int, int]:
    placements = [Placement(*step.placement) for step in steps]  # type: ignore[arg-type]
    cube = max(each.cube_cores for each in placements)
    vector = max(each.vector_cores for each in placements)
    if cube <= 0 or vector <= 0:
        return 0, 0
    if cube > chip.cube_cores or vector > chip.vector_cores:
        raise AclError(
            Code.INVALID_PARAM,
            f"its nodes ask for {cube} cube and {vector} vector cores, "
            f"and the device has {chip.cube_cores} and {chip.vector_cores}",
        )
    return cube, vector


def _receives_from_outside(steps: Sequence[Step]) -> Iterator[tuple[int, ...]]:
    """For each node, the events that it waits for and that no earlier node sends."""
    sent: set[int] = set()
    for step in steps:
        yield tuple(dict.fromkeys(event for event in step.receives if event not in sent))
        sent.update(step.sends)


def _runs(
    steps: Sequence[Step], alone: Sequence[bool], outside: Sequence[tuple[int, ...]]
) -> Iterator[range]:
    """Groups nodes into commands. The daemon does the waits between them, which hold no device."""
    last_receiver = {event: node for node, step in enumerate(steps) for event in step.receives}
    start = 0
    for node in range(1, len(steps)):
        sends_out = any(last_receiver.get(event, 0) < node for event in steps[node - 1].sends)
        if alone[node - 1] or alone[node] or sends_out or outside[node]:
            yield range(start, node)
            start = node
    yield range(start, len(steps))
