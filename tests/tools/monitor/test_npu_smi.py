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
