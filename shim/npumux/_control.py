"""Live control of tenants and devices. A tenant is given by its id or its name."""

from typing import Literal, Unpack

import acl

from ._native.errors import value
from ._native.orders import Hints, give_order
from ._storage.streams import current_stream


def set_hints(tenant: int | str | None = None, **hints: Unpack[Hints]) -> None:
    """With no tenant, they are this process's."""
    if tenant is None:
        give_order("set", stream=current_stream()._handle, values=hints)
    else:
        give_order("set", tenant, values=hints)


def suspend(tenant: int | str) -> None:
    give_order("suspend", tenant)


def resume(tenant: int | str) -> None:
    give_order("resume", tenant)


def evict(tenant: int | str) -> None:
    give_order("evict", tenant)


def inject(
    fault: Literal["kernel", "ecc", "hang", "oom", "lost", "reset"],
    tenant: int | str | None = None,
    *,
    device: int | None = None,
    at: int | None = None,
) -> None:
    """Make a tenant or a device meet a fault: now, or at its Nth command from now.

    With neither, it is this process. A device is given by the daemon's number for it.
    """
    given = {"fault": fault, "device": device, "at": at}
    values = {key: each for key, each in given.items() if each is not None}
    if tenant is None and device is None:
        # The answer shows that this process is attached, and that its launches so far have arrived.
        value(acl.rt.query_device_status(0))
    give_order("inject", "" if tenant is None else tenant, values=values)


def set_policy(
    name: str | None = None,
    *,
    floor: float | None = None,
    preempt: int | None = None,
    device: int | None = None,
) -> None:
    """For every device, unless one is given by the daemon's number for it."""
    values = {"name": name, "floor": floor, "preempt": preempt, "device": device}
    give_order("policy", values={key: each for key, each in values.items() if each is not None})
