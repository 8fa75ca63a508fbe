"""Reads `--input_shape`, and the flags that list gears: the shapes a dynamic model accepts."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from npumux_protocol.limits import MODEL_GEARS
from npumux_protocol.models import VARIES, Dims, GearKind

_GEAR_FLAGS = {
    "dynamic_batch_size": GearKind.BATCH,
    "dynamic_image_size": GearKind.IMAGE,
    "dynamic_dims": GearKind.DIMS,
}


class Shape(NamedTuple):
    least: Dims
    most: Dims
    """The upper bound of each size, or `VARIES` where there is none."""

    @property
    def dims(self) -> Dims:
        return tuple(a if a == b else VARIES for a, b in zip(self.least, self.most, strict=True))


class Gears(NamedTuple):
    kind: GearKind
    shapes: dict[Dims, dict[str, Dims]]
    """For each gear's values, the inputs that `--input_shape` names, in its order."""


def items(text: str) -> list[str]:
    return [each.strip() for each in text.split(";") if each.strip()]


def read_shapes(text: str) -> dict[str, Shape]:
    shapes = {}
    for item in items(text):
        name, colon, sizes = (each.strip() for each in item.rpartition(":"))
        if not colon or name in shapes:
            raise ValueError(f"--input_shape has {item!r}: give each input once, as name:1,3,8")
        bounds = [_bounds(name, size) for size in sizes.strip("[]").split(",") if sizes]
        shapes[name] = Shape(tuple(each[0] for each in bounds), tuple(each[1] for each in bounds))
    return shapes


def read_gears(flags: Mapping[str, str], shapes: Mapping[str, Shape]) -> Gears:
    given = [name for name in _GEAR_FLAGS if name in flags]
    if not given:
        return Gears(GearKind.NONE, {})
    flag, kind = f"--{given[0]}", _GEAR_FLAGS[given[0]]
    if len(given) > 1:
        raise ValueError(f"{flag} cannot go with --{given[1]}")
    if any(VARIES < b != a for each in shapes.values() for a, b in zip(*each, strict=True)):
        raise ValueError(f"{flag} cannot go with a range in --input_shape")
    text = flags[given[0]]
    gears = [
        _numbers(flag, each)
        for each in items(text.replace(",", ";") if kind is GearKind.BATCH else text)
    ]
    if not 2 <= len(set(gears)) == len(gears) <= MODEL_GEARS:
        raise ValueError(f"{flag} needs from 2 to {MODEL_GEARS} gears, all different")
    return Gears(kind, {each: _filled(flag, kind, shapes, each) for each in gears})


def _filled(
    flag: str, kind: GearKind, shapes: Mapping[str, Shape], values: Dims
) -> dict[str, Dims]:
    """The inputs' shapes in one gear.

    A batch size or an image size fills the -1s of each input. The values of `--dynamic_dims` fill
    the -1s of all inputs in order.
    """
    counts = [count for each in shapes.values() if (count := each.dims.count(VARIES))]
    if kind is GearKind.DIMS:
        wanted, fits = f"{len(values)} sizes of -1 in all", sum(counts) == len(values)
    elif kind is GearKind.IMAGE:
        wanted, fits = "pairs, and -1 for a height and a width", set(counts) == {len(values)} == {2}
    else:
        wanted = "-1 as the first size of an input, and nowhere else,"
        fits = bool(counts) and not any(VARIES in each.dims[1:] for each in shapes.values())
    if not fits:
        raise ValueError(f"{flag} needs {wanted} in --input_shape")
    sizes = iter(values if kind is GearKind.DIMS else values * len(counts))
    return {
        name: tuple(next(sizes) if size == VARIES else size for size in shape.dims)
        for name, shape in shapes.items()
    }


def _bounds(name: str, size: str) -> tuple[int, int]:
    match = re.fullmatch(r"-1|([0-9]{1,12})(?:~([0-9]{1,12}|-1))?", "".join(size.split()))
    if match is None or (match[2] and VARIES < int(match[2]) < int(match[1])):
        raise ValueError(f"--input_shape gives {name} the size {size!r}: write 8, 1~8 or -1")
    return (int(match[1]), int(match[2] or match[1])) if match[1] else (0, VARIES)


def _numbers(flag: str, text: str) -> Dims:
    if not re.fullmatch(r"[1-9][0-9]{0,8}(,[1-9][0-9]{0,8})*", "".join(text.split())):
        raise ValueError(f"{flag} has the gear {text!r}, which is not a list of sizes from 1")
    return tuple(map(int, text.split(",")))
