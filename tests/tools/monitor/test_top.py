import io
import os
import re
import select
import termios

import pytest
from rich.cells import cell_len
from rich.console import Console

from npumux_protocol.waits import bucket_of
from npumux_tools.launch import tenancy
from npumux_tools.monitor.top import Sample, render
from rig.processes import NPUMUX, PATIENCE_SECONDS, npumux
from rig.tenants import Delayer


def lines_of(before, after, width, height=None):
    console = Console(file=io.StringIO(), width=width)
    console.print(render(before, after, width, height))
    return console.file.getvalue().splitlines()


@pytest.fixture
def sample(daemon):
    Delayer(daemon, name="[red]模型\x1b[2J" * 8, weight=3, cap=50, deadline="1s")
    return Sample(0, daemon.devices(), [*daemon.tenants().values()])


def test_share_and_waits_are_those_of_the_interval(sample):
    before = sample.tenants[0]._replace(device_seconds=10, waits=((bucket_of(10**9), 500),))
    waits = *before.waits, (bucket_of(1_024_000), 98), (bucket_of(4_096_000), 2)
    after = before._replace(device_seconds=10.5, waits=waits, queued=7, preemptions=3)
    lines = lines_of(sample._replace(tenants=[before]), Sample(2, sample.devices, [after]), 200)
    headings, cells = (re.split(r"\s{2,}", line.strip()) for line in lines[5:8:2])
    row = dict(zip(headings, cells, strict=True))
    shown = [row[name] for name in ("SHARE", "WAIT P50", "WAIT P99", "QUEUED", "PREEMPTED")]
    assert shown == ["25%", "1.02 ms", "4.10 ms", "7", "3"]
    assert row["NAME"].startswith(r"[red]模型\x1b[2J")


@pytest.mark.parametrize("width", [40, 60, 80, 200])
def test_it_fits_the_screen(sample, width):
    crowd = sample._replace(tenants=sample.tenants * 50)
    lines = lines_of(crowd, crowd._replace(at=1), width, 24)
    assert len(lines) <= 24
    assert max(map(cell_len, lines)) <= width
    assert "SHARE" in lines[5]
    assert lines[-1].startswith(f"{50 - (len(lines) - 9)} more rows")


def test_into_a_pipe_it_prints_one_frame(npumux_daemon):
    Delayer(npumux_daemon, name="hog").hog()
    done = npumux("top", NPUMUX_DIR=npumux_daemon.directory)
    assert re.search(r"hog .* [1-9]\d*%", done.stdout), done.stdout


def test_misses_stay_in_sight_at_80_columns(sample):
    late = sample.tenants[0]._replace(deadline_misses=4321, preemptions=10**6, queued=10**5)
    lines = lines_of(sample, Sample(1, sample.devices, [late]), 80, 24)
    assert (lines[5].split()[-1], lines[7].split()[-1]) == ("MISSED", "4321")


def test_a_jobs_row_adds_up_its_tenants(sample):
    rows = [
        sample.tenants[0]._replace(id=number, name="rank", job=job, device_seconds=seconds)
        for number, job, seconds in ((1, "a", 0.1), (2, "", 0.3), (3, "a", 0.25))
    ]
    lines = lines_of(sample._replace(tenants=[]), Sample(1, sample.devices, rows), 200)
    shown = [re.match(r" *(\w+) .*? (\d+)%", line).groups() for line in lines[7:11]]
    assert shown == [("job", "35"), ("3", "25"), ("1", "10"), ("2", "30")]


def test_it_outlives_a_restart_and_quits_on_q(start_daemon):
    def sees(text):
        seen = b""
        while text not in seen:
            assert select.select([keyboard], [], [], PATIENCE_SECONDS)[0]
            seen += os.read(keyboard, 65536)

    first = start_daemon()
    keyboard, terminal = os.openpty()
    modes = termios.tcgetattr(terminal)
    with tenancy.Daemon(first.directory) as starter, open(keyboard), open(terminal):
        pipes = dict.fromkeys(("stdin", "stdout"), terminal)
        top = starter.start(NPUMUX, "top", "--interval", "50ms", env={"TERM": "xterm"}, **pipes)
        sees(b"priority")
        first.process.terminate()
        sees(b"Waiting for the daemon")
        first.process.wait()
        start_daemon("--devices", "3", "--policy", "share")
        sees(b"share")
        os.write(keyboard, b"q")
        sees(b"\x1b[?1049l")  # It leaves the alternate screen.
        assert (top.wait(PATIENCE_SECONDS), termios.tcgetattr(terminal)) == (0, modes)
