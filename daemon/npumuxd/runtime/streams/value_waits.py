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
from ...scheduler.stream import Account, Failure, Fence, Nanoseconds, Stream, Wait
from ..memory.allocator import Allocator
from ..memory.blocks import Block

FIRST_PAUSE_NS = 50_000
LONGEST_PAUSE_NS = 1_000_000
"""It is multiplied by the number of waits, so that there are a thousand reads a second in all."""

_WORD = 1 << 64
_TESTS: dict[int, Callable[[int, int], object]] = {
    ValueTest.GEQ: lambda word, value: (word - value) % _WORD < _WORD // 2,
    ValueTest.EQ: lambda word, value: word == value,
    ValueTest.AND: lambda word, value: word & value,
    ValueTest.NOR: lambda word, value: ~(word | value) % _WORD,
}


def meets(test: ValueTest, value: int, word: int) -> bool:
    return bool(_TESTS[test](word, value))


@dataclass(eq=False)
class ValueWait:
    account: Account
    allocator: Allocator
    block: Block
    address: int
    test: ValueTest
    value: int
    timeout_ns: Nanoseconds
    pause_ns: Nanoseconds = FIRST_PAUSE_NS
    fence: Fence = field(default_factory=Fence)


class ValueWaits:
    def __init__(self, scheduler: Scheduler, effects: list[Effect]) -> None:
        self._scheduler = scheduler
        self._effects = effects
        self._tokens = count()
        self._waits: dict[int, ValueWait] = {}
        self._counts: Counter[Allocator] = Counter()

    def begin(self, wait: ValueWait, stream: Stream) -> None:
        token = next(self._tokens)
        self._waits[token] = wait
        self._counts[wait.allocator] += 1
        stream.do_next(Wait(wait.fence, timeout_ns=wait.timeout_ns))
        self._read(token)

    def heard(self, token: int, word: int) -> None:
        wait, scheduler = self._waits[token], self._scheduler
        if not wait.fence.waiters or meets(wait.test, wait.value, word):
            self._end(token)
            scheduler.reach(wait.fence)
        else:
            scheduler.call_later(wait.account, wait.pause_ns, partial(self._read, token))
            longest = LONGEST_PAUSE_NS * len(self._counts) * self._counts[wait.allocator]
            wait.pause_ns = min(2 * wait.pause_ns, longest)

    def _end(self, token: int) -> None:
        allocator = self._waits.pop(token).allocator
        self._counts[allocator] -= 1
        if not self._counts[allocator]:
            del self._counts[allocator]

    def _read(self, token: int) -> None:
        wait = self._waits[token]
        if wait.allocator.is_live(wait.block):
            segment, offset = wait.block.position_of(wait.address)
            self._effects.append(ReadWord(token, wait.allocator.tenant, segment, offset))
        else:
            self._end(token)
            cause = Failure(Code.RT_AICORE_EXCEPTION, "a value wait names memory that was freed")
            self._scheduler.cancel(wait.fence, cause)
