"""Serves a tenant's requests. Importing a module registers the ACL functions that it holds."""

from . import (  # noqa: F401
    callbacks,
    capture,
    collectives,
    communicators,
    configs,
    devices,
    events,
    information,
    init,
    ipc,
    memory,
    models,
    notifies,
    options,
    profiling,
    recovery,
    streams,
    super_kernels,
    virtual_memory,
)
from .requests import HANDLERS

__all__ = ["HANDLERS"]
