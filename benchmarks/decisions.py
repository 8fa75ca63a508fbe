"""What a scheduling decision costs, in the pure core, as more streams are ready."""

import time
from functools import partial

from npumuxd.scheduler.device import Level
from npumuxd.scheduler.policies.fair_queue import SLICE_NS
from npumuxd.scheduler.policies.priority import Priority
from npumuxd.scheduler.scheduler import Scheduler
from npumuxd.scheduler.stream import Account, Delay, Hints, Stream

from .rows import Row, duration, interleaved, ratio_row

TURNS = 4000


def measure() -> list[Row]:
    results = interleaved(*(partial(_seconds_a_turn, each) for each in (1000, 10, 10)))
    return [ratio_row("A decision with 1,000 ready streams, over 10", "≤ 2", duration, *results)]


def _seconds_a_turn(tenants: int) -> float:
    """They are equals, and each command takes a whole turn, after which the device moves on."""
    scheduler = Scheduler(1, Priority, Level.MIDWAY, [])
    for number in range(tenants):
        stream = Stream(Account(number, Hints()), 0, 0)
        scheduler.submit_work(stream, [Delay(SLICE_NS)] * (TURNS // tenants + 1))
    scheduler.decide()
    start = time.perf_counter()
    for turn in range(TURNS):
        scheduler.advance((turn + 1) * SLICE_NS)
    return (time.perf_counter() - start) / TURNS
