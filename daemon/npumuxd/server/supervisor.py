"""Reports the daemon's state to systemd, if systemd started it. See sd_notify(3)."""

import os
import socket
from collections.abc import Callable
from contextlib import suppress
from time import monotonic_ns

from .poller import Poller

_STATUS_DELAY_NS = 200_000_000


class Supervisor:
    def __init__(self, poller: Poller, describe: Callable[[], str]) -> None:
        self._poller = poller
        self._describe = describe
        self._is_status_due = False
        # These variables are removed, so that no child process can report in the daemon's name.
        name = os.environ.pop("NOTIFY_SOCKET", "")
        self._address = "\0" + name[1:] if name.startswith("@") else name
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        patience_us = int(os.environ.pop("WATCHDOG_USEC", "0"))
        if os.environ.pop("WATCHDOG_PID", str(os.getpid())) == str(os.getpid()) and patience_us:
            self._feed_watchdog(patience_us * 1000 // 3)

    def ready(self) -> None:
        self._say("READY=1", f"STATUS={self._describe()}")

    def reloading(self) -> None:
        self._say("RELOADING=1", f"MONOTONIC_USEC={monotonic_ns() // 1000}")

    def stopping(self) -> None:
        self._say("STOPPING=1", f"STATUS={self._describe()}")

    def status_changed(self) -> None:
        if self._address and not self._is_status_due:
            self._is_status_due = True
            self._poller.call_later(_STATUS_DELAY_NS, self._say_status)

    def _say_status(self) -> None:
        self._is_status_due = False
        self._say(f"STATUS={self._describe()}")

    def _feed_watchdog(self, period_ns: int) -> None:
        """Ping the watchdog from the main loop, so that a stuck loop gets the daemon restarted."""
        self._say("WATCHDOG=1")
        self._poller.call_later(period_ns, lambda: self._feed_watchdog(period_ns))

    def _say(self, *lines: str) -> None:
        if self._address:
            with suppress(OSError):
                self._socket.sendto("\n".join(lines).encode(), self._address)
