"""Loads the optional libraries of an engine. Each has a module with `bind` and `use_threads`."""

from importlib import import_module
from types import ModuleType

_MODULES = {"images": ".images", "onnx": ".models.running", "torch": ".aten.running"}
"""Modules by the name of their extra, which is also the prefix of their functions' names."""

loaded: dict[str, ModuleType] = {}


def load(extra: str) -> None:
    """Import an extra's module. Raises `ImportError` with a message for the tenant."""
    try:
        loaded[extra] = import_module(_MODULES[extra], __package__)
    except ImportError as error:
        raise ImportError(
            f"the daemon needs npumux's extra `{extra}` for this: {error} "
            f'(install it where npumuxd is, with pip install ".[{extra}]" in the checkout)'
        ) from None
