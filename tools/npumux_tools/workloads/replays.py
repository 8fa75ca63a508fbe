"""Turns a profile's kernels into a timetable, by which a host launches them again.

The host keeps the profile's pace, and does not wait for the device within a phase. So if the device
is taken from it, its kernels queue up and later run without their gaps, as on hardware.
"""

from bisect import bisect_right
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

from npumuxd.scheduler.stream import Delay

from .inputs.profiles import Kernel

SHORTEST_GAP_NS = 10_000
"""A shorter gap is the device's own time to start a queued kernel, and nobody else could use it."""


class Burst(NamedTuple):
    """Kernels that run back to back. Its times count from the start of its phase."""

    start: int
    """When the host launches them."""
    end: int
    """When they end if nothing delays them."""
    kernels: list[Delay]


class Phase:
    """It ends when its kernels have run on every rank, and its length has passed."""

    def __init__(self, bursts: list[Burst], length: int) -> None:
        self.bursts = bursts
        self.length = length
        self.ends = [burst.end for burst in bursts]
        self.busy_before = [*accumulate((each.end - each.start for each in bursts), initial=0)]
        """The device time of the bursts before each one, and then of them all."""


class Replay:
    """Phases, and the totals for running them on devices that nobody else uses."""

    def __init__(self, *phases: Phase) -> None:
        self.phases = phases
        self.length = sum(phase.length for phase in phases)
        self.busy = sum(phase.busy_before[-1] for phase in phases)
        self.bursts = sum(len(phase.bursts) for phase in phases)


def replay_of(kernels: Sequence[Kernel], meets: bool) -> Replay:
    """A phase ends with each of the profile's steps and, if ranks meet, with each collective.

    A collective's time passes without holding the device, since it is spent on links and on peers.
    """
    cuts = {each.end for each in kernels if each.is_collective and meets}
    steps = [each for each in kernels if each.step is not None]
    cuts |= {later.start for earlier, later in pairwise(steps) if later.step != earlier.step}
    ends = sorted({*cuts, max(each.end for each in kernels)})
    groups: list[list[Kernel]] = [[] for _ in ends]
    for kernel in kernels:
        if not kernel.is_collective and kernel.end > kernel.start:
            groups[bisect_right(ends, kernel.start)].append(kernel)
    phases, origin = [], kernels[0].start
    for group, end in zip(groups, ends, strict=True):
        if (phase := _phase(group, origin, end)).length:
            phases.append(phase)
            origin += phase.length
    return Replay(*phases)


def _phase(kernels: Sequence[Kernel], origin: int, end: int) -> Phase:
    """Kernels on different streams may overlap. Each adds only what outlasts those before it."""
    bursts: list[Burst] = []
    busy_until = origin
    for kernel in kernels:
        if kernel.end > busy_until:
            if not bursts or kernel.start - busy_until >= SHORTEST_GAP_NS:
                busy_until = max(kernel.start, busy_until)
                bursts.append(Burst(busy_until - origin, 0, []))
            bursts[-1].kernels.append(Delay(kernel.end - busy_until))
            bursts[-1] = bursts[-1]._replace(end=kernel.end - origin)
            busy_until = kernel.end
    return Phase(bursts, max(busy_until, end) - origin)


@lru_cache(256)
def replay_of_commands(duration: int, repeat: int, launch: int) -> Replay:
    """Equal commands, each of which takes the host `launch` to send while earlier ones run."""
    command = Delay(duration)
    if duration >= launch:
        bursts = [Burst(launch, launch + duration * repeat, [command] * repeat)]
    else:
        starts = range(launch, launch * repeat + 1, launch)
        bursts = [Burst(start, start + duration, [command]) for start in starts]
    return Replay(Phase(bursts, bursts[-1].end))
