"""DVPP's batch functions, which take lists and return the batch, and the names that it lacks."""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from typing import NoReturn

from ._by_hand import _call

_Handles = Sequence[int]


def _batch(
    name: str, head: tuple[int, int, _Handles, int], areas: Sequence[_Handles], *tail: int
) -> tuple[int, int]:
    """A list of areas that is too short gets a null at its end, which the shim then refuses."""
    channel, sources, counts, targets = head
    lists = (array("Q", [*each, 0]).tobytes() for each in areas)
    sized = array("I", counts).tobytes(), len(counts)
    function = f"acldvppVpcBatch{name}Async"
    return targets, _call(function, channel, sources, *sized, targets, *lists, *tail)


def dvpp_vpc_batch_crop_async(
    channel: int, sources: int, counts: _Handles, targets: int, crops: _Handles, stream: int
) -> tuple[int, int]:
    """Calls `acldvppVpcBatchCropAsync`."""
    return _batch("Crop", (channel, sources, counts, targets), [crops], stream)


def dvpp_vpc_batch_crop_resize_async(
    channel: int,
    sources: int,
    counts: _Handles,
    targets: int,
    crops: _Handles,
    config: int,
    stream: int,
) -> tuple[int, int]:
    """Calls `acldvppVpcBatchCropResizeAsync`."""
    return _batch("CropResize", (channel, sources, counts, targets), [crops], config, stream)


def dvpp_vpc_batch_crop_and_paste_async(
    channel: int,
    sources: int,
    counts: _Handles,
    targets: int,
    crops: _Handles,
    pastes: _Handles,
    stream: int,
) -> tuple[int, int]:
    """Calls `acldvppVpcBatchCropAndPasteAsync`."""
    return _batch("CropAndPaste", (channel, sources, counts, targets), [crops, pastes], stream)


def dvpp_vpc_batch_crop_resize_paste_async(
    channel: int,
    sources: int,
    counts: _Handles,
    targets: int,
    crops: _Handles,
    pastes: _Handles,
    config: int,
    stream: int,
) -> tuple[int, int]:
    """Calls `acldvppVpcBatchCropResizePasteAsync`."""
    head = channel, sources, counts, targets
    return _batch("CropResizePaste", head, [crops, pastes], config, stream)


def refuse(name: str) -> NoReturn:
    """The `__getattr__` of `acl.media`."""
    is_video = name.startswith(("vdec_", "venc_")) or "stream_desc" in name
    reason = "it has no video codecs" if is_video else "see its docs/guides/images.md"
    raise AttributeError(f"npumux does not implement acl.media.{name} ({reason})")
