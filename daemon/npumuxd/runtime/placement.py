"""Chooses devices for `npumux run --device`, before the program has started."""

from collections.abc import Sequence
from typing import NamedTuple

from npumux_protocol.codes import AclError, Code
from npumux_protocol.settings import Settings
from npumux_protocol.sizes import format_size

from .access.bookings import Booking
from .access.users import User
from .machine import Machine

_BUSY_STEP = 10
"""Devices that are this close, in percent, count as equally busy."""


class _Load(NamedTuple):
    """Loads are compared by these fields, in this order."""

    busy: int
    processes: int
    memory_bytes: int


def visible_numbers(machine: Machine, user: User, devices: Sequence[int]) -> str:
    """The value of `ASCEND_RT_VISIBLE_DEVICES` that shows the user just these devices."""
    count = len(machine.config.devices)
    for device in devices:
        if device not in range(count):
            message = f"there is no device {device}: they go from 0 to {count - 1}"
            raise AclError(Code.RT_NO_DEVICE, message)
        user.check_allowed(device)
    own = user.rule.visible(None, count)
    return ",".join(str(number) for number, device in enumerate(own) if device in devices)


def least_loaded(machine: Machine, user: User, asked: Settings, busy: Sequence[int]) -> Booking:
    """Picks among the devices that the program would see. `busy` has each one's recent percent."""
    busy_of, loads, obstacles = dict(enumerate(busy)), {}, []
    for device in user.rule.visible(asked.visible_devices, len(machine.config.devices)):
        booked = machine.bookings.on(device)
        load = _Load(
            round(busy_of.get(device, 0) / _BUSY_STEP) + len(booked) * 100 // _BUSY_STEP,
            machine.processes[device] + len(booked),
            machine.memory.used[device] + sum(each.memory_bytes for each in booked),
        )
        if obstacle := _obstacle(machine, user, device, load, asked.quota_bytes or 1):
            obstacles.append(f"device {device} {obstacle}")
        else:
            loads[device] = load
    if not loads:
        raise AclError(Code.RT_NO_DEVICE, f"no device has room: {'; '.join(obstacles)}")
    return Booking(min(loads, key=loads.__getitem__), asked.quota_bytes or 0)


def _obstacle(machine: Machine, user: User, device: int, load: _Load, size: int) -> str:
    most = machine.config.max_processes
    if faults := machine.faults.of_whole_device(device):
        return f"has a fault ({', '.join(sorted(faults))})"
    if most is not None and load.processes >= most:
        return f"has {most} processes, the most that it takes"
    if (free := machine.memory.capacities[device] - load.memory_bytes) < size:
        return f"has only {format_size(max(free, 0))} free"
    if not user.has_room_for(device):
        return f"is beyond this user's max_devices = {user.rule.max_devices}"
    return ""
