"""The extras that an engine may have. Each is a module with `bind` and `use_threads`."""

from importlib import import_module
from types import ModuleType

_MODULES = {"onnx": ".models.running", "torch": ".aten.running"}
"""By the name of the extra, which also starts the names of its functions."""

loaded: dict[str, ModuleType] = {}


def load(extra: str) -> None:
    """Raises `ImportError`, in words for a tenant."""
    try:
        loaded[extra] = import_module(_MODULES[extra], __package__)
    except ImportError as error:
        raise ImportError(
            f"the daemon needs npumux's extra `{extra}` for this: {error} "
            f'(install it where npumuxd is, with pip install ".[{extra}]" in the checkout)'
        ) from None
