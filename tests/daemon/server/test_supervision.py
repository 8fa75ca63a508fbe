"""The daemon as systemd sees it: notices, signals and the log."""

import logging
import os
import signal
import socket
import subprocess

import pytest

import acl
from npumux_protocol.wire import CODEC
from npumuxd.system.logs import LINES_PER_WINDOW, WINDOW_SECONDS, RateLimit
from rig.processes import NPUMUXD, PATIENCE_SECONDS, eventually
from rig.pyacl import HOUR_US, add_up, delay, fails, start


class Manager:
    def __init__(self, listener):
        self._socket = listener
        self.environment = {**os.environ, "NOTIFY_SOCKET": listener.getsockname()}

    def until(self, line):
        """All that was said, up to the end of the notice with this line."""
        heard = []
        while line not in heard:
            heard += self._socket.recv(4096).decode().splitlines()
        return heard


@pytest.fixture
def manager(tmp_path_factory):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(str(tmp_path_factory.mktemp("n") / "notify"))
        listener.settimeout(PATIENCE_SECONDS)
        yield Manager(listener)


@pytest.fixture
def config(tmp_path):
    return tmp_path / "npumuxd.toml"


def stays(pipe):
    stream = start()
    while True:
        pipe.send(add_up(stream, 3))
        if not pipe.recv():
            return


def test_readiness_status_and_stopping(start_daemon, manager):
    daemon = start_daemon(env=manager.environment)
    assert manager.until("READY=1") == ["READY=1", "STATUS=serving; tenants: 0, devices: 2"]
    tenant = daemon.tenant(stays)
    tenant.recv()
    manager.until("STATUS=serving; tenants: 1, devices: 2")
    assert not any("NOTIFY_SOCKET" in each.environ() for each in daemon.family())
    daemon.process.terminate()
    assert manager.until("STOPPING=1")[-1] == "STATUS=draining; tenants: 1, devices: 2"
    assert daemon.process.wait() == 0


def test_the_watchdog_is_fed_while_idle(start_daemon, manager):
    start_daemon(env={**manager.environment, "WATCHDOG_USEC": "90000"})
    manager.until("READY=1")
    assert [manager.until("WATCHDOG=1") for _ in range(5)] == [["WATCHDOG=1"]] * 5


def test_a_reload_applies_what_it_can_and_a_bad_one_nothing(start_daemon, manager, config, capfd):
    def reload(text):
        config.write_text(text)
        daemon.process.send_signal(signal.SIGHUP)
        manager.until("RELOADING=1")
        status = manager.until("READY=1")[-1]
        return status, [(each.policy, each.preempt, each.memory_total) for each in daemon.devices()]

    config.write_text('[devices]\nmemory = "1G"')
    daemon = start_daemon("--config", config, "--preempt", "2", env=manager.environment)
    tenant = daemon.tenant(stays)
    tenant.recv()

    _, devices = reload(
        '[devices]\nmemory = "2G"\npolicy = "share"\npreempt = 1\n[limits]\ntenants = 1'
    )
    assert devices == [("share", 2, 1 << 30)] * 2
    eventually(lambda: "needs a restart" in capfd.readouterr().err)
    daemon.tenant(lambda _: fails(acl.init(), 207_012, "limits.tenants")).result()

    status, after = reload('[devices]\npolcy = "none"')
    assert (after, "reload failed" in status) == (devices, True)
    eventually(lambda: "did you mean policy?" in capfd.readouterr().err)
    tenant.send(False)
    tenant.result()


def test_a_stop_drains_and_takes_nobody_new(start_daemon, manager, config):
    config.write_text('limits.drain = "60s"')
    daemon = start_daemon("--config", config, env=manager.environment)
    tenant = daemon.tenant(stays)
    tenant.recv()
    daemon.process.terminate()
    manager.until("STOPPING=1")
    daemon.tenant(lambda _: fails(acl.init(), 507_033, "is stopping")).result()
    tenant.send(True), tenant.recv(), tenant.send(False)
    tenant.result()
    assert daemon.process.wait(30) == 0


@pytest.mark.parametrize(("drain", "signals"), [("100ms", 1), ("60s", 2)])
def test_a_drain_ends_with_an_error_for_waiters(start_daemon, manager, config, drain, signals):
    def waiter(pipe):
        delay(HOUR_US, stream := start())
        pipe.send("waiting")
        fails(acl.rt.synchronize_stream(stream), 507_010, "was stopped")

    config.write_text(f'limits.drain = "{drain}"')
    daemon = start_daemon("--config", config, env=manager.environment)
    tenant = daemon.tenant(waiter)
    tenant.recv()
    for _ in range(signals):
        daemon.process.terminate()
        manager.until("STOPPING=1")
    tenant.result(within=30)
    assert daemon.process.wait() == 0


def test_a_connection_that_never_says_hello_is_dropped(daemon):
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as silent:
        silent.settimeout(PATIENCE_SECONDS)
        silent.connect(str(daemon.directory / "control"))
        assert "no Hello came" in CODEC.decode(silent.recv(4096)).message
        assert silent.recv(4096) == b""


def test_lines_for_the_journal_carry_their_priority(tmp_path, config):
    config.touch()
    journal = tmp_path / "journal"
    with journal.open("w") as stream:
        where = os.fstat(stream.fileno())
        environment = {**os.environ, "JOURNAL_STREAM": f"{where.st_dev}:{where.st_ino}"}
        command = [NPUMUXD, "--dir", tmp_path, "--config", config]
        with subprocess.Popen(command, env=environment, stderr=stream) as process:
            try:
                eventually(journal.read_text)
                config.write_text("version = 2\nlimits.tenants = 0")
                process.send_signal(signal.SIGHUP)
                eventually(lambda: "tenants" in journal.read_text())
            finally:
                process.terminate()
    assert [line[:3] for line in journal.read_text().splitlines()] == ["<6>", "<3>", "<3>"]


def test_one_user_cannot_fill_the_log():
    def line(uid, at):
        record = logging.makeLogRecord({"msg": "attached", "uid": uid, "created": at})
        return record.getMessage() if limit.filter(record) else None

    limit = RateLimit()
    shown = list(filter(None, (line(7, at=100) for _ in range(LINES_PER_WINDOW + 25))))
    assert (len(shown), "no more about user 7" in shown[-1]) == (LINES_PER_WINDOW, True)
    assert line(8, at=100) == line(None, at=100) == "attached"
    assert "after 25 lines about user 7" in line(7, at=100 + WINDOW_SECONDS)
