import os
import subprocess
import sys

import psutil
import pytest

from rig.processes import NPUMUX, eventually, is_gone, npumux
from rig.workloads import kernel_details, simulate, tenant, tenants_of

MIX = """
duration = "2.5s"
warmup = "0.5s"
devices = { policy = "share" }

[[tenants]]
name = "capped"
weight = 100
cap = "20%"
arrivals = { clients = 20 }
request = { duration = "10ms", repeat = 5 }

[[tenants]]
name = "large"
weight = 3
arrivals = { clients = 20 }
request = { duration = "50ms" }

[[tenants]]
name = "small"
arrivals = { clients = 20 }
request = [{ duration = "20ms" }, { duration = "20ms" }]
"""


def live(path, *flags):
    done = npumux("workload", path, "--json", *flags)
    assert done.returncode == 0, done.stderr
    return tenants_of(done.stdout)


def test_live_shares_are_the_simulated_ones(write):
    """Every tenant has a second of work queued, so this machine's speed does not matter."""
    for (run,) in (simulate(write(MIX)), live(write(MIX))):
        assert [each["share"] for each in run.values()] == pytest.approx([0.2, 0.6, 0.2], abs=0.02)


def test_operators_run_at_the_times_of_a_csv(write):
    write("at\n0\n10\n20\n5000\n", "times.csv")
    text = """
duration = "1s"
[[tenants]]
name = "a"
count = 2
arrivals = { csv = "times.csv", unit = "ms" }
request = [
  { operator = "MatMul", inputs = ["float16[8, 4]", "float16[4, 8]"], repeat = 3 },
  { operator = "SoftmaxV2", inputs = ["float32[8]"], attributes = { axes = [0] }, priority = 2 },
]
"""
    (run,) = live(write(text))
    assert run["a"]["finished"] + run["a"]["unfinished"] == 6
    assert run["a"]["share"] > 0


def test_a_profile_replays_on_every_rank_and_in_every_lane(write):
    """A replay holds each device for 40 ms, and the host's gap makes it last at least 70 ms."""
    write(kernel_details((0, 20_000), (50_000, 20_000)), "kernel_details.csv")
    write("at,n\n0,1\n0,2\n", "log.csv")
    request = '{ profile = "kernel_details.csv", repeat = { column = "n" } }'
    keys = {"request": request, "arrivals": '{ csv = "log.csv" }', "ranks": 2, "in_flight": 2}
    path = write('duration = "1.5s"\ndevices = { count = 2 }' + tenant(**keys))
    for (run,) in (simulate(path), live(path)):
        assert run["a"]["finished"] == 2
        assert run["a"]["worst_seconds"] >= 0.14
        assert run["a"]["share"] == pytest.approx(0.12 / 1.5, rel=0.2)


def test_a_command_runs_as_a_tenant_and_its_failure_fails_the_run(write):
    write("import npumux; print(npumux.device_count(), 'device'); exit(3)", "program.py")
    command = f'command = ["{sys.executable}", "program.py"]'
    done = npumux("workload", write(f'duration = "1h"\n[[tenants]]\nname = "a"\n{command}'))
    assert (done.returncode, done.stderr) == (1, "1 device\n")
    assert "FAILED a: exit status 0, got 3" in done.stdout


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('request = { operator = "Nonesuch" }', "Nonesuch"),
        ('request = { operator = "Add", inputs = ["int8[2]", "int8[3]"] }', "broadcast"),
        ('command = "./nonesuch"', "cannot run its command"),
    ],
)
def test_a_tenant_that_cannot_start_says_why(write, line, cause):
    done = npumux("workload", write(f'[[tenants]]\nname = "a"\n{line}'))
    assert done.returncode == 2
    assert cause in done.stderr.partition("Error: a: ")[2]


def test_a_run_that_is_told_to_end_leaves_nothing(write, tmp_path):
    path = write(MIX.replace("2.5s", "1h"))
    with subprocess.Popen(
        [NPUMUX, "workload", path], env={**os.environ, "TMPDIR": str(tmp_path)}
    ) as process:
        try:
            eventually(lambda: len(psutil.Process(process.pid).children()) == 4)
            family = psutil.Process(process.pid).children(recursive=True)
        finally:
            process.terminate()
    eventually(lambda: all(map(is_gone, family)))
    assert os.listdir(tmp_path) == [path.name]
