"""Checks a call of a model against its description. Only an engine ever sees the graph."""

from math import prod

from npumux_protocol.codes import AclError, Code
from npumux_protocol.dtypes import MOVABLE
from npumux_protocol.enums import DataType, Format
from npumux_protocol.limits import MODEL_DESCRIPTION_BYTES, OPERANDS, TENSOR_RANK
from npumux_protocol.messages import AttributeSpec, TensorSpec
from npumux_protocol.models import (
    GEAR_INPUT,
    VARIES,
    AippKind,
    Feed,
    Gear,
    GearChoice,
    GearKind,
    ModelCall,
    ModelDescription,
    ModelStep,
    Port,
)

from .kernel import EXECUTE_MODEL, LOAD_MODEL, SWEEP_MODELS, Blueprint, Piece, Recipe
from .shapes import Dims, show
from .tensors import Tensor, check_tensor, dense, describe, dtype_name

_TOKEN = dense(DataType.INT64, (2,))
_GEAR_FLAGS: dict[int, str] = {
    GearKind.BATCH: "--dynamic_batch_size",
    GearKind.IMAGE: "--dynamic_image_size",
    GearKind.DIMS: "--dynamic_dims",
}


def compile_model_call(call: ModelCall) -> Blueprint:
    try:
        if call.step == ModelStep.EXECUTE:
            return _execution(call)
        if call.step == ModelStep.LOAD:
            outputs = [_TOKEN, _bytes(MODEL_DESCRIPTION_BYTES)]
            return _blueprint("model load", LOAD_MODEL, [_bytes(call.file_bytes)], outputs)
        if call.step == ModelStep.CHOOSE_GEAR:
            facts = (_chosen_gear(call.description, call.choice),)
            return _blueprint("model gear", SWEEP_MODELS, [], [])._replace(facts=facts)
        return _blueprint("model unload", SWEEP_MODELS, [], [])
    except ValueError as error:
        raise AclError(Code.GE_PARAM_INVALID, str(error)) from None


def _execution(call: ModelCall) -> Blueprint:
    model = call.description
    for role, ports, given in (
        ("input", model.inputs, call.feeds),
        ("output", model.outputs, call.rooms),
    ):
        if not len(ports) == len(given) <= OPERANDS:
            raise ValueError(
                f"the model has {len(ports)} {role}s, and the dataset has {len(given)} buffers"
            )
    if model.gears:
        gear = _gear(call)
        shapes, results = gear.inputs, gear.outputs
    else:
        shapes = tuple(map(_shape_in_range, model.inputs, call.feeds))
        results = tuple(port.dims for port in model.outputs)

    inputs = [
        _fitting("input", port, _as_given(port, dims, feed), feed.size)
        for port, dims, feed in zip(model.inputs, shapes, call.feeds, strict=False)
    ]
    is_shaped = all(size >= 0 for dims in results for size in dims)
    if is_shaped:
        outputs = [
            _fitting("output", *each)
            for each in zip(model.outputs, results, call.rooms, strict=True)
        ]
        notes = _bytes(0)
    else:
        outputs = [_bytes(max(room, 0)) for room in call.rooms]
        notes = dense(DataType.INT64, (len(outputs) * (2 + TENSOR_RANK),))
    unread = [_bytes(0)] * (len(call.feeds) - len(inputs))
    blueprint = _blueprint(
        "model",
        EXECUTE_MODEL,
        [_bytes(call.file_bytes), _TOKEN, *inputs, *unread],
        [*outputs, notes],
        AttributeSpec("has_aipp", (any(port.aipp for port in model.inputs),)),
        AttributeSpec("is_shaped", (is_shaped,)),
        AttributeSpec("is_unallocated", (tuple(room == VARIES for room in call.rooms),)),
    )
    return blueprint._replace(facts=describe(_tensors(outputs, 0)) if is_shaped else ())


def _chosen_gear(model: ModelDescription, choice: GearChoice) -> int:
    """Check a gear setter's arguments, and return the index of the gear that they name."""
    kind, index, sizes = choice
    if not sizes:
        raise AclError(Code.INVALID_PARAM, "dimCount is not from 1 to 128")
    if kind != GearKind.DIMS and 0 in sizes:
        raise AclError(Code.INVALID_PARAM, "the batch size, the height or the width is 0")
    if kind != model.gear_kind:
        message = f"the model was converted without {_GEAR_FLAGS.get(kind)}"
        raise AclError(Code.GE_DYNAMIC_BATCH_SIZE_INVALID, message)
    if not 0 <= index < len(model.inputs) or model.inputs[index].name != GEAR_INPUT:
        raise AclError(Code.INVALID_PARAM, f"input {index} is not {GEAR_INPUT}")
    return _index_of((sizes,), [(gear.choice,) for gear in model.gears])


def _index_of(wanted: tuple[Dims, ...], gears: list[tuple[Dims, ...]]) -> int:
    if wanted in gears:
        return gears.index(wanted)
    given, *others = (
        "".join(f"[{','.join(map(str, dims))}]" for dims in each) for each in (wanted, *gears)
    )
    raise AclError(
        Code.GE_DYNAMIC_BATCH_SIZE_INVALID,
        f"{given:.200} is not a gear of the model "
        f"(add it with atc, or pad to one of {', '.join(others):.700})",
    )


def _gear(call: ModelCall) -> Gear:
    gears = call.description.gears
    if call.finds_gear:
        shapes = tuple(feed.dims for feed in call.feeds[:-1])
        return gears[_index_of(shapes, [gear.inputs for gear in gears])]
    for gear in gears:
        if gear.values == call.gear:
            return gear
    raise AclError(
        Code.GE_DYNAMIC_BATCH_SIZE_INVALID,
        "no gear has been chosen for this dataset (call aclmdlSetDynamicBatchSize, "
        "aclmdlSetDynamicHWSize or aclmdlSetInputDynamicDims first)",
    )


def _shape_in_range(port: Port, feed: Feed) -> Dims:
    if VARIES not in port.dims:
        return port.dims
    name, bounds = f"input {port.name!r:.200}", list(zip(port.least, port.most, strict=True))
    if not feed.has_dims:
        message = f"the shape of {name} varies (give it with aclmdlSetDatasetTensorDesc)"
        raise AclError(Code.INVALID_PARAM, message)
    if len(feed.dims) != len(bounds) or any(
        size < least or VARIES < most < size
        for size, (least, most) in zip(feed.dims, bounds, strict=True)
    ):
        allowed = ", ".join(str(a if a == b else b if b < 0 else f"{a}~{b}") for a, b in bounds)
        raise AclError(
            Code.INVALID_PARAM,
            f"{name} has shape {show(feed.dims):.200}, outside the model's [{allowed:.200}] "
            "(widen it with atc --input_shape)",
        )
    return feed.dims


def _as_given(port: Port, dims: Dims, feed: Feed) -> Dims:
    """The buffer of an input with dynamic AIPP need only be as large as the images in it."""
    return (min(feed.size, port.size),) if port.aipp == AippKind.DYNAMIC else dims


def _fitting(role: str, port: Port, dims: Dims, room: int) -> TensorSpec:
    name, spec = f"{role} {port.name!r:.200}", TensorSpec(port.dtype, Format.ND, dims, ())
    span = check_tensor(name, spec, MOVABLE, 0).layout.span
    if VARIES < room < span:
        raise ValueError(
            f"{name} needs {span} bytes for {prod(dims)} elements of {dtype_name(port.dtype)} in "
            f"shape {show(dims)}, and its buffer has {room}"
        )
    return spec


def _bytes(count: int) -> TensorSpec:
    return dense(DataType.UINT8, (count,))


def _tensors(specs: list[TensorSpec], first: int) -> list[Tensor]:
    return [check_tensor("a buffer", each, MOVABLE, at) for at, each in enumerate(specs, first)]


def _blueprint(
    name: str,
    function: str,
    inputs: list[TensorSpec],
    outputs: list[TensorSpec],
    *attributes: AttributeSpec,
) -> Blueprint:
    layouts = tuple(each.layout for each in _tensors(inputs + outputs, 0))
    recipe = Recipe(function, layouts[: len(inputs)], layouts[len(inputs) :], attributes)
    return Blueprint(name, (Piece(recipe),), tuple(each.span for each in layouts), ())
