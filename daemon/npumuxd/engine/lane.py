"""An engine's end of a lane: it takes single launches straight from its tenant.

The daemon may close the lane at any moment, and must then know at once whether a launch is running.
So the engine takes a token from a pipe before it begins each launch, and another before it answers,
and the daemon closes the lane by taking all that are left. `server/lane.py` is the other half.
"""

import os
import select
import socket
from collections.abc import Callable, Container
from time import monotonic_ns

import zmq

from npumux_protocol.messages import LaneLaunch
from npumux_protocol.wire import CODEC, MalformedError

from .messages import (
    FINISHED,
    LANE_BUSY,
    LANE_REQUEST,
    LANE_REQUEST_BYTES,
    LANE_SIZE,
    LANE_STARTED,
    Declined,
    OpenLane,
    Report,
    Run,
)

_DONE = Report(1, "", ())
_EVENTS, _POLLIN = int(zmq.EVENTS), int(zmq.POLLIN)


class Lane:
    def __init__(self, daemon: socket.socket, page: memoryview, name: int, tenant_fd: int) -> None:
        """`tenant_fd` names the tenant's socket file, whose path this process may not know."""
        self._daemon = daemon.fileno()
        self._page = page
        self._request = page[LANE_REQUEST:].cast("B")
        self._socket = zmq.Context().socket(zmq.DEALER)
        self._socket.routing_id = b"%d" % name
        self._socket.maxmsgsize = LANE_REQUEST_BYTES
        self._socket.reconnect_ivl = -1
        self._socket.connect(f"ipc:///proc/self/fd/{os.dup(tenant_fd)}")
        self._poll = select.poll()
        for fd in (self._daemon, self._socket.fileno()):
            self._poll.register(fd, select.POLLIN)

    def serve(
        self, opening: OpenLane, tokens: int, defined: Container[int], run: Callable[[Run], Report]
    ) -> Report | Declined | None:
        """Runs launches until the daemon speaks, or must be told what this returns."""
        first, kernels = opening.first, dict(opening.kernels)
        page, number, busy_ns = self._page, first, 0
        while (packed := self._receive()) is not None:
            try:
                launch = CODEC.decode(packed)
            except MalformedError:
                return Declined()
            if type(launch) is not LaneLaunch:
                return Declined()
            if launch.number < first:
                continue  # It was sent on an earlier lane, and the daemon has seen to it.
            self._request[: len(packed)] = packed
            page[LANE_SIZE], page[FINISHED] = len(packed), 0
            page[LANE_STARTED] = started = monotonic_ns()
            kernel = kernels.get(launch.kernel, -1)
            if launch.number != number or kernel not in defined or not os.read(tokens, 1):
                return Declined()
            report = run(Run((kernel,), (launch.addresses,), (launch.scalars,), False))
            busy_ns += monotonic_ns() - started
            page[LANE_BUSY + (number + 1 - first) % 2] = busy_ns
            if report != _DONE or not os.read(tokens, 1):
                return report
            self._socket.send(b"%d" % number)
            number += 1
        return None

    def _receive(self) -> bytes | None:
        """The tenant's next message, or None if the daemon has sent one."""
        while not self._socket.get(_EVENTS) & _POLLIN:  # type: ignore[operator]
            for fd, _ in self._poll.poll():
                if fd == self._daemon:
                    return None
        return self._socket.recv()
