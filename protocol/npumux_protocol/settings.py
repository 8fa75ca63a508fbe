"""A tenant's settings. They are environment variables, which the shim sends as it attaches."""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from itertools import takewhile
from typing import NamedTuple, TypeVar

from .codes import AclError, Code
from .durations import parse_duration
from .limits import GREATEST_TENANT_PRIORITY, LEAST_TENANT_PRIORITY
from .sizes import parse_size

NAME = "NPUMUX_NAME"
JOB = "NPUMUX_JOB"
PRIORITY = "NPUMUX_PRIORITY"
MEMORY = "NPUMUX_MEMORY"
VISIBLE_DEVICES = "ASCEND_RT_VISIBLE_DEVICES"
WEIGHT = "NPUMUX_WEIGHT"
CAP = "NPUMUX_CAP"
DEADLINE = "NPUMUX_DEADLINE"
STRICT = "NPUMUX_STRICT"
CHECK = "NPUMUX_CHECK"
VARIABLES = (NAME, JOB, PRIORITY, MEMORY, VISIBLE_DEVICES, WEIGHT, CAP, DEADLINE, STRICT, CHECK)

NAME_LENGTH = 256
LEAST_WEIGHT, GREATEST_WEIGHT = 0.01, 10_000

T = TypeVar("T")


class Settings(NamedTuple):
    name: str
    priority: int = 0
    quota_bytes: int | None = None
    visible_devices: str | None = None
    weight: float = 1.0
    cap: float | None = None
    deadline_ns: int | None = None
    is_strict: bool = False
    """Whether calls that the chip would refuse are refused, and not just warned about."""
    is_checked: bool = False
    checks_overflow: bool = False
    job: str = ""
    interpreter: str = ""
    """If the tenant is named after its script, the program that runs it, such as `python`."""


def parse_switch(text: str) -> bool:
    if text not in ("0", "1"):
        raise ValueError(f"{text!r:.80} is not 0 or 1")
    return text == "1"


def parse_name(text: str) -> str:
    if len(text) > NAME_LENGTH:
        raise ValueError(f"a name has at most {NAME_LENGTH} characters, not {len(text)}")
    return text


def parse_job(text: str) -> str:
    if not text.strip():
        raise ValueError("a job's name cannot be blank")
    return parse_name(text.strip())


def parse_numbers(text: str) -> tuple[int, ...]:
    """Read a list of devices or CPUs, such as `0,2-3`, in rising order."""
    numbers: set[int] = set()
    for part in text.split(","):
        match = re.fullmatch(r"\s*([0-9]{1,4})\s*(?:-\s*([0-9]{1,4})\s*)?", part)
        if match is None or int(match[1]) > int(match[2] or match[1]):
            raise ValueError(f"{text!r:.80} is not a list of numbers like 0,2-3")
        numbers.update(range(int(match[1]), int(match[2] or match[1]) + 1))
    return tuple(sorted(numbers))


def split_policy(text: str) -> tuple[str, int | None]:
    """Read a policy's name and its preemption level, if it has one, as in `share/2`."""
    name, slash, level = (each.strip().lower() for each in text.partition("/"))
    if slash and level not in ("1", "2", "3"):
        raise ValueError(f"the level in {text!r:.80} must be 1, 2 or 3")
    return name, int(level) if slash else None


def parse_priority(text: str) -> int:
    expected = f"a whole number from {LEAST_TENANT_PRIORITY} to {GREATEST_TENANT_PRIORITY}"
    try:
        priority = int(text)
    except ValueError:
        raise ValueError(f"{text!r} is not {expected}") from None
    if not LEAST_TENANT_PRIORITY <= priority <= GREATEST_TENANT_PRIORITY:
        raise ValueError(f"{priority} is not {expected}")
    return priority


def parse_weight(text: str) -> float:
    return _number(text, text, LEAST_WEIGHT, GREATEST_WEIGHT, "a number")


def parse_percent(text: str, least: float = 0, most: float = 100) -> float:
    """Read a percentage as a fraction: `30` and `30%` both give 0.3."""
    return _number(text, text.strip().removesuffix("%"), least, most, "a percentage") / 100


def parse_cap(text: str) -> float | None:
    cap = 1 if _is_none(text) else parse_percent(text, least=1)
    return None if cap > 0.999 else cap


def parse_floor(text: str) -> float | None:
    return (
        None if _is_none(text) or not parse_percent(text, most=90) else parse_percent(text, 1, 90)
    )


def parse_deadline(text: str) -> int | None:
    if _is_none(text):
        return None
    if not (deadline := parse_duration(text)):
        raise ValueError("a deadline must be longer than 0 (for no deadline, write none)")
    return deadline


def _is_none(text: str) -> bool:
    return text.strip().lower() == "none"


def _number(text: str, digits: str, least: float, most: float, kind: str) -> float:
    with suppress(ValueError):
        if least <= (number := float(digits)) <= most:
            return number
    raise ValueError(f"{text!r:.80} is not {kind} from {least} to {most}")


class Hint(NamedTuple):
    """A scheduling hint: its environment variable, its field of `Settings`, and its parser."""

    variable: str
    field: str
    parse: Callable[[str], float | None]


HINTS = {
    "priority": Hint(PRIORITY, "priority", parse_priority),
    "weight": Hint(WEIGHT, "weight", parse_weight),
    "cap": Hint(CAP, "cap", parse_cap),
    "deadline": Hint(DEADLINE, "deadline_ns", parse_deadline),
}


def visible_devices(text: str | None, devices: int) -> list[int]:
    """The devices that a process sees, by the vendor's reading of the variable.

    The list ends, silently, at the first character that is neither a digit nor a comma, or at the
    first item that is not a device.
    """
    if text is None:
        return list(range(devices))
    read = re.split("[^0-9,]", text, maxsplit=1)[0]
    items = takewhile(lambda item: re.fullmatch("[0-9]{1,9}", item), read.split(","))
    visible = list(takewhile(lambda device: device < devices, map(int, items)))
    if not visible or visible != sorted(set(visible)):
        raise AclError(
            Code.RT_NO_DEVICE,
            f"{VISIBLE_DEVICES} is {text!r:.80}: list devices from 0 to {devices - 1} in rising "
            "order, with commas and no spaces",
        )
    return visible


def decode_environment(variables: Iterable[tuple[str, bytes]]) -> dict[str, str]:
    return {name: value.decode(errors="replace") for name, value in variables}


def read_settings(environment: Mapping[str, str], program: str, script: str = "") -> Settings:
    """Read the settings. A blank variable is unset, and a bad one raises `ValueError`."""

    def read(variable: str, parse: Callable[[str], T], default: T) -> T:
        text = environment.get(variable, "").strip()
        try:
            return parse(text) if text else default
        except ValueError as error:
            raise ValueError(f"{variable}: {error}") from None

    checks_overflow = environment.get(CHECK) == "overflow"
    name = read(NAME, parse_name, "")
    return Settings(
        name=name or (script or program)[:NAME_LENGTH],
        priority=read(PRIORITY, parse_priority, 0),
        quota_bytes=read(MEMORY, parse_size, None),
        visible_devices=environment.get(VISIBLE_DEVICES),
        weight=read(WEIGHT, parse_weight, 1.0),
        cap=read(CAP, parse_cap, None),
        deadline_ns=read(DEADLINE, parse_deadline, None),
        is_strict=read(STRICT, parse_switch, False),
        is_checked=checks_overflow or read(CHECK, parse_switch, False),
        checks_overflow=checks_overflow,
        job=read(JOB, parse_job, ""),
        interpreter=program[:NAME_LENGTH] if script and not name else "",
    )
