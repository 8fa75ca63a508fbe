"""Live control of tenants, jobs and devices.

A tenant is given by its id or its name, and a job by its name. With `job=True`, only a job is
meant, and the id of one of its tenants may stand for it.
"""

from typing import Literal, Unpack

import acl

from ._native.errors import value
from ._native.orders import Hints, give_order
from ._storage.streams import current_stream


def set_hints(
    tenant: int | str | None = None, *, job: bool = False, **hints: Unpack[Hints]
) -> None:
    """With no tenant, they are this process's."""
    if tenant is None:
        give_order("set", stream=current_stream()._handle, values=hints, job=job)
    else:
        give_order("set", tenant, values=hints, job=job)


def suspend(tenant: int | str, *, job: bool = False) -> None:
    give_order("suspend", tenant, job=job)


def resume(tenant: int | str, *, job: bool = False) -> None:
    give_order("resume", tenant, job=job)


def evict(tenant: int | str, *, job: bool = False) -> None:
    give_order("evict", tenant, job=job)


def inject(
    fault: Literal["kernel", "ecc", "hang", "oom", "lost", "reset"],
    tenant: int | str | None = None,
    *,
    device: int | None = None,
    at: int | None = None,
    job: bool = False,
) -> None:
    """Make a tenant or a device meet a fault: now, or at its Nth command from now.

    With neither, it is this process. A device is given by the daemon's number for it.
    """
    given = {"fault": fault, "device": device, "at": at}
    values = {key: each for key, each in given.items() if each is not None}
    if tenant is None and device is None:
        # The answer shows that this process is attached, and that its launches so far have arrived.
        value(acl.rt.query_device_status(0))
    give_order("inject", "" if tenant is None else tenant, values=values, job=job)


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
