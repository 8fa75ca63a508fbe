"""The daemon's end of a lane, on which a tenant's launches go straight to its engine.

A lane is open only while the daemon sleeps. Whatever wakes the daemon closes it first, and the core
is then told what the lane did, as of the times when that happened. So the core never has to know
that a lane is open, and a launch that is still running becomes a command like any other.
"""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import count
from time import monotonic_ns

from npumux_protocol.limits import LAUNCHES_A_LANE
from npumux_protocol.messages import LaneClosed, LaneOpened

from ..effects import OfferLane
from ..engine.messages import LANE_BUSY, LANE_REQUEST, LANE_SIZE, LANE_STARTED, OpenLane
from ..runtime.inputs import Input, LaneAdopted, LaneUsed
from ..scheduler.stream import Nanoseconds
from .engines import EngineProcess
from .sessions import Session, Sessions

_TOKENS = 2 * LAUNCHES_A_LANE
"""Each is a byte in a pipe. Even the smallest pipe holds this many."""

_first_numbers = count(1, _TOKENS)


class Lane:
    def __init__(self, offer: OfferLane, session: Session, engine: EngineProcess) -> None:
        """Opens the lane. Raises `OSError` if the host refuses that."""
        self._offer = offer
        self._engine = engine
        self._first = next(_first_numbers)
        self._opened_at = monotonic_ns()
        with ExitStack() as temporary:
            socket_file = os.open(session.channel.lane_path, os.O_PATH)
            temporary.callback(os.close, socket_file)
            self._tokens, filler = os.pipe()
            temporary.callback(os.close, filler)
            os.write(filler, bytes(_TOKENS))
            opening = OpenLane(self._first, offer.engine, tuple(offer.kernels.items()))
            engine.open_lane(opening, self._tokens, socket_file)

    @property
    def announcement(self) -> LaneOpened:
        offer = self._offer
        return LaneOpened(offer.ticket, offer.stream, offer.engine, self._first)

    def close(self, sessions: Sessions) -> Iterator[tuple[Nanoseconds, Input]]:
        """Yields what the core must be told, and as of when."""
        finished, is_running = divmod(_TOKENS - len(os.read(self._tokens, _TOKENS)), 2)
        os.close(self._tokens)
        tenant, page, end = self._offer.tenant, self._engine.page, monotonic_ns()
        sessions.tell(tenant, [LaneClosed()])
        if is_running:
            end = min(max(page[LANE_STARTED], self._opened_at), end)
        if finished:
            busy_ns = min(page[LANE_BUSY + finished % 2], end - self._opened_at)
            latest = self._first + finished - 1
            yield end - busy_ns, LaneUsed(tenant, self._offer.stream, finished, latest, busy_ns)
        if is_running:
            self._engine.adopt_launch()
            request = page[LANE_REQUEST:].tobytes()[: page[LANE_SIZE]]
            yield end, LaneAdopted(tenant, self._offer.stream, request)
