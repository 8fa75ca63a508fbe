"""Tenants check their own results, while they and their engines are killed and stopped at random.

`CHAOS_FAULTS` sets the number of faults, and `CHAOS_SEED` their choice.
"""

import mmap
import os
import random
import signal
import time
from collections import Counter
from contextlib import suppress
from functools import partial
from itertools import count

import numpy as np
import psutil
import pytest

import acl
from rig.faults import idle_descriptors
from rig.hccl import FP32, SUM, Rank, root_info
from rig.processes import eventually
from rig.pyacl import Tensor, add_up, launch, ok, start

FAULTS = int(os.environ.get("CHAOS_FAULTS", "60"))
SEED = int(os.environ.get("CHAOS_SEED", "0"))
TENANTS = 20
PAIRS = 2
FAULTS_BETWEEN_CHECKS = 20
HEAP_SLACK_BYTES = 4 << 20
"""What the daemon's allocators may keep of all that they have freed."""

RIGHT, WRONG, LOST = range(3)
"""The ends that a tenant's round can have."""


def one_round(stream, rng):
    """A command that ran twice, in part or not at all would change the sum."""
    size, times = rng.choice([8, 64, 256, 520]), int(rng.integers(1, 8))
    left, right = rng.integers(-4, 5, (2, size, size)).astype(np.float32)
    tensors = x, y, product, total = [Tensor(each) for each in (left, right, left, right)]
    for _ in range(times):
        ok(launch("MatMul", [x, y], [product], stream))
        ok(launch("Add", [total, product], [total], stream))
    if status := acl.rt.synchronize_stream(stream):
        message = acl.get_recent_err_msg()
        assert (status, "engine died" in message) == (507015, True), message
        end = LOST
    else:
        end = RIGHT if np.array_equal(total.read(), right + times * (left @ right)) else WRONG
    for each in tensors:
        ok(acl.rt.free(each.address))
    return end


def check_results(tally, seed, pipe):
    rng = np.random.default_rng([SEED, seed])
    stream = start(device=seed % 2)
    # The rests leave room for less urgent tenants.
    while not pipe.poll(rng.uniform(0, 0.2)):
        tally[one_round(stream, rng)] += 1


def reduce_in_a_pair(tally, seed, number, pipe):
    """All-reduces until either rank is told to stop, or the collective fails by name."""
    ok(acl.rt.set_device(number))
    if number == 0:
        pipe.send(root_info())
    rank, rng = Rank.join(number, 2, pipe.recv()), np.random.default_rng([SEED, seed])
    pipe.send("joined")
    while True:
        both = rng.integers(-4, 5, (2, rng.choice([2, 1000, 1_200_000]))).astype(np.float32)
        both[:, 0] = pipe.poll(rng.uniform(0, 0.2))
        tensor = Tensor(both[number])
        if rank.attempt("AllReduce", tensor, tensor, both[0].size, FP32, SUM) or rank.synchronize():
            message = acl.get_recent_err_msg()
            assert "engine died" in message or f"rank {1 - number} (" in message, message
            tally[LOST] += 1
            return
        total = tensor.read()
        tally[RIGHT if np.array_equal(total[1:], both.sum(axis=0)[1:]) else WRONG] += 1
        if total[0]:
            return
        ok(acl.rt.free(tensor.address))


class Pair:
    """A job of two ranks. If one of them is struck, both must end by themselves."""

    def __init__(self, chaos):
        seed = next(chaos.seeds)
        self.tallies = np.ndarray((2, 3), np.int64, mmap.mmap(-1, 2 * 3 * 8))
        self.ranks = [
            chaos.daemon.tenant(
                partial(reduce_in_a_pair, self.tallies[number], seed, number),
                priority=chaos.random.choice([-1, 0, 0, 1]),
            )
            for number in range(2)
        ]
        info = self.ranks[0].recv()
        for rank in self.ranks:
            rank.send(info)
        assert [rank.recv() for rank in self.ranks] == ["joined"] * 2

    @property
    def has_failed(self):
        return any(rank.has_spoken() for rank in self.ranks)

    def end(self):
        for rank in self.ranks:
            with suppress(ConnectionError):
                rank.send()
        for rank in self.ranks:
            rank.result()
        assert not self.tallies[:, WRONG].any()


class Chaos:
    def __init__(self, daemon):
        self.daemon = daemon
        self.random = random.Random(SEED)
        # Shared, so that a tenant's word outlives it.
        self.tallies = np.ndarray((TENANTS, 3), np.int64, mmap.mmap(-1, TENANTS * 3 * 8))
        self.seeds = count()
        self.tenants = [self.admit(place) for place in range(TENANTS)]
        self.pairs = [Pair(self) for _ in range(PAIRS)]
        self.stopped = set()
        self.faults = Counter()

    def admit(self, place):
        program = partial(check_results, self.tallies[place], next(self.seeds))
        return self.daemon.tenant(program, priority=self.random.choice([-1, 0, 0, 1]))

    def strike(self):
        weights = {
            self.kill_tenant: 6,
            self.stop_tenant: 5,
            self.kill_rank: 2,
            self.kill_engine: 8,
            self.stop_engine: 5,
            self.kill_fork_server: 0.5,
            self.stop_fork_server: 1,
        }
        (fault,) = self.random.choices(list(weights), list(weights.values()))
        time.sleep(self.random.uniform(0, 0.05))
        with suppress(psutil.NoSuchProcess):
            if fault():
                self.faults[fault.__name__] += 1

    def kill_tenant(self):
        place = self.random.randrange(TENANTS)
        self.check_alive(self.tenants[place])
        self.tenants[place].kill()
        self.stopped.discard(place)
        self.tenants[place] = self.admit(place)
        return True

    def kill_rank(self):
        pair = self.pairs.pop(self.random.randrange(PAIRS))
        pair.ranks.pop(self.random.randrange(2)).kill()
        pair.ranks[0].result()
        assert not pair.tallies[:, WRONG].any()
        self.pairs.append(Pair(self))
        return True

    def stop_tenant(self):
        place = self.random.randrange(TENANTS)
        self.stopped.add(place)
        os.kill(self.tenants[place].pid, signal.SIGSTOP)
        return True

    def kill_engine(self):
        return self.signal("npumux-engine", signal.SIGKILL)

    def stop_engine(self):
        """Only the daemon continues it."""
        return self.signal("npumux-engine", signal.SIGSTOP)

    def kill_fork_server(self):
        return self.signal("npumux-forks", signal.SIGKILL)

    def stop_fork_server(self):
        return self.signal("npumux-forks", signal.SIGSTOP)

    def signal(self, name, number):
        """Most engines are idle, so those that are not are chosen first."""
        draw = self.random.random()
        found = self.daemon.named(name)
        found = [each for each in found if each.status() != psutil.STATUS_SLEEPING] or found
        if found:
            found[int(draw * len(found))].send_signal(number)
        return bool(found)

    def check_alive(self, tenant):
        assert not tenant.has_spoken(), tenant.recv()

    def check_service(self):
        """Each tenant that runs gets a right result, beside those that are stopped."""
        places = [place for place in range(TENANTS) if place not in self.stopped]
        before = self.tallies[places, RIGHT]

        def all_are_served():
            for tenant in self.tenants:
                self.check_alive(tenant)
            assert not self.tallies[:, WRONG].any()
            return (self.tallies[places, RIGHT] > before).all()

        eventually(all_are_served)
        for place in range(PAIRS):
            eventually(partial(self.is_pair_served, place, self.pairs[place].tallies.copy()))

    def is_pair_served(self, place, before):
        if self.pairs[place].has_failed:
            self.pairs[place].end()
            self.pairs[place], before[:] = Pair(self), 0
        return (self.pairs[place].tallies[:, RIGHT] > before[:, RIGHT]).all()

    def continue_tenants(self):
        while self.stopped:
            os.kill(self.tenants[self.stopped.pop()].pid, signal.SIGCONT)

    def end(self):
        self.check_service()
        for tenant in self.tenants:
            tenant.send()
        for tenant in self.tenants:
            tenant.result()
        for pair in self.pairs:
            pair.end()


def settle(daemon):
    """Serve one more tenant, which needs a fork server, and see that nothing else is left."""
    daemon.tenant(lambda _: add_up(start(), 5)).result()
    daemon.clear()
    assert [each.memory_used for each in daemon.devices()] == [0, 0]
    eventually(lambda: [each.name() for each in daemon.family()] == ["npumux-forks"])


@pytest.mark.timeout(120 + FAULTS)
def test_chaos(start_daemon):
    daemon = start_daemon("--memory", "1G")
    process = psutil.Process(daemon.process.pid)
    descriptors = idle_descriptors(daemon)
    Chaos(daemon).end()
    settle(daemon)
    resident = process.memory_info().rss

    chaos = Chaos(daemon)
    chaos.check_service()
    while (done := chaos.faults.total()) < FAULTS:
        while chaos.faults.total() < min(done + FAULTS_BETWEEN_CHECKS, FAULTS):
            chaos.strike()
        chaos.check_service()
        chaos.continue_tenants()
    chaos.end()
    settle(daemon)

    right, wrong, lost = chaos.tallies.sum(axis=0)
    growth = process.memory_info().rss - resident
    print(f"\n{dict(chaos.faults)}\nrounds: {right} right, {wrong} wrong, {lost} lost to a fault")
    print(f"the daemon grew by {growth >> 10} KiB")
    assert wrong == 0
    # A tenant whose engine ended with the fork server may have asked that one for its next, too.
    assert lost <= chaos.faults["kill_engine"] + 2 * TENANTS * chaos.faults["kill_fork_server"]
    eventually(lambda: idle_descriptors(daemon) == descriptors)
    assert growth <= HEAP_SLACK_BYTES
