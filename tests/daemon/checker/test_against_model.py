"""Random programs against a model that draws the whole happens-before graph, and lists bytes.

NPUMUX_FUZZ_SEEDS=500 runs the long form.
"""

import os
from collections import defaultdict, deque
from itertools import combinations
from random import Random
from typing import NamedTuple

import pytest

from rig.checked import Program
from rig.core import Core

SEEDS = int(os.environ.get("NPUMUX_FUZZ_SEEDS", "40"))
HOST, BYTES, STEPS = "host", 192, 60


class Node(NamedTuple):
    stream: object
    reads: frozenset = frozenset()
    writes: frozenset = frozenset()


class Story:
    """Each step is played to the core and added to the graph, where its number is its line."""

    def __init__(self, seed, is_eager):
        self.random, self.program = Random(seed), Program(Core(), is_eager=is_eager)
        self.streams, self.memory = self.program.streams(3), self.program.malloc(BYTES)
        self.events = [self.program.call("aclrtCreateEventExWithFlag", 1) for _ in range(2)]
        self.nodes, self.before = [Node(HOST)], defaultdict(set)
        self.last, self.records, self.owed = {HOST: 0}, {}, deque()

    def add(self, node, *causes):
        line = len(self.nodes)
        self.nodes.append(node)
        self.before[line] = {self.last[HOST], self.last.get(node.stream, 0), *causes}
        self.last[node.stream] = line
        self.program.at(line)
        return line

    def rows(self, width, rows):
        pitch = width * self.random.choice([1, 2, 3])
        start = self.random.randrange(BYTES - pitch * rows)
        cells = frozenset(start + row * pitch + x for row in range(rows) for x in range(width))
        return self.memory + start, pitch, cells

    def copy(self, stream):
        shape = self.random.randint(1, 4), self.random.randint(1, 4)
        (to, to_pitch, writes), (start, pitch, reads) = self.rows(*shape), self.rows(*shape)
        self.add(Node(stream, reads, writes))
        self.program.copy(stream, to, start, *shape, to_pitch, pitch)

    def copy_now(self, _):
        address, _, cells = self.rows(size := self.random.randint(1, 9), 1)
        is_write = self.random.random() < 0.5
        self.add(Node(HOST, writes=cells) if is_write else Node(HOST, reads=cells))
        self.program.copy_now(*((address, 0) if is_write else (0, address)), size)

    def record(self, stream):
        event = self.random.choice(self.events)
        self.records[event] = self.add(Node(stream))
        self.program.record(stream, event)

    def wait(self, stream):
        event = self.random.choice(self.events)
        self.add(Node(stream), self.records.get(event, 0))
        self.program.wait(stream, event)

    def wait_before_record(self, stream):
        notify = self.program.call("aclrtCreateNotify", 0)
        self.owed.append((notify, self.add(Node(stream))))
        self.program.call("aclrtWaitAndResetNotify", notify, stream, 0)

    def pay(self, _):
        """Records the oldest notify that is waited for, in a stream that this cannot deadlock."""
        if self.owed:
            notify, wait = self.owed.popleft()
            waits = {wait, *(line for _, line in self.owed)}
            free = [each for each in self.streams if not waits & self.past(self.last.get(each, 0))]
            stream = self.random.choice(free or [self.program.peer.stream])
            self.before[wait].add(self.add(Node(stream)))
            self.program.call("aclrtRecordNotify", notify, stream)

    def synchronize(self, stream):
        while self.owed:
            self.pay(None)
        target = self.random.choice([stream, *self.events])
        self.add(Node(HOST), {**self.last, **self.records}.get(target, 0))
        self.program.synchronize(target)

    def past(self, line):
        found = [line]
        for each in found:
            found += self.before[each].difference(found)
        return set(found)

    def play(self):
        moves = {self.copy: 10, self.copy_now: 2, self.record: 4, self.wait: 4}
        moves |= {self.wait_before_record: 1, self.pay: 2, self.synchronize: 1}
        for move in self.random.choices([*moves], [*moves.values()], k=STEPS):
            move(self.random.choice(self.streams))
        self.synchronize(self.streams[0])
        return self

    def races(self):
        pasts = [self.past(line) for line in range(len(self.nodes))]
        return {
            frozenset((i, j))
            for (i, a), (j, b) in combinations(enumerate(self.nodes), 2)
            if (a.writes & (b.reads | b.writes) or a.reads & b.writes)
            and i not in pasts[j]
            and j not in pasts[i]
        }

    def is_repeated(self, line):
        """Whether its stream later makes the same access, which the checker keeps instead."""
        node = self.nodes[line]
        later = [each for each in self.nodes[line + 1 :] if each.stream == node.stream != HOST]
        return any(node.reads == each.reads or node.writes == each.writes for each in later)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_the_races_are_the_models_on_an_idle_device_and_a_busy_one(seed):
    idle, busy = (Story(seed, is_eager).play() for is_eager in (True, False))
    assert idle.program.findings == busy.program.findings
    found, expected = {frozenset(each[1:]) for each in busy.program.found}, busy.races()
    assert found <= expected
    assert all(any(map(busy.is_repeated, pair)) for pair in expected - found)


def test_the_stories_have_races_and_orderings_that_matter():
    story = Story(0, False).play()
    races = story.races()
    story.before.clear()
    assert 0 < len(races) < len(story.races()) / 2
