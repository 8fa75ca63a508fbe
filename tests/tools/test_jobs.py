"""Jobs and the choice of devices, through the real commands."""

import json
import os
import re
import sys

import pytest

from rig.processes import NPUMUX, eventually
from rig.tenants import Delayer, python

TREE = """
import multiprocessing, sys, acl

def work(results):
    acl.rt.set_device(0)
    results.put(acl.rt.malloc_align32(24 << 20, 0)[1])
    multiprocessing.parent_process().join()

if __name__ == "__main__":
    context = multiprocessing.get_context("spawn")
    results = context.Queue()
    for _ in range(3):
        context.Process(target=work, args=(results,), daemon=True).start()
    print(*sorted(results.get() for _ in range(3)), flush=True)
    sys.stdin.read()
"""

HOSTILE = "[red]模型\x1b[2J\n"


def output(daemon, *words):
    done = daemon.npumux(*words)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_process_tree_is_one_job(daemon, tmp_path):
    (tmp_path / "tree.py").write_text(TREE)
    flags = "--job", "train", "--cap", "30", "--memory", "64M"
    tree = daemon.start(NPUMUX, "run", *flags, sys.executable, tmp_path / "tree.py")
    assert tree.stdout.readline().split() == ["0", "0", "207001"]
    outsider = Delayer(daemon)
    output(daemon, "set", "train", "--weight", 2)
    output(daemon, "suspend", "--job", "train")
    status = json.loads(output(daemon, "ps", "train", "--json"))
    assert [(each["name"], each["job"]) for each in status["tenants"]] == [("tree.py", "train")] * 3
    assert status["jobs"] == [
        {
            "name": "train",
            "uid": os.getuid(),
            "tenants": [each["id"] for each in status["tenants"]],
            "memory_used": 48 << 20,
            "memory_pinned": 0,
            "memory_quota": 64 << 20,
            "device_seconds": 0,
            "weight": 2,
            "cap": 0.3,
            "suspended": True,
        }
    ]
    row = r"train +\d+ +3 +48.0 MiB / 64.0 MiB .* suspended, weight 2, cap 30%"
    assert re.search(row, output(daemon, "ps"))
    assert re.search(r"job +train .* susp\. +48.0 MiB", output(daemon, "top", "--job", "train"))
    output(daemon, "evict", "train")
    assert [*daemon.tenants()] == [outsider.process.pid]


def test_python_controls_a_job_and_a_newcomer_waits_with_it(daemon):
    first = Delayer(daemon, job="a")
    python(daemon, "import npumux; npumux.set_hints(cap=50, priority=3, job=True)", job="a")
    assert (first.row.cap, first.row.priority) == (0.5, 3)
    python(daemon, "import npumux; npumux.suspend('a')")
    program = "import npumux; npumux.run('Delay', [], microseconds=1); npumux.synchronize()"
    late = daemon.start(sys.executable, "-c", program, job="a", cap=80)
    row = eventually(lambda: (row := daemon.tenants().get(late.pid)) and row.queued and row)
    assert (row.suspended, row.device_seconds) == (True, 0)
    python(daemon, f"import npumux; npumux.resume({row.id}, job=True)")
    assert "already runs with --cap 50, so this process's --cap 80" in late.communicate()[1]
    assert (late.returncode, first.row.suspended) == (0, False)


def test_a_jobs_name_stays_text(daemon):
    Delayer(daemon, job=HOSTILE + "x")
    for command in ("ps", "top"):
        assert r"[red]模型\x1b[2J\nx" in output(daemon, command)
    assert "\x1b" not in output(daemon, "ps", "--job", HOSTILE)


def test_a_script_can_still_be_addressed_by_its_interpreter(daemon, tmp_path):
    (tmp_path / "serve.py").write_text("import acl; acl.rt.set_device(0); print(); input()")
    tenant = daemon.start(sys.executable, "-u", tmp_path / "serve.py")
    tenant.stdout.readline()
    output(daemon, "set", "serve.py", "--weight", 2)
    output(daemon, "set", os.path.basename(sys.executable), "--priority", 1)
    assert (daemon.row(tenant).weight, daemon.row(tenant).priority) == (2, 1)


def test_auto_avoids_a_busy_device(daemon):
    Delayer(daemon, devices=0).hog()
    Delayer(daemon, devices=1), Delayer(daemon, devices=1)
    assert (
        output(daemon, "run", "--device", "auto", "printenv", "ASCEND_RT_VISIBLE_DEVICES") == "1\n"
    )


def test_auto_counts_programs_that_have_not_attached_yet(daemon):
    script = "echo $ASCEND_RT_VISIBLE_DEVICES; read line"
    runs = [daemon.start(NPUMUX, "run", "--device", "auto", "sh", "-c", script) for _ in range(2)]
    assert sorted(each.stdout.readline() for each in runs) == ["0\n", "1\n"]


@pytest.mark.parametrize(
    ("words", "seen"),
    [
        ("run --device 1", "1 1"),
        ("run --private --device 3,1", "2 1,3"),
        ("check --device 0-3", "4 0,1,2,3"),
    ],
)
def test_a_program_sees_only_its_devices(daemon, words, seen):
    program = "import acl, os; print(acl.rt.get_device_count()[0], os.environ[%r])"
    command = sys.executable, "-c", program % "ASCEND_RT_VISIBLE_DEVICES"
    assert output(daemon, *words.split(), *command).strip() == seen


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--device", "1, 2"], "there is no device 2: they go from 0 to 1"),
        (["--device", "npu:0"], "is not auto, a device, or a list"),
        (["--device", "auto", "--memory", "2G"], "no device has room: device 0 has only 1.0 GiB"),
        (["--private", "--device", "0-64"], "devices go from 0 to 63"),
        (["--job", " "], "cannot be blank"),
    ],
)
def test_a_bad_choice_is_named_and_nothing_runs(daemon, flags, cause):
    done = daemon.npumux("run", *flags, "echo", "ran")
    assert (bool(done.returncode), done.stdout) == (True, "")
    assert cause in done.stderr
