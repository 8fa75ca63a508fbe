"""What would be a hang on real cards ends soon, with a message that names the cause."""

import json
import struct

import pytest

from npumux_protocol.codes import AclError
from npumux_protocol.messages import Advisory
from npumuxd.runtime.collectives.rank_tables import devices_by_rank
from rig.ranks import FP32, MS, SECOND, SUM, Cluster, Rank, connect

INVALID, TIMEOUT, REMOTE = 107000, 507048, 507057
E_PARA, E_TIMEOUT = 1, 9


def config(name, timeout=-1):
    head = struct.pack("QI20x128s156xi", 2240, 0xF0F0F0F0, name, timeout)
    return head.ljust(2240, b"\0")


def check(answer, code, *words):
    assert answer.code == code, answer
    for each in words:
        assert each in answer.message


@pytest.fixture
def cluster():
    return Cluster(3)


@pytest.fixture
def ranks(cluster):
    return cluster.ranks(config=config(b"world"))


@pytest.mark.parametrize(
    ("odd", "text"),
    [
        (("Reduce", 3, FP32, SUM, 0), "HcclReduce(count=3, FP32, SUM, root=0)"),
        (("Reduce", 4, 2, SUM, 0), "HcclReduce(count=4, INT32, SUM, root=0)"),
        (("Reduce", 4, FP32, 2, 0), "HcclReduce(count=4, FP32, MAX, root=0)"),
        (("Reduce", 4, FP32, SUM, 1), "HcclReduce(count=4, FP32, SUM, root=1)"),
        (("AllReduce", 4, FP32, SUM), "HcclAllReduce(count=4, FP32, SUM)"),
    ],
)
def test_ranks_that_disagree_fail_at_once(ranks, odd, text):
    totals = [each.all_reduce() for each in ranks]
    buffers = [[each.tensor(range(4))] * 2 for each in ranks]
    for number in (0, 2):
        ranks[number].call("Reduce", *buffers[number], 4, FP32, SUM, 0)
    message = (
        "the ranks disagree on call 2 of 'world': ranks 0 and 2 called "
        f"HcclReduce(count=4, FP32, SUM, root=0), but rank 1 called {text}"
    )
    check(ranks[1].attempt(odd[0], *buffers[1], *odd[1:]), INVALID, message)
    for number in (0, 2):
        check(ranks[number].synchronize(within=MS), INVALID, message)
    assert [each.peer.call("HcclGetCommAsyncError", each.comm) for each in ranks] == [E_PARA] * 3
    assert Advisory(f"a collective failed: {message}") in ranks[0].peer.notices
    assert totals == [3] * 3


def test_a_receive_must_match_its_send(ranks):
    ranks[0].call("Send", ranks[0].tensor([1, 2]), 2, FP32, 1)
    answer = ranks[1].attempt("Recv", ranks[1].tensor([0]), 1, FP32, 0)
    check(answer, INVALID, "rank 0 called HcclSend(count=2, FP32), but rank 1 called HcclRecv(")


def test_uneven_counts_must_match_pair_by_pair(ranks):
    def attempt(rank, sends, takes):
        buffers = rank.tensor(range(9)), rank.tensor(range(9))
        return rank.attempt("AlltoAllV", *buffers, (*sends, 0, 3, 6, *takes, 0, 3, 6), FP32, FP32)

    check(attempt(ranks[0], (1, 2, 3), (1, 1, 1)), 0)
    answer = attempt(ranks[2], (1, 1, 1), (2, 1, 1))
    check(answer, INVALID, "rank 0 sends 3 elements to rank 2, which expects 2")


@pytest.mark.parametrize("is_first", [True, False])
@pytest.mark.parametrize(
    ("leave", "text"),
    [
        (lambda rank: rank.peer.leave(), "has ended"),
        (lambda rank: rank.peer.call("HcclCommDestroy", rank.comm), "destroyed the communicator"),
        (lambda rank: rank.peer.call("aclrtResetDevice", 2), "has reset its device"),
    ],
)
def test_a_rank_that_leaves_is_named(ranks, leave, text, is_first):
    words = "rank 2 ('3', pid 103) of 'world'", text
    if is_first:
        leave(ranks[2])
        check(ranks[0].attempt("Barrier"), REMOTE, *words)
    else:
        ranks[0].call("Barrier")
        leave(ranks[2])
        check(ranks[0].synchronize(within=MS), REMOTE, *words)


def test_a_rank_that_leaves_when_it_is_done_harms_nobody(cluster, ranks):
    totals = [each.all_reduce() for each in ranks]
    ranks[2].peer.send(destroy := ranks[2].peer.request("HcclCommDestroy", ranks[2].comm))
    cluster.pass_time(MS, until=lambda: destroy.ticket in ranks[2].peer.answers)
    assert totals[2] == [3]
    ranks[2].peer.leave()
    ranks[0].call("Send", ranks[0].tensor([7]), 1, FP32, 1)
    ranks[1].call("Recv", target := ranks[1].tensor([0]), 1, FP32, 0)
    for rank in ranks[:2]:
        check(rank.synchronize(), 0)
        assert rank.peer.call("HcclGetCommAsyncError", rank.comm) == 0
    assert (totals[:2], ranks[1].view(target, 1)) == ([3, 3], [7])


def test_an_aborted_stream_fails_the_other_ranks(ranks):
    stream = ranks[1].peer.call("aclrtCreateStream")
    ranks[1].work(ms=1000, stream=stream)
    ranks[1].call("Barrier", stream=stream)
    ranks[0].call("Barrier")
    ranks[1].peer.send(ranks[1].peer.request("aclrtDestroyStreamForce", stream))
    check(ranks[0].synchronize(within=MS), REMOTE, "rank 1", "aborted", "HcclBarrier")


def test_a_buffer_that_is_freed_too_soon_fails_every_rank(ranks):
    ranks[0].work(ms=1)
    ranks[0].call("Broadcast", source := ranks[0].tensor([1]), 1, FP32, 0)
    ranks[0].peer.call("aclrtFree", source)
    for rank in ranks[1:]:
        rank.call("Broadcast", rank.tensor([0]), 1, FP32, 0)
    check(ranks[0].synchronize(), 507015, "freed before it ran")
    check(ranks[1].synchronize(), REMOTE, "rank 0", "freed before it ran")


def test_sends_that_all_come_before_their_receives_are_a_deadlock(ranks):
    for me, rank in enumerate(ranks):
        rank.call("Send", rank.tensor([1]), 1, FP32, (me + 1) % 3)
        rank.call("Recv", rank.tensor([0]), 1, FP32, (me - 1) % 3)
    waits = [f"from rank {me} to rank {(me + 1) % 3} in 'world') for rank" for me in range(3)]
    for rank in ranks:
        check(rank.synchronize(), TIMEOUT, "deadlock: ", *waits)


def test_a_deadlock_through_two_communicators_and_an_event(cluster):
    first, second = cluster.ranks([0, 1], config(b"a"))
    others = connect([first, second], config(b"b"))
    side = second.peer.call("aclrtCreateStream")
    first.call("Barrier")
    first.call("Barrier", comm=others[0])
    second.call("Barrier", comm=others[1], stream=side)
    event = second.peer.call("aclrtCreateEventExWithFlag", 1)
    second.peer.call("aclrtRecordEventWithFlag", event, side, 0)
    second.peer.call("aclrtStreamWaitEventWithFlag", second.stream, event, 0, 0)
    second.call("Barrier")
    check(first.synchronize(), TIMEOUT, "deadlock", "of 'a') for rank 1", "of 'b') for rank 0")


@pytest.mark.parametrize("timeout", [b"", b"0"])
def test_a_cycle_through_blocked_hosts_is_given_ten_seconds(cluster, timeout):
    first, second = cluster.ranks([0, 1], timeout=timeout)
    first.call("Barrier")
    second.call("Recv", second.tensor([0]), 1, FP32, 0)
    answers = first.follow(), second.follow()
    cluster.pass_time(10 * SECOND)
    assert [each() for each in answers] == [None, None]
    cluster.pass_time(SECOND)
    for answer in answers:
        if timeout:
            assert answer() is None
        else:
            check(answer(), TIMEOUT, "deadlock", "synchronises before it makes that call")


def test_a_slow_rank_is_no_deadlock(cluster, ranks):
    ranks[1].work(ms=30_000)
    ranks[0].call("Barrier")
    ranks[2].call("Barrier")
    answer = ranks[0].follow()
    ranks[1].synchronize(within=31 * SECOND)
    waiting = ranks[0].peer.status().collective
    assert waiting == "rank 0 in HcclBarrier (call 1 of 'world') waits for rank 1"
    ranks[1].call("Barrier")
    check(answer(), 0)
    assert ranks[0].peer.status().collective == ""
    cluster.pass_time(SECOND)
    assert cluster.runtime.deadline is None


@pytest.mark.parametrize(
    "options", [{"timeout": b"3"}, {"config": config(b"a", 3), "timeout": b"9"}]
)
def test_a_wait_times_out(cluster, options):
    first = cluster.ranks(**options)[0]
    first.call("Barrier")
    answer = first.synchronize(within=4 * SECOND)
    check(answer, TIMEOUT, "for ranks 1 and 2 for 3 s", "EI0002")
    assert answer.reached_ns >= 3 * SECOND
    assert first.peer.call("HcclGetCommAsyncError", first.comm) == E_TIMEOUT


def join(cluster, info, size, number, device, uid=1000, timeout=b""):
    peer = Rank(cluster.attach(uid), number, device).peer
    request = peer.request("HcclCommInitRootInfoConfig", size, info, number, b"", timeout, b"")
    peer.send(request)
    return lambda: peer.answers.get(request.ticket)


@pytest.fixture
def root(cluster):
    return Rank(cluster.attach(), 0, 0).peer


def test_a_rank_that_never_joins_is_named(cluster, root):
    answer = join(cluster, root.call("HcclGetRootInfo"), 2, 0, 0, timeout=b"150")
    cluster.pass_time(200 * SECOND, until=answer)
    check(answer(), TIMEOUT, "rank 1 did not join")
    assert cluster.now == 170 * SECOND
    assert [row.memory_used for row in cluster.runtime.status()[:3]] == [0] * 3


@pytest.mark.parametrize(
    ("second", "text"),
    [
        ((3, 1, 1), "rank 0 gave 2 ranks, but rank 1 gave 3"),
        ((2, 0, 1), "has joined already"),
        ((2, 1, 0), "both on device 0"),
    ],
)
def test_ranks_that_cannot_form_a_communicator_both_hear_why(cluster, root, second, text):
    first = join(cluster, info := root.call("HcclGetRootInfo"), 2, 0, 0)
    check(join(cluster, info, *second)(), INVALID, text)
    check(first(), REMOTE, text)


def test_root_info_is_for_one_user_and_ends_with_its_process(cluster, root):
    first = join(cluster, info := root.call("HcclGetRootInfo"), 2, 0, 0)
    check(join(cluster, info, 2, 1, 1, uid=1001)(), INVALID, "another user's")
    assert first() is None
    root.leave()
    check(first(), REMOTE, "made the root info")


def test_a_rank_that_ends_before_it_joins_a_sub_communicator_is_named(ranks):
    sub = ranks[0].peer.call("HcclCreateSubCommConfig", ranks[0].comm, (0, 2), 1, 0, b"", b"", b"")
    ranks[0].call("Barrier", comm=sub)
    ranks[2].peer.leave()
    check(ranks[0].synchronize(), REMOTE, "rank 2", "ended before it joined")


def table(*pairs, servers=1, **more):
    devices = [{"rank_id": rank, "device_id": device} for rank, device in pairs]
    return json.dumps({"server_list": [{"device": devices}] * servers, **more})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_rank_table_as_people_save_it(encoding):
    text = table(("1", " 0"), (0, "2"), status="completed").replace(", ", ",\r\n\t")
    assert devices_by_rank(text.encode(encoding)) == (2, 0)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("{", "not JSON"),
        ("[]", "server_list"),
        (table((0, 0), status="initializing"), "initializing"),
        (table((0, 0), servers=2), "2 servers"),
        (table((0, 0), (2, 1)), "from 0 to 1 once"),
        (table((0, 0), (1, 0)), "same device_id"),
        (table((0, "x")), "device_id"),
    ],
)
def test_a_bad_rank_table(text, problem):
    with pytest.raises(AclError, match=problem):
        devices_by_rank(text.encode())
