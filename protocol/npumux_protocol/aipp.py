"""The settings of AIPP, which turns images into a model's input.

Static AIPP has them in the model's file. For dynamic AIPP they are what an `aclmdlAIPP` holds, and
the shim packs them into an extra input of the model.
"""

from enum import IntEnum
from typing import Any, NamedTuple

SETTINGS_INPUT = "ascend_dynamic_aipp_data"
SETTINGS_BYTES_AN_IMAGE = 256
"""That input has this many bytes for each image of the batch, and once more for the whole."""


class AippFormat(IntEnum):
    """The values of `aclAippInputFormat` that npumux computes with."""

    YUV420SP_U8 = 1
    RGB888_U8 = 3
    YUV400_U8 = 4


class AippImage(NamedTuple):
    """The settings that may differ among the images of a batch. An empty one is switched off."""

    crop: tuple[int, ...] = ()
    """Left, top, width and height."""
    padding: tuple[int, ...] = ()
    """Top, bottom, left and right."""
    mean: tuple[int, ...] = ()
    minimum: tuple[float, ...] = ()
    scale: tuple[float, ...] = ()
    resizes: bool = False


class Aipp(NamedTuple):
    images: tuple[AippImage, ...]
    """Static AIPP has one, which is for all."""
    format: int = 0
    source_size: tuple[int, ...] = ()
    """Width and height. Static AIPP has them in the shape of its input instead."""
    colours: tuple[int, ...] = ()
    """The colour conversion: its matrix by rows, three output biases and three input biases."""
    swaps_colours: bool = False
    swaps_alpha: bool = False
    padding_value: float = 0.0


PARTS: tuple[Any, ...] = (AippImage, Aipp)
