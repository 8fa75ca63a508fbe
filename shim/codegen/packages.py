"""The `npumux` and `torch_atb` packages. They are copied, so that any environment can use them."""

from collections.abc import Iterator
from pathlib import Path

import npumux_protocol

from . import BANNER

_SHIM = Path(__file__).parent.parent
_TARGET = "toolkit/python/site-packages"
_TABLES = (
    *("aipp", "codes", "dtypes", "enums", "findings", "fusion", "images", "limits", "messages"),
    "models",
)
"""What `npumux` needs of the protocol, which a tenant's environment may lack."""


def files() -> Iterator[tuple[str, str]]:
    for package in ("npumux", "torch_atb"):
        yield f"{_TARGET}/{package}/py.typed", ""
        for path in (_SHIM / package).rglob("*.py"):
            yield f"{_TARGET}/{path.relative_to(_SHIM)}", path.read_text()
    yield f"{_TARGET}/npumux/_protocol/__init__.py", f'"""{BANNER}"""\n'
    for name in _TABLES:
        source = Path(npumux_protocol.__file__).with_name(f"{name}.py")
        yield f"{_TARGET}/npumux/_protocol/{name}.py", source.read_text()
