import pytest

import acl
from rig.pyacl import HOUR_US, delay, ok, start


def cells(line):
    return [cell.split() for cell in line.split("|")[1:-1]]


def test_it_shows_live_devices_and_processes(daemon):
    def program(pipe):
        delay(HOUR_US, start(1))
        pipe.send(ok(acl.rt.malloc(100 << 20, 0)))
        pipe.recv()

    tenant = daemon.tenant(program, name="a|b\x1b[2J界" + "x" * 99)
    tenant.recv()
    lines = daemon.npumux("run", "npu-smi", "info").stdout.splitlines()
    assert {len(line) for line in lines} == {98}
    assert all(line.isascii() and line.isprintable() for line in lines)
    assert "npu-smi" in lines[1]
    assert "Version:" in lines[1]
    assert cells(lines[9]) == [["1", "910B4"], ["OK"], ["NA", "0", "0", "/", "0"]]
    idle, busy = cells(lines[7])[2], cells(lines[10])[2]
    assert (idle[0], idle[-3:], busy[-3:]) == ("0", ["0", "/", "1024"], ["100", "/", "1024"])
    assert int(busy[0]) > 0
    assert "No running processes found in NPU 0" in lines[-4]
    assert cells(lines[-2]) == [["1", "0"], [str(tenant.pid)], ["a?b\\x1b[2J?" + "x" * 13], ["100"]]


def test_the_mapping(daemon):
    lines = daemon.npumux("run", "npu-smi", "info", "-m").stdout.splitlines()
    assert lines[2].split() == ["1", "0", "1", "Ascend", "910B4"]


def test_what_it_lacks_is_refused_by_name(daemon):
    done = daemon.npumux("run", "npu-smi", "set")
    assert (done.returncode, "'set'" in done.stderr) == (2, True)


def info(daemon, arguments):
    """The answer's lines, each as its name and value."""
    done = daemon.npumux("npu-smi", "info", *arguments.split())
    assert done.returncode == 0, done.stderr
    return [tuple(map(str.strip, line.split(":"))) for line in done.stdout.splitlines() if line]


def test_a_build_script_finds_the_chip(daemon):
    cards = [(("NPU ID", id), ("Chip Count", "1")) for id in "01"]
    assert info(daemon, "-l") == [("Total Count", "2"), *cards[0], *cards[1]]
    card, chip = (dict(info(daemon, f"-t board -i 1 {flag}")) for flag in ("", "-c 0"))
    # Scripts take a Chip Name on the card, or an NPU Name on the chip, for a later generation.
    assert (card["NPU ID"], "Chip Name" in card, "NPU Name" in chip) == ("1", False, False)
    assert chip["Chip Type"] + chip["Chip Name"] == "Ascend910B4"


def test_a_monitor_reads_one_device(daemon):
    def program(pipe):
        delay(HOUR_US, start(1))
        pipe.send(ok(acl.rt.malloc(256 << 20, 0)))
        pipe.recv()

    tenant = daemon.tenant(program, name="a:b")
    tenant.recv()
    usages, common = info(daemon, "-t usages -i 1"), info(daemon, "-t common -i 1")
    assert usages[-1] == common[2] == ("Chip ID", "0")
    assert {("HBM Capacity(MB)", "1024"), ("HBM Usage Rate(%)", "25")} <= set(usages)
    assert int(dict(common)["Aicore Usage Rate(%)"]) > 0
    (process,) = info(daemon, "-t proc-mem -i 1 -c 0")
    assert [each.split()[0] for each in process[1:]] == [str(tenant.pid), "a?b", "256"]
    assert info(daemon, "-t proc-mem -i 0 -c 0") == [("No process in device.",)]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [("-t topo", "'topo'"), ("-t board", "-i 0"), ("-t board -i 2", "from 0 to 1")],
)
def test_a_bad_query_is_refused(daemon, arguments, words):
    done = daemon.npumux("npu-smi", "info", *arguments.split())
    assert (done.returncode, words in done.stderr, done.stdout) == (2, True, "")
