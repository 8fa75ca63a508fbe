"""Jobs and users' caps, in virtual time."""

from dataclasses import replace

import pytest

from npumux_protocol import messages as m
from npumux_protocol.codes import AclError, Code
from npumux_protocol.settings import Settings
from npumuxd.runtime.access.rules import Identity, Rule, Rules
from rig.core import Core

ROOT, OWNER, OTHER = 0, 1000, 1001
MIB, MS = 1 << 20, 1_000_000


@pytest.fixture
def core():
    return Core()


def member(core, uid=ROOT, **settings):
    peer = core.attach(uid, **settings)
    peer.call("aclrtSetDevice", 0)
    return peer


def keep_busy(peer, stream=None):
    """Queues ten seconds of work, in commands of 10 ms."""
    delay = peer.ask(peer.operator("Delay", [], [["microseconds", [10_000]]])).results[0]
    peer.send(*[m.Launch(stream or peer.stream, delay, b"", b"")] * 1000)
    return peer


def hogs(core, count, uid=ROOT, **settings):
    return [keep_busy(member(core, uid, **settings)) for _ in range(count)]


def shares(core, *groups):
    """Each group's share of the next two seconds, in percent."""

    def seconds():
        return [sum(peer.status().device_seconds for peer in group) for group in groups]

    before = seconds()
    for _ in range(200):
        core.advance(10 * MS)
    return [50 * (late - early) for early, late in zip(before, seconds(), strict=True)]


def about(*percents):
    return pytest.approx(percents, abs=1.5)


def allocate(peer, size):
    return peer.ask(peer.request("aclrtMallocAlign32", size, 0))


@pytest.mark.parametrize("policy", ["priority", "share", "deadline", "feedback", "none"])
def test_a_jobs_processes_share_one_cap_and_others_have_one_each(core, policy):
    core.order("policy", name=policy)
    assert shares(core, hogs(core, 3, job="a", cap=0.3)) == about(30)
    core.order("evict", "a")
    assert shares(core, hogs(core, 3, cap=0.3)) == about(90)


@pytest.mark.parametrize(("policy", "expected"), [("share", 75), ("priority", 50)])
def test_more_processes_win_a_job_nothing(core, policy, expected):
    core.order("policy", name=policy)
    job, lone = hogs(core, 4, job="a", weight=3), hogs(core, 1)
    assert shares(core, job, lone) == about(expected, 100 - expected)
    assert shares(core, *zip(job)) == about(*[expected / 4] * 4)


def test_a_stream_with_hints_of_its_own_stays_in_the_job(core):
    core.order("policy", name="share")
    (peer,), lone = hogs(core, 1, job="a"), hogs(core, 1)
    for _ in range(3):
        stream = peer.call("aclrtCreateStream")
        core.order("set-stream", stream=stream, cap=90)
        keep_busy(peer, stream)
    assert shares(core, [peer], lone) == about(50, 50)
    core.order("set", "a", cap=20)
    assert shares(core, [peer]) == about(20)
    with pytest.raises(AclError, match="no weight of its own"):
        core.order("set-stream", stream=stream, weight=9)


def test_each_process_keeps_its_own_priority_until_the_job_is_given_one(core):
    low, high = hogs(core, 1, job="a"), hogs(core, 1, job="a", priority=5)
    assert shares(core, low, high) == about(0, 100)
    core.order("set", "a", priority=2)
    late = hogs(core, 1, job="a", priority=5)
    assert shares(core, low, high, late) == about(33.3, 33.3, 33.3)


def test_a_weight_or_cap_given_to_a_member_goes_to_the_job(core):
    job = hogs(core, 2, job="a")
    core.order("set", job[0].id, cap=40, priority=1)
    assert [(each.status().cap, each.status().priority) for each in job] == [(0.4, 1), (0.4, 0)]
    assert shares(core, job) == about(40)


def advice(peer):
    return [each.text for each in peer.notices if isinstance(each, m.Advisory)]


def test_the_first_to_ask_decides_and_a_later_one_is_told(core):
    job = hogs(core, 1, job="a") + hogs(core, 1, job="a", cap=0.2) + hogs(core, 1, job="a", cap=0.9)
    assert shares(core, job) == about(20)
    told = "job 'a' already runs with --cap 20, so this process's --cap 90 is not used"
    assert [*map(advice, job)] == [[], [], [told]]


def test_a_child_that_inherits_the_first_cap_does_not_undo_an_order(core):
    job = hogs(core, 1, job="a", cap=0.2)
    core.order("set", "a", cap=60)
    job += hogs(core, 1, job="a", cap=0.2)
    assert (shares(core, job), advice(job[1])) == (about(60), [])


def test_a_process_that_joins_a_suspended_job_is_suspended(core):
    job = hogs(core, 2, job="a")
    core.order("suspend", "a")
    job += hogs(core, 1, job="a")
    assert shares(core, job) == [0]
    core.order("resume", "a")
    assert shares(core, *zip(job)) == about(33.3, 33.3, 33.3)


def test_a_jobs_state_goes_with_its_last_process(core):
    first, second = hogs(core, 2, job="a", cap=0.1)
    core.order("suspend", "a")
    first.leave()
    assert second.status().suspended
    second.leave()
    assert shares(core, hogs(core, 1, job="a")) == about(100)


def test_a_jobs_processes_share_one_quota(core):
    first, second = (member(core, job="a", quota_bytes=16 * MIB) for _ in range(2))
    unasked = member(core, job="a")
    address = first.call("aclrtMallocAlign32", 10 * MIB, 0)
    for peer in (second, unasked):
        refusal = allocate(peer, 10 * MIB)
        assert refusal.code == Code.RT_MEMORY_ALLOCATION
        assert "6.0 MiB of this job's 16.0 MiB is free" in refusal.message
    assert second.ask(second.request("aclrtGetMemInfo", 1)).results == (6 * MIB, 16 * MIB)
    first.call("aclrtFree", address)
    assert allocate(second, 12 * MIB).code == 0
    second.leave()
    assert allocate(unasked, 16 * MIB).code == 0


def test_two_users_jobs_of_one_name_are_distinct(core):
    mine, theirs = hogs(core, 2, OWNER, job="a", cap=0.1), hogs(core, 2, OTHER, job="a", cap=0.4)
    assert shares(core, mine, theirs) == about(10, 40)
    core.order("suspend", "a", uid=OWNER)
    assert shares(core, mine, theirs) == about(0, 40)
    with pytest.raises(AclError, match=r"--job 1 for job 'a' of user 1000, or --job 3 for"):
        core.order("evict", "a")
    with pytest.raises(AclError, match="that job is another user's"):
        core.order("evict", 3, uid=OWNER, job="")
    core.order("evict", 3, job="")
    assert [bool(each.eviction) for each in mine + theirs] == [False, False, True, True]


def test_a_name_that_a_job_and_an_outsider_have_is_refused(core):
    job = [member(core, name="a", job="a") for _ in range(2)]
    core.order("set", "a", weight=2)
    outsider = member(core, name="a")
    with pytest.raises(AclError, match="'a' has 2 meanings"):
        core.order("evict", "a")
    with pytest.raises(AclError, match="tenant 3 is in no job"):
        core.order("evict", 3, job="")
    core.order("suspend", "a", job="")
    assert [each.status().suspended for each in (*job, outsider)] == [True, True, False]


def test_a_user_cannot_undo_an_administrator_even_through_a_new_process(core):
    first = member(core, OWNER, job="a")
    core.order("set", first.id, cap=10)
    core.order("suspend", "a")
    late = member(core, OWNER, job="a", cap=0.9)
    first.leave()
    for target in ("a", late.id):
        for verb, values in (("resume", {}), ("set", {"cap": "none"})):
            with pytest.raises(AclError, match="an administrator has decided"):
                core.order(verb, target, uid=OWNER, **values)
    assert (late.status().cap, late.status().suspended) == (0.1, True)


def test_a_job_counts_once_against_its_users_weight():
    core, asked = Core(Rule(max_weight=4)), Settings("", weight=3, job="a")
    for _ in range(3):
        core.runtime.check_newcomer(Identity(OWNER), asked)
        core.attach(OWNER, weight=3, job="a")
    with pytest.raises(AclError, match="a weight of 6 in all"):
        core.runtime.check_newcomer(Identity(OWNER), asked._replace(job="b"))
    core.order("set", "a", uid=OWNER, weight=4)
    with pytest.raises(AclError, match="a weight of 5 in all"):
        core.order("set", 1, uid=OWNER, weight=5)


def test_a_fault_strikes_each_process_of_a_job(core):
    peers = [member(core, job="a"), member(core, job="a"), member(core)]
    core.order("inject", "a", fault="oom")
    assert [bool(allocate(each, 64).code) for each in peers] == [True, True, False]
    core.order("inject", "a", fault="reset")
    assert [allocate(each, 64).code for each in peers] == [0, 0, 0]


def test_a_rule_caps_all_of_a_users_jobs_and_tenants_together():
    core = Core(Rule(cap=0.25))
    mine, theirs = hogs(core, 2, OWNER, job="a") + hogs(core, 2, OWNER), hogs(core, 1, OTHER)
    assert shares(core, mine, theirs) == about(25, 75)
    theirs[0].leave()
    core.order("set", "a", uid=OWNER, cap="none")
    assert shares(core, mine[:2], mine[2:3], mine[3:]) == about(8.3, 8.3, 8.3)
    for cap, expected in ((0.6, 60), (None, 100)):
        rules = Rules(by_user={OWNER: Rule(cap=cap)})
        core.runtime.reconfigure(replace(core.config, rules=rules), [])
        core.step()
        assert shares(core, mine) == about(expected)
