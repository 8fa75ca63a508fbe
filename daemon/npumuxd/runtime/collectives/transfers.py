"""The commands with which an engine carries out one rank's part of a collective."""

from array import array
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from itertools import count

import msgpack

from npumux_protocol.hccl import HCCL_ELEMENTS

from ...compiler.kernel import Kernel, Recipe
from ...effects import Compute
from .channels import Part
from .plans import Phase

SMALL_BYTES = 64 << 10
"""Getting this much takes less time than a round trip to an engine."""

_KERNEL_IDS = count(-1, -1)


@cache
def _kernel(function: str) -> Kernel:
    """Its id is negative, unlike that of any compiled kernel."""
    return Kernel(next(_KERNEL_IDS), function, Recipe("combine"))


@lru_cache(1024)
def _sized_kernel(function: str, operands: int, size: int) -> Kernel:
    return replace(_kernel(function), spans=(size,) * operands)


class Transfer:
    def __init__(self, part: Part, launch_epoch: int) -> None:
        self._part = part
        self._launch_epoch = launch_epoch
        """For a replay, it is later than the epoch of the call."""

    def steps(self) -> Iterator[Sequence[Compute]]:
        """Yields commands that must be run before it goes on, or none if it waits for others."""
        part, channel = self._part, self._part.channel
        while not part.is_first:
            yield ()
        commands: list[Compute] = []
        for index, phase in enumerate(part.plan.phases):
            piece = 0
            while piece < part.meeting.pieces[index]:
                round = channel.round
                commands += self._puts(phase, piece, round)
                # The last to arrive finds the others' data ready, and saves a round trip.
                gets_early = len(channel.arrived) == len(channel.ranks) - 1 and _is_small(phase)
                if gets_early:
                    commands += self._gets(phase, piece, round)
                if commands:
                    yield commands
                channel.arrive(part.seat)
                while channel.round == round:
                    yield ()
                commands = [] if gets_early else self._gets(phase, piece, round)
                piece += 1
        if commands:
            yield commands

    def _puts(self, phase: Phase, piece: int, round: int) -> list[Compute]:
        channel, staging = self._part.channel, self._part.member.staging
        most, half = channel.slot_bytes(phase), staging.address + channel.offsets[round % 2]
        done = piece * most
        return [
            self._combine(min(size - done, most), [half + slot * most, address + done])
            for (address, size), slot in phase.puts
            if size > done
        ]

    def _gets(self, phase: Phase, piece: int, round: int) -> list[Compute]:
        channel, windows = self._part.channel, self._part.member.windows
        most, half, commands = channel.slot_bytes(phase), channel.offsets[round % 2], []
        done = piece * most
        for (address, size), seats, slot in phase.gets:
            if size > done:
                offset = half + slot * most
                sources = [windows[channel.ranks[each]].address + offset for each in seats]
                commands.append(self._combine(min(size - done, most), [address + done, *sources]))
        return commands

    def _combine(self, size: int, addresses: list[int]) -> Compute:
        function, _, dtype, reduction, _ = self._part.plan.terms
        scalars = msgpack.packb((size, HCCL_ELEMENTS[dtype or 0].name, reduction))
        kernel = _sized_kernel(function, len(addresses), size)
        command = Compute(kernel, array("Q", addresses).tobytes(), scalars, 0, self._part.epoch)
        return self._part.stream.owner.frees.remapped(command, self._launch_epoch)


def _is_small(phase: Phase) -> bool:
    return sum(each.target.size * len(each.seats) for each in phase.gets) <= SMALL_BYTES
