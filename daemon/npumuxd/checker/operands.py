"""Works out which bytes a launch reads and writes, from its kernel's declaration."""

import math
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

import msgpack
from cachetools import LRUCache

from npumux_protocol.dtypes import ELEMENTS
from npumux_protocol.limits import CACHED_KERNELS
from npumux_protocol.messages import Builtin
from npumux_protocol.operators.aten import ATEN
from npumux_protocol.operators.signature import Access

from ..compiler.kernel import (
    EXECUTE_MODEL,
    LOAD_MODEL,
    PROGRAMS,
    SWEEP_MODELS,
    Kernel,
    Layout,
    Recipe,
)
from .footprints import Footprint, contiguous, strided
from .shadow import Need, Shadow, Use, View

Locate = Callable[[int, int], tuple[Shadow | View, int] | None]
"""Gives the shadow that holds so many bytes at an address, and their offset in it. For virtual
memory it gives the view in which they start."""

_CACHED_OPERANDS = 16 * CACHED_KERNELS
_BUILTIN_NAMES = {Builtin.COPY.value: "aclrtMemcpy", Builtin.FILL.value: "aclrtMemset"}
_ITEM_BYTES = {each.name: each.size for each in ELEMENTS.values()}

_INFERENCE_ATTENTION = ("FusedInferAttention", "IncreFlashAttention", "PromptFlashAttention")
_PICKING = {
    *("take", "gather", "box", "narrow", "where", "attention"),
    *("Index", "Take", "MaskedSelect", "EmbeddingBag", "Tril", "Triu", "GatherPaKvCache"),
    *(each.name for each in ATEN if each.name.startswith(_INFERENCE_ATTENTION)),
}
"""Functions that use only some elements of their inputs. Which ones, a launch does not tell."""
_UPDATING = {
    *("IndexCopy", "IndexFill", "IndexFillTensor", "IndexPutImpl", "FillDiagonal", "Put"),
    *("MaskedFillScalar", "MaskedFillTensor", "MaskedScatter"),
    *("Scatter", "ScatterValue", "ScatterNdUpdate"),
}
"""Functions that replace some elements of their first input, and only carry the others over."""
_CACHING = {
    *("ScatterPaKvCache", "ScatterPaCache", "ScatterUpdate", "QuantScatter", "ScatterList"),
    *("KvRmsNormRopeCache", "KvRmsNormRopeCacheV2"),
}
"""As `_UPDATING`, for each input that they change in place."""
_SCALING = {"addmm", "Addmm", "Addbmm", "Baddbmm", "Addmv", "Addr"}
"""Functions that ignore their first input if its factor, `beta`, is zero."""
_MODEL_FILE_SLOTS = 2
"""A model's first operands are its file and its token, which only the shim writes."""


class Operand(NamedTuple):
    """A `Use` that has no address yet."""

    slot: int
    footprint: Footprint
    is_write: bool
    need: Need = Need.NONE
    copies_previous: bool = False
    keeps_layout: bool = False


class Part(NamedTuple):
    """What an operand has in one shadow."""

    use: Use
    origin: int
    """Where in that shadow the operand's address would be."""


class Operands:
    """Remembers the operands of recent kernels."""

    def __init__(self) -> None:
        self._cache = LRUCache[tuple[int, bool], Sequence[Operand]](
            _CACHED_OPERANDS, lambda operands: min(8 + len(operands), _CACHED_OPERANDS)
        )

    def finding_uses(
        self, kernel: Kernel, addresses: bytes, scalars: bytes, locate: Locate
    ) -> Generator[int, None, tuple[Use, ...]]:
        """An operand outside any live block is left out: the launch itself will fail."""
        words, uses = memoryview(addresses).cast("Q"), list[Use]()
        if kernel.id == Builtin.COPY:
            target = locate(words[0], 1)
            to_host = target is None or (type(target[0]) is Shadow and target[0].is_pinned)
            operands = _copy(_unpack(scalars), to_host)
        elif kernel.id == Builtin.FILL:
            operands = _fill(_unpack(scalars))
        else:
            key = kernel.id, _function(kernel.recipe) in _SCALING and 0 in _unpack(scalars)
            if key not in self._cache:
                self._cache[key] = yield from _listing(kernel, scalars)
            operands = self._cache[key]
        parts: Sequence[Part] = ()
        for index, operand in enumerate(operands, 1):
            slot, shape, is_write, need, copies, keeps_layout = operand
            sources = parts if copies else ()
            if (found := locate(words[slot], shape.end)) is None:
                parts = ()
            elif isinstance(found[0], Shadow) and len(sources) < 2:
                source = sources[0].use if sources else None
                use = Use(found[0], shape.moved(found[1]), is_write, need, source, keeps_layout)
                parts = (Part(use, found[1]),)
                uses.append(use)
            else:
                parts = yield from splitting(words[slot], operand, locate, sources)
                uses += (part.use for part in parts)
            if not index % 16:
                yield 16
        return tuple(uses)


def splitting(
    address: int, operand: Operand, locate: Locate, sources: Sequence[Part] = ()
) -> Generator[int, None, list[Part]]:
    """Cuts an operand wherever it, or what it is copied from, passes into another mapping."""
    _, shape, is_write, need, _, keeps_layout = operand
    parts, start, remaining = list[Part](), shape.start, deque(sources)
    while start < shape.end and (found := locate(address + start, 1)):
        place, origin = found[0], found[1] - start
        shadow, view = (place.shadow, place) if isinstance(place, View) else (place, None)
        end = min(shape.end, view.size - origin) if view else shape.end
        source = sources[0].use if len(sources) == 1 else None
        if keeps_layout and remaining:
            whole, source_origin = remaining[0]
            if whole.footprint.end - source_origin <= end:
                end = remaining.popleft().use.footprint.end - source_origin
            source = whole._replace(footprint=shape.between(start, end).moved(source_origin))
        footprint = shape.between(start, end).moved(origin)
        use = Use(shadow, footprint, is_write, Need.NONE, source, keeps_layout, view=view)
        parts.append(Part(use, origin))
        start = end
        yield 4
    if parts and need is not Need.NONE:
        (first, origin), *rest = parts
        parts[0] = Part(first._replace(need=need, rest=tuple(each.use for each in rest)), origin)
    return parts


def transfer_spans(kernel: Kernel, scalars: bytes) -> list[int]:
    """How many bytes a copy or a fill uses at each of its addresses. Empty for other kernels."""
    if kernel.id not in (Builtin.COPY, Builtin.FILL):
        return []
    values = _unpack(scalars)
    operands = _copy(values, False) if kernel.id == Builtin.COPY else _fill(values)
    return [each.footprint.end for each in sorted(operands, key=attrgetter("slot"))]


def name_of(kernel: Kernel, is_synchronous: bool = False) -> str:
    """What a finding calls a launch of the kernel."""
    if kernel.is_fused:
        return "a super kernel"
    if kernel.recipe.function == EXECUTE_MODEL:
        return "a model"
    if name := _BUILTIN_NAMES.get(kernel.id):
        return name if is_synchronous else f"{name}Async"
    return f"aclnn{kernel.name}" if _is_aclnn(kernel) else kernel.name


def workspace_bytes(kernel: Kernel) -> int:
    """What an `aclnn` call asks for on the chip. A super kernel's is among its operands."""
    return kernel.facts[0] if _is_aclnn(kernel) else 0


def _is_aclnn(kernel: Kernel) -> bool:
    """Only such a kernel has a single fact."""
    return len(kernel.facts) == 1


def _listing(kernel: Kernel, scalars: bytes) -> Generator[int, None, Sequence[Operand]]:
    if not kernel.is_fused:
        operands = [*_operands(kernel.recipe, scalars)]
        yield 2 * len(operands)
        return operands
    if not kernel.recipe.program:
        return ()
    recipes, instructions = PROGRAMS.decode(kernel.recipe.program)
    operands = []
    for _, recipe, slots, offsets, own_scalars in instructions:
        for each in _operands(recipes[recipe], own_scalars):
            footprint = each.footprint.moved(offsets[each.slot])
            operands.append(each._replace(slot=slots[each.slot], footprint=footprint))
        yield 2 * len(slots)
    return operands


def _operands(recipe: Recipe, scalars: bytes) -> Iterator[Operand]:
    function = _function(recipe)
    if recipe.function in (LOAD_MODEL, SWEEP_MODELS):
        return
    first = _MODEL_FILE_SLOTS if recipe.function == EXECUTE_MODEL else 0
    inputs = [each for each in recipe.inputs[first:] if _is_in_memory(each)]
    outputs = [each for each in recipe.outputs if _is_in_memory(each)]
    reads = [each for each in inputs if each.access & Access.READ]
    # An operand that is changed in place may be listed among the outputs as well.
    changed = [each for each in inputs if each.access & Access.WRITE]
    writes = [*{each.slot: each for each in (*changed, *outputs)}.values()]
    if function == "assign" and len(reads) == len(writes) == 1:
        source, target = reads[0], writes[0]
        yield Operand(source.slot, _footprint(source), False)
        is_alike = source[:3] == target[:3]
        yield Operand(target.slot, _footprint(target), True, Need.NONE, True, is_alike)
        return
    unused = {each.slot for each in _unused_inputs(recipe, scalars) if _is_in_memory(each)}
    is_picking = function in _PICKING or ("has_aipp", (True,)) in recipe.attributes
    need = Need.SOME if is_picking else Need.ALL
    for each in reads:
        yield Operand(
            each.slot, _footprint(each), False, Need.NONE if each.slot in unused else need
        )
    for each in writes:
        yield Operand(each.slot, _footprint(each), True)


def _unused_inputs(recipe: Recipe, scalars: bytes) -> Sequence[Layout]:
    """The inputs that may well be unwritten, since no result is computed from them."""
    function = _function(recipe)
    if function in _UPDATING or (function in _SCALING and 0 in _unpack(scalars)):
        return recipe.inputs[:1]
    if function == "ConstantPadNd" and _is_aligned_row(recipe.outputs[0]):
        return recipe.inputs[:1]  # torch_npu pads the output of an all-gather before the call.
    if function in _CACHING:
        return [each for each in recipe.inputs if each.access & Access.WRITE]
    if function == "BatchNormBackward" and ("training", (False,)) in recipe.attributes:
        return recipe.inputs[5:]  # The batch's statistics, which only training saves.
    return ()


def _is_aligned_row(layout: Layout) -> bool:
    return math.prod(layout.dims[:-1]) == 1 and layout.span % 512 == 0


def _function(recipe: Recipe) -> str:
    return recipe.function.removeprefix("torch:").removeprefix("Inplace")


def _is_in_memory(layout: Layout) -> bool:
    return layout.span > len(layout.constant)


def _footprint(layout: Layout) -> Footprint:
    return strided(_ITEM_BYTES[layout.dtype], zip(layout.byte_strides, layout.dims, strict=True))


def _copy(scalars: Sequence[Any], to_host: bool) -> Sequence[Operand]:
    if len(scalars) != 4 or not _are_sizes(scalars) or not all(scalars[:2]):
        return ()
    width, rows, target_pitch, source_pitch = scalars
    target, source = (strided(width, [(each, rows)]) for each in (target_pitch, source_pitch))
    # Buffers go to the host with their padding, but one that is all unwritten is a mistake.
    return (
        Operand(1, source, False, Need.SOME if to_host else Need.NONE),
        Operand(0, target, True, Need.NONE, True, target == source),
    )


def _fill(scalars: Sequence[Any]) -> Sequence[Operand]:
    is_valid = scalars and _are_sizes(scalars[:1]) and scalars[0]
    return (Operand(0, contiguous(0, scalars[0]), True),) if is_valid else ()


def _are_sizes(values: Sequence[Any]) -> bool:
    return all(type(each) is int and each >= 0 for each in values)


def _unpack(scalars: bytes) -> Sequence[Any]:
    """Bad scalars are for the engine to refuse."""
    try:
        values = msgpack.unpackb(scalars)
    except (ValueError, TypeError):
        return ()
    return values if isinstance(values, list) else ()
