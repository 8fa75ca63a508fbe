"""The chips' limits on attention: head sizes, mask shapes and sparse modes.

B is the batch, N the query's heads, D a head's size, and Sq and Skv the lengths of the query and
the key. Most of these limits are checked when the vendor's library plans the kernel, so they have
that step's error code.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

from npumux_protocol.chip import Architecture
from npumux_protocol.codes import AclnnCode
from npumux_protocol.enums import DataType
from npumux_protocol.operators.chip_rule import Attention

from .chip_call import ChipCall, Refusal, wrong_dtype
from .shapes import Dims
from .tensors import Tensor

_PLANNING_FAILED = AclnnCode.ERR_INNER_NULLPTR
_LAYOUTS = ("BSH", "SBH", "BSND", "BNSD", "TND", "NTD")
_PAGED_LAYOUTS = {3: "BSH", 4: "BNSD"}
"""Those of a pool of blocks, by its rank."""
_FULL_MASK_MODES = (0, 1)
_COMPRESSED_MODES = (2, 3, 4)
"""The causal and band modes. Their mask is a triangle of one fixed size, whatever the lengths."""
_COMPRESSED_MASK = (2048, 2048)
_LAST_TRAINING_MODE = 6
_TRAINING_HEAD_SIZE, _INFERENCE_HEAD_SIZE = 768, 512
_BLOCK_ALIGNMENT = 16
_INFERENCE_HEADS, _INFERENCE_GROUP = 256, 64


class _Axes(NamedTuple):
    batch: int
    heads: int
    length: int
    head_size: int


class _Problem(NamedTuple):
    query: _Axes
    key: _Axes
    value: _Axes
    mask: Tensor | None
    mode: int
    is_packed: bool

    @property
    def scores(self) -> Dims:
        return self.query.batch, self.query.heads, self.query.length, self.key.length


def attention_refusals(family: Attention, call: ChipCall) -> Iterator[Refusal]:
    problem = _problem(call)
    if problem is None:
        return
    if family in (Attention.TRAINING, Attention.TRAINING_BACKWARD):
        yield from _training_heads(problem)
        is_mask_checked = family is Attention.TRAINING
        reasons = _training_mask(problem)
    else:
        is_mask_checked = family is Attention.PROMPT or problem.query.length > 1
        for reason in _inference_heads(problem, is_mask_checked):
            yield Refusal(reason, _PLANNING_FAILED)
        for reason in _stated_sizes(family, problem, call):
            yield Refusal(reason, _PLANNING_FAILED)
        reasons = _inference_mask(problem, call.chip.architecture)
    if is_mask_checked:
        for reason in reasons:
            yield Refusal(reason, _PLANNING_FAILED, is_fatal=not _can_apply_mask(problem))


def _training_heads(problem: _Problem) -> Iterator[Refusal]:
    query, key, value = (each.head_size for each in (problem.query, problem.key, problem.value))
    if query != key:
        yield Refusal("the heads of query and key must have the same size", is_fatal=True)
    if query > _TRAINING_HEAD_SIZE:
        yield Refusal(f"a head must have at most {_TRAINING_HEAD_SIZE} elements")
    if value > key:
        yield Refusal("the heads of value must be no larger than those of key")


def _training_mask(problem: _Problem) -> Iterator[str]:
    if (mask := problem.mask) is None:
        return
    if mask.dtype not in (accepted := (DataType.BOOL, DataType.UINT8)):
        yield wrong_dtype(mask.name, mask.dtype, accepted)
    if problem.mode > _LAST_TRAINING_MODE:
        yield f"sparseMode must be at most {_LAST_TRAINING_MODE}"
    batch, heads, *square = problem.scores
    shapes = [(*leading, *square) for leading in ((), (1, 1), (batch, 1), (batch, heads))]
    if problem.mode in _COMPRESSED_MODES:
        if mask.dims[-2:] != _COMPRESSED_MASK or mask.dims not in (_COMPRESSED_MASK, *shapes):
            yield _needs_compressed_mask(problem)
    elif problem.mode in _FULL_MASK_MODES and mask.dims not in shapes and not problem.is_packed:
        yield (
            f"{mask.name} must have shape [Sq, Skv], [1, 1, Sq, Skv], [B, 1, Sq, Skv] or "
            "[B, N, Sq, Skv]. It is not broadcast, so expand a padding mask"
        )


def _inference_heads(problem: _Problem, is_prompt: bool) -> Iterator[str]:
    query = problem.query
    if query.head_size > _INFERENCE_HEAD_SIZE:
        yield f"a head must have at most {_INFERENCE_HEAD_SIZE} elements"
    if query.heads > _INFERENCE_HEADS:
        yield f"there must be at most {_INFERENCE_HEADS} heads"
    if is_prompt and query.heads > _INFERENCE_GROUP * problem.key.heads:
        yield f"at most {_INFERENCE_GROUP} heads of query may share one of key"


def _stated_sizes(family: Attention, problem: _Problem, call: ChipCall) -> Iterator[str]:
    stated = call.attributes.get("numKeyValueHeads")
    if stated is not None and (stated or problem.query.heads) != problem.key.heads:
        yield "numKeyValueHeads must be the number of the key's heads"
    if family is Attention.INCREMENTAL and problem.query.length != 1:
        yield "query must have one token"
    if call.filled("blockTable") and call.attributes["blockSize"] % _BLOCK_ALIGNMENT:
        yield f"blockSize must be a multiple of {_BLOCK_ALIGNMENT}"


def _inference_mask(problem: _Problem, architecture: Architecture) -> Iterator[str]:
    mask, mode = problem.mask, problem.mode
    if mode not in (*_FULL_MASK_MODES, *_COMPRESSED_MODES):
        yield f"sparseMode must be from 0 to {_COMPRESSED_MODES[-1]}"
    if mask is None:
        if mode != 0:
            yield f"sparseMode {mode} needs a mask"
        return
    accepted = [DataType.BOOL]
    if architecture is Architecture.ASCEND_910B:
        accepted += [DataType.INT8, DataType.UINT8, DataType.FLOAT16]
    if mask.dtype not in accepted:
        yield wrong_dtype(mask.name, mask.dtype, accepted)
    leading, square = mask.dims[:-2], mask.dims[-2:]
    if len(mask.dims) not in (2, 3, 4):
        yield f"{mask.name} must have 2, 3 or 4 dimensions"
    elif mode in _COMPRESSED_MODES:
        if square != _COMPRESSED_MASK or set(leading) - {1}:
            yield _needs_compressed_mask(problem)
    elif square[0] < problem.query.length or square[1] < problem.key.length:
        yield (
            f"the last two axes of {mask.name} must be at least [Sq, Skv]. "
            "It is not broadcast, so expand a padding mask"
        )
    elif leading and leading[0] not in (1, problem.query.batch):
        yield f"the first axis of {mask.name} must be 1 or the batch"


def _needs_compressed_mask(problem: _Problem) -> str:
    return f"sparseMode {problem.mode} needs a mask of shape {list(_COMPRESSED_MASK)}"


def _can_apply_mask(problem: _Problem) -> bool:
    """Whether npumux can use the mask. It crops and broadcasts, where the chip does neither."""
    if problem.mask is None or problem.mode not in _FULL_MASK_MODES:
        return problem.mask is None or problem.mode <= _COMPRESSED_MODES[-1]
    dims, scores = problem.mask.dims, problem.scores
    if len(dims) == 3:
        dims = dims[0], 1, *dims[1:]
    elif len(dims) > 1:
        dims = *dims[:-2], *map(min, dims[-2:], scores[-2:])
    return all(size in (1, full) for size, full in zip(dims[::-1], scores[::-1], strict=False))


def _problem(call: ChipCall) -> _Problem | None:
    """The call's sizes, or None if its layout is unknown or does not fit its shapes."""

    def attribute(*spellings: str) -> Any:
        return next(call.attributes[each] for each in spellings if each in call.attributes)

    layout = attribute("inputLayout", "input_layout").partition("_")[0]
    operands = [call.filled(name) for name in ("query", "key", "value")]
    if layout not in _LAYOUTS or any(len(each) != 1 for each in operands):
        return None
    shapes = [each.dims for (each,) in operands]
    is_paged = bool(call.filled("blockTable"))
    cache_layout = _PAGED_LAYOUTS.get(len(shapes[1]), "") if is_paged else layout
    layouts = [*zip((layout, cache_layout, cache_layout), shapes, strict=True)]
    if any(len(axes) != len(dims) for axes, dims in layouts):
        return None
    query, key, value = (dict(zip(axes, dims, strict=True)) for axes, dims in layouts)
    if "H" in query:
        heads = attribute("headNum", "numHeads", "num_heads")
        if heads <= 0 or query["H"] % heads:
            return None
        query.update(N=heads, D=query["H"] // heads)
    if "H" in key:
        if key["H"] % query["D"]:
            return None
        for sizes in key, value:
            sizes.update(N=(count := key["H"] // query["D"]), D=sizes["H"] // count)
    _apply_lengths(call, query, "actualSeqQlen actualSeqLengths")
    for sizes in key, value:
        _apply_lengths(call, sizes, "actualSeqKvlen actualSeqLengthsKv", is_paged)
    axes = [_Axes(*(sizes[axis] for axis in "BNSD")) for sizes in (query, key, value)]
    masks = [each for each in call.filled("attenMask atten_mask") if each.dims]
    mode = call.attributes.get("sparseMode", 0)
    return _Problem(axes[0], axes[1], axes[2], masks[0] if masks else None, mode, "T" in layout)


def _apply_lengths(
    call: ChipCall, sizes: dict[str, int], names: str, is_paged: bool = False
) -> None:
    """Packed and paged sequences have no axis of positions, so S is the longest one's length."""
    lengths = next(filter(None, map(call.attributes.get, names.split())), (0,))
    if "T" in sizes:
        lengths = [end - start for start, end in pairwise((0, *lengths))]
    if "T" in sizes or is_paged:
        sizes.update(B=len(lengths), S=max(lengths))
