"""The ACL functions whose rules are in the daemon. Importing a module registers its own."""

from . import (  # noqa: F401
    callbacks,
    capture,
    devices,
    events,
    information,
    init,
    ipc,
    memory,
    notifies,
    options,
    streams,
    super_kernels,
)
from .dispatch import serve

__all__ = ["serve"]
