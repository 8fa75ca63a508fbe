"""The chip and precision that `atc` made a model for, which it keeps in the graph's metadata."""

from enum import StrEnum
from typing import NamedTuple

import onnx

from npumux_protocol.chip import VENDOR_CHIP_NAMES, Chip
from npumux_protocol.findings import FindingKind

from ...checker.remarks import Remark

_PREFIX = "npumux."


class Float16(StrEnum):
    """Which of a graph's float32 tensors the chip keeps in float16."""

    NONE = "none"
    PRODUCT_INPUTS = "product inputs"
    PRODUCTS = "products"
    ALL = "all"


class Target(NamedTuple):
    """A plain ONNX model has the defaults, and so does an `.om` file that records no target."""

    chip_name: str = ""
    float16: str = Float16.NONE
    kept_nodes: str = ""
    """The lines of the `--keep_dtype` file: the nodes that stay in their own dtype."""


def record(model: onnx.ModelProto, target: Target) -> None:
    entries = {each.key: each.value for each in model.metadata_props}
    entries |= {_PREFIX + name: str(value) for name, value in target._asdict().items()}
    onnx.helper.set_model_props(model, entries)


def target_of(model: onnx.ModelProto) -> Target:
    entries = {each.key: each.value for each in model.metadata_props}
    fields = Target()._asdict().items()
    return Target(*(str(entries.get(_PREFIX + name, default)) for name, default in fields))


def mismatch(target: Target, chip: Chip) -> Remark | None:
    """Says why the chip would not load the model. The vendor compares only architectures."""
    name = target.chip_name
    is_real = name in VENDOR_CHIP_NAMES
    if not name or (is_real and name.startswith(chip.compatible_prefixes)):
        return None
    made_for = name if is_real else f"{name!r:.80}, which is no chip"
    message = f"{chip.name} refuses a model that was made for {made_for}"
    advice = f"Convert the model with atc --soc_version={chip.name}"
    return Remark(FindingKind.UNSUPPORTED, message, message, advice)
