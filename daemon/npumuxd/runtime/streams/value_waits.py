"""Streams that wait for a word of memory. Nothing announces a write, so the word is polled."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import count

from npumux_protocol.codes import Code
from npumux_protocol.enums import ValueTest

from ...effects import Effect, ReadWord
from ...scheduler.scheduler import Scheduler
from ...scheduler.stream import Failure, Nanoseconds, Point, Stream, Wait
from ..memory.allocator import Block, Holding

FIRST_PAUSE_NS = 50_000
LONGEST_PAUSE_NS = 1_000_000
"""For each wait of the tenant and each tenant that waits: a thousand reads a second in all."""

_WORD = 1 << 64
_TESTS: dict[int, Callable[[int, int], object]] = {
    ValueTest.GEQ: lambda word, value: (word - value) % _WORD < _WORD // 2,
    ValueTest.EQ: lambda word, value: word == value,
    ValueTest.AND: lambda word, value: word & value,
    ValueTest.NOR: lambda word, value: ~(word | value) % _WORD,
}


@dataclass(eq=False)
class ValueWait:
    holding: Holding
    block: Block
    address: int
    test: ValueTest
    value: int
    timeout_ns: Nanoseconds
    pause_ns: Nanoseconds = FIRST_PAUSE_NS
    point: Point = field(default_factory=Point)


class ValueWaits:
    def __init__(self, scheduler: Scheduler, effects: list[Effect]) -> None:
        self._scheduler = scheduler
        self._effects = effects
        self._tokens = count()
        self._waits: dict[int, ValueWait] = {}
        self._counts: Counter[Holding] = Counter()

    def begin(self, wait: ValueWait, stream: Stream) -> None:
        token = next(self._tokens)
        self._waits[token] = wait
        self._counts[wait.holding] += 1
        stream.do_next(Wait(wait.point, timeout_ns=wait.timeout_ns))
        self._read(token)

    def heard(self, token: int, word: int) -> None:
        wait, scheduler = self._waits[token], self._scheduler
        if not wait.point.waiters or _TESTS[wait.test](word, wait.value):
            self._end(token)
            scheduler.reach(wait.point)
        else:
            scheduler.alarms.set(scheduler.now + wait.pause_ns, partial(self._read, token))
            longest = LONGEST_PAUSE_NS * len(self._counts) * self._counts[wait.holding]
            wait.pause_ns = min(2 * wait.pause_ns, longest)

    def _end(self, token: int) -> None:
        holding = self._waits.pop(token).holding
        self._counts[holding] -= 1
        if not self._counts[holding]:
            del self._counts[holding]

    def _read(self, token: int) -> None:
        wait = self._waits[token]
        if wait.holding.is_live(wait.block):
            segment = wait.block.extent.segment.address
            offset = wait.address - segment
            self._effects.append(ReadWord(token, wait.holding.tenant, segment, offset))
        else:
            self._end(token)
            loss = Failure(Code.RT_AICORE_EXCEPTION, "a value wait names memory that was freed")
            self._scheduler.abandon(wait.point, loss)
