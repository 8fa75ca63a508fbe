import io
import re

import pytest
from rich.cells import cell_len
from rich.console import Console

from npumux_protocol.waits import bucket_of
from npumux_tools.monitor.top import Sample, render
from rig.processes import npumux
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
