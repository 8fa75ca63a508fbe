"""How a program takes its orders and gives its answers: as lines of JSON."""

import json
import sys
import time
from collections.abc import Callable
from select import select
from statistics import median


def serve(*functions: Callable[..., object]) -> None:
    """A line holds a function's name, and then its arguments."""
    by_name = {each.__name__: each for each in functions}
    _say("ready")
    while line := sys.stdin.readline():
        name, *arguments = json.loads(line)
        _say(by_name[name](*arguments))


def until_told(step: Callable[[], object]) -> list[float]:
    """When each step ended, but for the one that the order to stop fell in."""
    _say("running")
    ends = []
    while not select([sys.stdin], [], [], 0)[0]:
        step()
        ends.append(time.monotonic())
    sys.stdin.readline()
    return ends[:-1]


def seconds_of(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def median_seconds(action: Callable[[], object], count: int) -> float:
    return median(seconds_of(action) for _ in range(count))


def _say(answer: object) -> None:
    print(json.dumps(answer), flush=True)
