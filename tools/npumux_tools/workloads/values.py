"""The kinds of value in a workload file that are more than a number or a duration."""

import re
import shlex
from functools import partial
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainValidator,
    TypeAdapter,
    model_validator,
)

from npumux_protocol import settings
from npumux_protocol.durations import DAY_NS, parse_duration
from npumuxd.config.toml import Duration, Table, typed

MOST_REPEATS = 1_000_000


def _mean_gap(text: str) -> int:
    count, slash, unit = text.partition("/")
    if not slash or not re.fullmatch(r"\d{1,9}(\.\d{1,9})?", count.strip()) or not float(count):
        raise ValueError(f"{text!r:.80} is not a rate: write it like 100/s or 5/min")
    return round(parse_duration(f"1{unit}") / float(count))


def _operand(text: str) -> tuple[str, tuple[int, ...]]:
    match = re.fullmatch(r"(\w+)\[((?:\d{1,9},)*\d{1,9})?\]", "".join(text.lower().split()))
    if match is None:
        raise ValueError(f"{text!r:.80} is not a tensor: write it like float32[256, 256]")
    return match[1], tuple(map(int, re.findall(r"\d+", match[2] or "")))


def _offset(text: str) -> int:
    """Read a time within a log, which may begin with days, as in `12d 9h`."""
    if match := re.fullmatch(r"\s*(\d{1,5}) ?d\b(.*)", text.lower()):
        return int(match[1]) * DAY_NS + parse_duration(match[2].strip() or "0")
    return parse_duration(text)


def _rising(pair: list[int]) -> list[int]:
    if len(pair) != 2 or pair[0] > pair[1]:
        raise ValueError("it must be two values, the smaller one first")
    return pair


def _listed(given: Any) -> Any:
    return given if isinstance(given, list) else [given]


Listed = BeforeValidator(_listed)
"""Lets a single value stand for a list of one."""
Lowered = typed(lambda text: text.strip().lower())
Gap = Annotated[int, Field(ge=1000), typed(parse_duration)]
Rate = Annotated[int, Field(ge=1000), typed(_mean_gap)]
"""It is kept as the mean gap, in nanoseconds."""
Repeats = Annotated[int, Field(ge=1, le=MOST_REPEATS)]
Percent = Annotated[float, typed(settings.parse_percent)]
Weight = Annotated[float, typed(settings.parse_weight)]
Factor = Annotated[float, Field(ge=1e-6, le=1e6)]
Unit = Annotated[Literal["ns", "us", "ms", "s"], Lowered]
Operand = Annotated[tuple[str, tuple[int, ...]], typed(_operand)]
Window = Annotated[list[Annotated[int, typed(_offset)]], AfterValidator(_rising)]
StepRange = Annotated[
    list[int],
    AfterValidator(_rising),
    BeforeValidator(lambda each: each if isinstance(each, list) else [each, each]),
]
Words = Annotated[
    list[str],
    Field(min_length=1),
    BeforeValidator(lambda each: shlex.split(each) if isinstance(each, str) else each),
]


class Varying(Table):
    """A number of repeats that differs by request. It comes from a column or a distribution."""

    column: str | None = None
    scale: Factor = 1
    exponential: Repeats | None = None
    lognormal: Repeats | None = None
    sigma: Annotated[float, Field(gt=0, le=5)] = 1
    uniform: Annotated[list[Repeats], AfterValidator(_rising)] | None = None
    choice: Annotated[list[Repeats], Field(min_length=1)] | None = None

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        kinds = {"column", "exponential", "lognormal", "uniform", "choice"}
        if len(self.model_fields_set & kinds) != 1:
            raise ValueError(
                "give exactly one of column, exponential, lognormal, uniform and choice"
            )
        self._check("column", "scale", "unit")
        self._check("lognormal", "sigma")
        return self


class VaryingDuration(Varying):
    """A duration that differs by request."""

    unit: Unit | None = None
    exponential: Gap | None = None
    lognormal: Gap | None = None
    uniform: Annotated[list[Duration], AfterValidator(_rising)] | None = None
    choice: Annotated[list[Gap], Field(min_length=1)] | None = None


def _number_or_table(number: TypeAdapter[int], table: type[Varying], given: Any) -> int | Varying:
    """Choose by the value's type, so that a mistake is reported once and not for each choice."""
    if isinstance(given, dict):
        return table.model_validate(given)
    return number.validate_python(given, strict=True)


AnyRepeats = Annotated[
    int | Varying, PlainValidator(partial(_number_or_table, TypeAdapter(Repeats), Varying))
]
AnyDuration = Annotated[
    int | VaryingDuration,
    PlainValidator(partial(_number_or_table, TypeAdapter(Gap), VaryingDuration)),
]
