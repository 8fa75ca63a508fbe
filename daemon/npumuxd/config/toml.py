"""Reads the TOML files that people type, and says plainly what is wrong with one."""

import tomllib
from collections.abc import Callable
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from npumux_protocol import settings
from npumux_protocol.durations import parse_duration
from npumux_protocol.sizes import parse_size

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)

_MISTAKES_SHOWN = 10
_PLAINER = {
    "Field required": "it is missing",
    "it should be greater than or equal to 1000": "it should be 1us or more (1000000/s or less)",
    "it should be 1": "this npumux reads version 1",
}


def typed(parse: Callable[[str], T]) -> BeforeValidator:
    """Make a validator that reads a value with the parser of the matching flag."""
    return BeforeValidator(lambda value: parse(str(value)))


Duration = Annotated[int, typed(parse_duration)]
Priority = Annotated[int, typed(settings.parse_priority)]
Size = Annotated[int, typed(parse_size)]


class Table(BaseModel):
    """A TOML table. Keys may have any letter case, and hyphens in place of underscores."""

    model_config = ConfigDict(frozen=True, strict=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            raise ValueError(f"it must be a table, with keys among {', '.join(cls.model_fields)}")
        table = {}
        for spelled, value in given.items():
            key = spelled.lower().replace("-", "_")
            if key not in cls.model_fields:
                alike = get_close_matches(key, cls.model_fields, 1)
                hint = (
                    f"did you mean {alike[0]}?"
                    if alike
                    else f"it has {', '.join(cls.model_fields)}"
                )
                raise ValueError(f"there is no key {spelled!r:.80} ({hint})")
            if key in table:
                raise ValueError(f"{key} is given twice")
            table[key] = value
        return table

    def _check(self, needed: str, *keys: str) -> None:
        if getattr(self, needed) is None and (given := sorted(self.model_fields_set & {*keys})):
            raise ValueError(f"{given[0]} goes only with {needed}")


def read_toml(path: Path, model: type[M], most_bytes: int) -> M:
    """Read a TOML file into a model. Raises `ValueError`, with a line for each mistake."""
    text = read_text(path, most_bytes)
    try:
        return model.model_validate(tomllib.loads(text))
    except ValidationError as error:
        lines = []
        for mistake in error.errors()[:_MISTAKES_SHOWN]:
            key = "".join(
                f"[{each}]" if isinstance(each, int) else f".{each}" for each in mistake["loc"]
            )
            cause = (
                mistake["msg"].removeprefix("Value error, ").replace("Input should", "it should")
            )
            cause = _PLAINER.get(cause, cause)
            lines.append(": ".join(filter(None, [str(path), key.lstrip("."), cause])))
        raise ValueError("\n".join(lines)) from None
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path}: it is not TOML: {error}") from None


def read_text(path: Path, most_bytes: int) -> str:
    try:
        if path.exists() and not path.is_file():
            raise ValueError(f"{path}: it is not a plain file")
        if path.stat().st_size > most_bytes:
            raise ValueError(f"{path}: it is larger than {most_bytes >> 20} MiB")
        return path.read_text("utf-8-sig")
    except OSError as error:
        raise ValueError(f"{path}: {error.strerror}") from None
    except UnicodeError as error:
        raise ValueError(f"{path}: it is not UTF-8 text (save it as that): {error}") from None
