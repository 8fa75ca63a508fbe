"""Jobs that share devices, in virtual time: none deadlocks, and every schedule gives one result."""

import os
from functools import reduce
from random import Random

import numpy as np
import pytest

from npumuxd.runtime.access.rules import Identity
from npumuxd.runtime.collectives import communicators, plans, transfers
from npumuxd.scheduler.policies import POLICIES
from rig.ranks import FP32, MS, SECOND, SUM, Cluster, Rank

RANKS = 3
SEEDS = int(os.environ.get("NPUMUX_FUZZ_SEEDS", "1"))


@pytest.fixture
def _tiny_pieces(monkeypatch):
    monkeypatch.setattr(communicators, "STAGING_AREA_BYTES", 1024)
    monkeypatch.setattr(communicators, "_COLLECTIVE_BYTES", 512)
    monkeypatch.setattr(plans, "SPLIT_BYTES", 400)
    monkeypatch.setattr(transfers, "SMALL_BYTES", 200)


def script(random, ranks):
    """Each rank's calls, as functions, and each buffer with what it must hold in the end."""
    calls, expected = [[] for _ in ranks], []
    for _ in range(8):
        count, root = random.choice([1, 7, 70, 150]), random.randrange(RANKS)
        inputs = np.random.default_rng(random.getrandbits(32)).random((RANKS, RANKS, count), "f")
        total, kind = reduce(np.add, inputs), random.randrange(6)
        for me, rank in enumerate(ranks):
            own, out = rank.tensor(inputs[me].ravel()), rank.tensor(np.zeros(RANKS * count))
            after = (root + 1) % RANKS
            call, target, result = [
                (("AllReduce", own, own, count, FP32, SUM), own, total[0]),
                (("Broadcast", own, count, FP32, root), own, inputs[root, 0]),
                (("AllGather", own, out, count, FP32), out, inputs[:, 0]),
                (("ReduceScatter", own, out, count, FP32, SUM), out, total[me]),
                (("AlltoAll", own, count, FP32, out, count, FP32), out, inputs[:, me]),
                {
                    root: (("Send", own, count, FP32, after), own, inputs[me]),
                    after: (("Recv", out, count, FP32, root), out, inputs[root, 0]),
                }.get(me, (None, own, inputs[me])),
            ][kind]
            calls[me] += [call] * bool(call)
            expected.append((rank.view(target, result.size), result.ravel()))
    return calls, expected


@pytest.mark.usefixtures("_tiny_pieces")
@pytest.mark.parametrize("level", [1, 2, 3])
@pytest.mark.parametrize("policy", POLICIES)
def test_two_jobs_on_the_same_devices_finish_with_the_right_bits(policy, level):
    for seed in range(SEEDS):
        random = Random(f"{policy} {level} {seed}")
        cluster = Cluster(RANKS, policy, level, lambda r=random: r.choice([1, 50, 3000]) * 1000)
        queues, expected = [], []
        for _ in range(2):
            hints = {
                "priority": random.choices([-1, 0, 5], k=RANKS),
                "weight": random.choices([0.1, 1.0, 8.0], k=RANKS),
                "cap": random.choices([None, None, 0.3], k=RANKS),
                "deadline_ns": random.choices([None, 5 * MS], k=RANKS),
            }
            ranks = cluster.ranks(random.sample(range(RANKS), RANKS), **hints)
            calls, results = script(random, ranks)
            for rank, own in zip(ranks, calls, strict=True):
                queues.append((rank, own, [rank.stream, rank.peer.call("aclrtCreateStream")]))
            expected += results
        while pending := [each for each in queues if each[1]]:
            rank, calls, streams = random.choice(pending)
            if random.random() < 0.3:
                rank.work(random.choice([0.1, 4, 30]), random.choice(streams))
            rank.call(*calls.pop(0), stream=random.choice(streams))
            cluster.pass_time(random.choice([0, 0, 10_000, 2 * MS, 300 * MS]))
        for rank, _, streams in queues:
            for stream in streams:
                assert rank.synchronize(stream, within=60 * SECOND).code == 0
        for found, wanted in expected:
            assert found.tobytes() == wanted.tobytes(), f"with seed {seed}"


def hog(cluster, device, ms, priority=0):
    tenant = Rank(cluster.attach(priority=priority), 0, device)
    tenant.work(ms)
    return tenant


def test_a_rank_that_waits_holds_no_device():
    cluster = Cluster()
    early, _ = cluster.ranks(priority=9)
    early.all_reduce()
    assert hog(cluster, 0, ms=5).synchronize().reached_ns // MS == 5


@pytest.mark.parametrize("has_called", [True, False])
def test_a_waiting_rank_lends_its_urgency_to_every_late_one(has_called):
    cluster = Cluster(3)
    urgent, *late = cluster.ranks(priority=[9, 0, 0])
    for rank in late:
        hog(cluster, rank.number, ms=100, priority=5)
        rank.work(ms=10)
    total = urgent.all_reduce()
    cluster.pass_time(MS if has_called else 15 * MS)
    for rank in late:
        rank.all_reduce()
    assert urgent.synchronize().reached_ns // MS == (10 if has_called else 15)
    assert total == [3]


def test_urgent_work_stops_a_collective_in_the_middle():
    cluster = Cluster(transfer_ns=lambda: 50 * MS)
    ranks = cluster.ranks()
    totals = [each.all_reduce() for each in ranks]
    cluster.pass_time(10 * MS)
    assert hog(cluster, 0, ms=5, priority=9).synchronize().reached_ns == 15 * MS
    assert [each.synchronize().reached_ns for each in ranks] == [105 * MS] * 2
    assert totals == [2, 2]


def test_a_trace_shows_the_transfers_and_the_wait():
    cluster = Cluster()
    first, second = cluster.ranks()
    feed = cluster.runtime.begin_trace(Identity(0))
    first.all_reduce()
    cluster.pass_time(MS)
    second.all_reduce()
    first.synchronize()
    cluster.runtime.end_trace(feed)
    names = [each.name for each in feed.spans if each.tenant == first.peer.id]
    assert names == ["HcclAllReduce", "waiting for other ranks", "HcclAllReduce"]
