"""Changing tenants and devices while they run, from the command line and from Python."""

import json
import os
import re
import sys

import pytest

from npumux_tools.client import Client
from npumux_tools.launch.daemons import read_log
from npumuxd.scheduler.policies import POLICIES
from rig.processes import eventually, npumux
from rig.tenants import Delayer, python


def order(daemon, *words):
    done = npumux(*words, NPUMUX_DIR=daemon.directory)
    assert done.returncode == 0, done.stderr
    return done.stdout


def hints(row):
    return row.priority, row.weight, row.cap, row.deadline_seconds


def test_run_passes_every_hint_on(npumux_daemon):
    program = (
        "import acl, os; acl.rt.set_device(0); os.spawnl(os.P_WAIT, *2 * ['{}'], 'ps', '--json')"
    ).format(sys.executable.rpartition("/")[0] + "/npumux")
    flags = "--weight", "2.5", "--cap", "30%", "--deadline", "20 ms"
    (row,) = json.loads(order(npumux_daemon, "run", *flags, sys.executable, "-c", program))[
        "tenants"
    ]
    assert (row["weight"], row["cap"], row["deadline_seconds"]) == (2.5, 0.3, 0.02)


def test_set_changes_only_what_it_names_by_name_or_id(npumux_daemon):
    tenant = Delayer(npumux_daemon, name="模型 a", priority=3, cap=50)
    order(npumux_daemon, "set", "模型 a", "--weight", 4, "--deadline", "5ms")
    assert hints(tenant.row) == (3, 4, 0.5, 0.005)
    order(npumux_daemon, "set", tenant.row.id, "--cap", "none", "--priority", -2)
    assert hints(tenant.row) == (-2, 4, None, 0.005)


def test_a_raised_priority_takes_the_device_from_a_running_command(npumux_daemon):
    starved = Delayer(npumux_daemon, name="starved")
    hog = Delayer(npumux_daemon, priority=1).hog()
    starved.hold(1000)
    eventually(lambda: starved.row.queued)
    order(npumux_daemon, "set", "starved", "--priority", 2)
    assert (starved.answer(), hog.row.preemptions) == ("done", 1)


def test_a_new_policy_applies_to_work_that_is_queued(npumux_daemon):
    starved = Delayer(npumux_daemon)
    Delayer(npumux_daemon, priority=1).hog()
    starved.hold(1000)
    assert order(npumux_daemon, "policy", "Share", "--device", 0) == (
        "device 0: share, preemption level 3\n"
    )
    assert starved.answer() == "done"
    order(npumux_daemon, "policy", "--device", 1, "--preempt", 2, "--floor", 10)
    assert order(npumux_daemon, "policy").splitlines() == [
        "device 0: share, preemption level 3",
        "device 1: priority, floor 10%, preemption level 2",
    ]


def test_a_suspended_tenant_keeps_its_work_and_gives_up_the_device(npumux_daemon):
    other = Delayer(npumux_daemon)
    hog = Delayer(npumux_daemon, name="hog", priority=9).hog()
    order(npumux_daemon, "suspend", "hog")
    got = hog.row.device_seconds
    assert other.hold(20_000).answer() == "done"
    assert (hog.row.suspended, hog.row.device_seconds) == (True, got)
    order(npumux_daemon, "resume", "hog")
    eventually(lambda: hog.row.device_seconds > got)


def test_an_evicted_tenant_hears_why_and_others_go_on(npumux_daemon):
    other = Delayer(npumux_daemon)
    hog = Delayer(npumux_daemon, name="hog", priority=9).hog()
    other.hold(1000)
    order(npumux_daemon, "evict", "hog")
    assert "an operator" in hog.answer()
    assert "an operator" in hog.hold(1).answer()
    assert other.answer() == "done"
    assert [*npumux_daemon.tenants()] == [other.process.pid]


def test_a_name_that_two_tenants_have_is_refused(npumux_daemon):
    twins = [Delayer(npumux_daemon, name="twin") for _ in range(2)]
    done = npumux("evict", "twin", NPUMUX_DIR=npumux_daemon.directory)
    assert done.returncode == 1
    assert f"give an id ({twins[0].row.id}, {twins[1].row.id})" in done.stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("suspend nobody", "there is no tenant 'nobody'"),
        ("set 1", "give at least one of"),
        ("set 1 --cap 0", "'0' is not a percentage from 1 to 100"),
        ("set 1 --weight nan", "'nan' is not a number"),
        ("set 1 --deadline 5", "'5' is not a duration"),
        ("policy fair", "there is no policy 'fair' (there are priority, share,"),
        ("policy share --floor 10", "only priority has a floor"),
        ("policy share --device 2", "there is no device 2"),
        ("policy share/4", "must be 1, 2 or 3"),
        ("policy share/2 --preempt 1", "given as both 2 and 1"),
        ("suspend --job nobody", "there is no job 'nobody'"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(daemon, words, cause):
    done = daemon.npumux(*words.split())
    assert done.returncode != 0
    assert cause in done.stderr
    assert [each.policy for each in daemon.devices()] == ["priority"] * 2


def test_python_controls_other_tenants_and_devices(npumux_daemon):
    tenant, victim = Delayer(npumux_daemon, name="a", cap=10), Delayer(npumux_daemon, name="b")
    program = f"""
import npumux
npumux.set_hints("a", priority=4, weight=2, cap=None, deadline=0.25)
npumux.suspend({tenant.row.id})
npumux.evict("b")
npumux.set_policy("deadline", device=1, preempt=2)
try:
    npumux.set_hints("a", priority=1, cap=101)
except npumux.ArgumentError as error:
    print(error)
"""
    assert "'101' is not a percentage" in python(npumux_daemon, program)
    assert (*hints(tenant.row), tenant.row.suspended) == (4, 2, None, 0.25, True)
    assert victim.process.pid not in npumux_daemon.tenants()
    devices = [(each.policy, each.preempt) for each in npumux_daemon.devices()]
    assert devices == [("priority", 3), ("deadline", 2)]
    python(npumux_daemon, "import npumux; npumux.resume('a')")
    assert tenant.hold(1).answer() == "done"


def test_one_stream_has_hints_of_its_own(npumux_daemon):
    Delayer(npumux_daemon, priority=1).hog()
    program = """
import npumux
def is_served(stream, timeout):
    with stream, npumux.Event() as done:
        npumux.run("Delay", [], microseconds=1)
    return done.synchronize(timeout)
plain, urgent = npumux.Stream(), npumux.Stream()
urgent.set_hints(priority=2)
print(is_served(plain, 0.05), is_served(urgent, 30), plain.is_done())
npumux.set_hints(priority=2)
print(is_served(plain, 30))
"""
    assert python(npumux_daemon, program).split() == ["False", "True", "False", "True"]


def test_policy_keeps_what_it_is_not_told_to_change(npumux_daemon):
    def after(*words):
        return order(npumux_daemon, "policy", *words, "--device", 0).removeprefix("device 0: ")

    after("--floor", 10)
    assert after("priority") == "priority, floor 10%, preemption level 3\n"
    assert after("share/2") == "share, preemption level 2\n"
    assert after("priority") == "priority, floor 10%, preemption level 2\n"
    assert after("--floor", "none") == "priority, preemption level 2\n"


def test_the_help_lists_every_policy():
    assert re.findall(r"^ +([a-z]+)  +[A-Z]", npumux("policy", "--help").stdout, re.M) == [
        *POLICIES
    ]


def test_every_order_is_logged_with_who_gave_it(npumux_daemon):
    Delayer(npumux_daemon, name="a\nb", job="j")
    with Client(npumux_daemon.directory) as client:
        client.order("policy", device=0)
        client.order("policy", name="share/2", device=1)
        client.order("set", "j", cap="30\n", priority=2)
        for verb, tenant in (("suspend", "a\nb"), ("resume", "j"), ("evict", "j")):
            client.order(verb, tenant)
    eventually(lambda: "evicted job" in read_log(npumux_daemon.directory))
    uid = os.getuid()
    lines = re.findall(f"user {uid}, pid {os.getpid()}, (.*)", read_log(npumux_daemon.directory))
    assert lines == [
        "set the policy: name share/2, device 1",
        f"set the hints of job 'j' of user {uid}: priority 2, cap '30\\n'",
        f"suspended tenant 1 ('a\\nb') of user {uid}",
        f"resumed job 'j' of user {uid}",
        f"evicted job 'j' of user {uid}",
    ]
