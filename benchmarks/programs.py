"""The tenants. Each takes its orders, and gives its answers, as lines of JSON.

Run as `python -m benchmarks.programs service|batch SIZE`.
"""

import json
import sys
import time
from collections import deque
from select import select

import acl

from .chain import Chain, check, value

COMMANDS_PER_REQUEST = 10


def say(answer: object) -> None:
    print(json.dumps(answer), flush=True)


def service(chain: Chain) -> None:
    """Serves a request each period, and skips those that come while it is busy."""
    for line in sys.stdin:
        seconds, period = json.loads(line)
        latencies = []
        start = time.monotonic()
        while (begun := time.monotonic()) < start + seconds:
            for _ in range(COMMANDS_PER_REQUEST):
                chain.extend()
            check(acl.rt.synchronize_stream(chain.stream))
            latencies.append(time.monotonic() - begun)
            chain.verify_and_restart()
            time.sleep(period - (time.monotonic() - start) % period)
        say(latencies)


def batch(chain: Chain) -> None:
    """Keeps some products queued from one line to the next, and notes when each one ends."""
    while line := sys.stdin.readline():
        events = deque(value(acl.rt.create_event()) for _ in range(json.loads(line)))
        for event in events:
            chain.extend()
            check(acl.rt.record_event(event, chain.stream))
        say("running")
        ends = []
        while not select([sys.stdin], [], [], 0)[0]:
            check(acl.rt.synchronize_event(events[0]))
            ends.append(time.monotonic())
            chain.extend()
            check(acl.rt.record_event(events[0], chain.stream))
            events.rotate(-1)
        sys.stdin.readline()
        check(acl.rt.synchronize_stream(chain.stream))
        for event in events:
            check(acl.rt.destroy_event(event))
        chain.verify_and_restart()
        say(ends)


def main(role: str, size: str) -> None:
    chain = Chain(int(size))
    for _ in range(2):
        chain.extend()
    check(acl.rt.synchronize_stream(chain.stream))
    chain.verify_and_restart()
    say("ready")
    {"service": service, "batch": batch}[role](chain)


if __name__ == "__main__":
    main(*sys.argv[1:])
