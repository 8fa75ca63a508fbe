"""The operators that installed packages add. Only the compile process and engines load them."""

from collections.abc import Iterable
from functools import cache
from importlib.metadata import entry_points
from typing import Any, Protocol

GROUP = "npumux.operators"


class InstalledOperator(Protocol):
    def infer(self, *inputs: Any, **attributes: Any) -> Iterable[tuple[Iterable[int], str]]: ...

    def compute(self, *operands: Any, **attributes: Any) -> None: ...


@cache
def installed_names() -> set[str]:
    return entry_points(group=GROUP).names


@cache
def installed_operator(name: str) -> InstalledOperator:
    operator: InstalledOperator = entry_points(group=GROUP)[name].load()
    return operator
