"""`--device`: has the daemon turn the choice into the vendor's list of visible devices."""

import os
import time
from collections.abc import Mapping
from typing import Literal

from npumux_protocol import settings
from npumux_protocol.limits import DEVICES_PER_DAEMON
from npumux_protocol.messages import ChooseDevices, DevicesChosen, Variable

from ..client import Client

Choice = tuple[int, ...] | Literal["auto"]

_LOOK_SECONDS = 0.2


def parse_choice(text: str) -> Choice:
    if text.strip().lower() == "auto":
        return "auto"
    try:
        devices = settings.parse_numbers(text)
    except ValueError:
        raise ValueError(f"{text!r:.80} is not auto, a device, or a list like 0,2-3") from None
    if max(devices) >= DEVICES_PER_DAEMON:
        raise ValueError(f"devices go from 0 to {DEVICES_PER_DAEMON - 1} at most")
    return devices


def with_devices(client: Client, choice: Choice, environment: Mapping[str, str]) -> dict[str, str]:
    """The environment in which a program sees only the chosen devices."""
    variables = tuple(
        Variable(name, os.fsencode(environment[name]))
        for name in (settings.MEMORY, settings.VISIBLE_DEVICES)
        if name in environment
    )
    if choice == "auto":
        question = ChooseDevices((), variables, _busy_percents(client))
    else:
        question = ChooseDevices(choice, variables, ())
    answer = client.ask_for_process(question)
    assert isinstance(answer, DevicesChosen)
    return {**environment, settings.VISIBLE_DEVICES: answer.visible}


def _busy_percents(client: Client) -> tuple[int, ...]:
    before, tenants = client.status()
    if not tenants:
        return ()
    began = time.monotonic()
    time.sleep(_LOOK_SECONDS)
    after, elapsed = client.status()[0], time.monotonic() - began
    return tuple(
        min(round(100 * (late.busy_seconds - early.busy_seconds) / elapsed), 100)
        for early, late in zip(before, after, strict=True)
    )
