"""The daemon serves on, whatever becomes of its log, its directory and its children."""

import fcntl
import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress

import psutil
import pytest

import acl
from npumux_tools.client import NoDaemonError
from npumuxd.system.output import BACKLOG_BYTES
from rig.faults import idle_descriptors, limited, stop, with_spare_descriptors
from rig.processes import NPUMUXD, eventually
from rig.pyacl import add_up, fails, launch, start


def adds_on_request(pipe):
    stream = start()
    while pipe.recv():
        pipe.send(add_up(stream, 3))


def check_adds(tenant):
    tenant.send(True)
    tenant.recv()


def check_takes_newcomers(daemon):
    def answers():
        with suppress(NoDaemonError):
            return daemon.devices()

    eventually(answers)
    daemon.tenant(lambda _: add_up(start(), 5)).result()


def after(code):
    """A command that runs some Python in the daemon's process, and then the daemon."""
    return sys.executable, "-c", f"{code}\nfrom npumuxd.cli import main\nmain()"


@contextmanager
def logging_to_a_pipe(start_daemon, tmp_path):
    """Yields a daemon whose engines each print more than it will keep, and its unread log."""
    (tmp_path / "sitecustomize.py").write_text(
        "import os, sys\n"
        "if 'npumuxd.engine.fork_server' in sys.orig_argv:\n"
        f"    os.register_at_fork(after_in_child=lambda: print('x' * {3 * BACKLOG_BYTES}))\n"
    )
    reading, writing = os.pipe()
    fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, 4096)
    environment = {**os.environ, "PYTHONPATH": str(tmp_path)}
    with open(reading, "rb") as log:
        daemon = start_daemon(env=environment, stdout=writing, stderr=writing)
        os.close(writing)
        yield daemon, log


def test_a_log_that_nobody_reads_stops_nothing(start_daemon, tmp_path):
    with logging_to_a_pipe(start_daemon, tmp_path) as (daemon, _):
        check_takes_newcomers(daemon)
        check_takes_newcomers(daemon)
        daemon.process.terminate()
        assert daemon.process.wait(30) == 0


def test_a_late_reader_is_told_what_was_dropped(start_daemon, tmp_path):
    with logging_to_a_pipe(start_daemon, tmp_path) as (daemon, log):
        check_takes_newcomers(daemon)
        assert b"serving in" in log.readline()
        assert any(b"bytes of this log were dropped" in line for line in log)
        check_takes_newcomers(daemon)
        assert any(b"tenant 2 attached" in line for line in log)


def test_a_log_whose_reader_is_gone_stops_nothing(start_daemon, tmp_path):
    with logging_to_a_pipe(start_daemon, tmp_path) as (daemon, log):
        log.close()
        check_takes_newcomers(daemon)


def test_closed_standard_descriptors_do_not_become_sockets(start_daemon):
    daemon = start_daemon(command=("sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh", NPUMUXD))
    check_takes_newcomers(daemon)
    files = {os.readlink(f"/proc/{daemon.process.pid}/fd/{fd}") for fd in range(3)}
    assert files == {os.devnull}


def test_a_daemon_that_inherits_blocked_signals_still_hears_sigterm(start_daemon):
    block = "import signal; signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())"
    daemon = start_daemon(command=after(block))
    daemon.process.terminate()
    assert daemon.process.wait(30) == 0


@pytest.mark.parametrize("name", ["channels", "control", "lock", "."])
def test_what_a_cleaner_removes_is_restored(start_daemon, name):
    daemon = start_daemon()
    resident = daemon.tenant(adds_on_request)
    check_adds(resident)
    descriptors, path = idle_descriptors(daemon), daemon.directory / name
    for _ in range(2):
        # Held still, the daemon cannot restore a file before the removal is complete.
        stop(process := psutil.Process(daemon.process.pid))
        (shutil.rmtree if path.is_dir() else os.unlink)(path)
        process.resume()
        check_adds(resident)
        check_takes_newcomers(daemon)
        eventually(path.exists)
    eventually(lambda: idle_descriptors(daemon) == descriptors)
    second = subprocess.run([NPUMUXD, "--dir", daemon.directory], capture_output=True, text=True)
    assert "already running" in second.stderr


def test_a_daemon_that_lost_its_directory_leaves_the_next_one_alone(start_daemon):
    first = start_daemon()
    resident = first.tenant(adds_on_request)
    check_adds(resident)
    stop(process := psutil.Process(first.process.pid))
    for name in ("control", "lock"):
        (first.directory / name).unlink()
    second = start_daemon("--devices", "3")
    process.resume()
    check_adds(resident)
    first.process.send_signal(signal.SIGINT)
    assert first.process.wait(30) == 0
    check_takes_newcomers(second)
    assert len(second.devices()) == 3


def test_a_stopped_compile_process_is_continued(start_daemon):
    def compiles(name):
        daemon.tenant(lambda _: (start(), fails(launch(name, [], []), 100024, name))).result()

    daemon = start_daemon()
    compiles("Nothing")
    (compiler,) = daemon.named("npumux-compiler")
    stop(compiler)
    compiles("NothingElse")
    assert daemon.named("npumux-compiler") == [compiler]


def test_a_fork_server_that_is_stopped_as_it_starts_is_continued(start_daemon, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import os, signal, sys\n"
        "if 'npumuxd.engine.fork_server' in sys.orig_argv:\n"
        "    os.kill(os.getpid(), signal.SIGSTOP)\n"
    )
    check_takes_newcomers(start_daemon(env={**os.environ, "PYTHONPATH": str(tmp_path)}))


def test_a_bug_that_one_client_hits_drops_only_that_client(start_daemon, capfd):
    bug = "from npumuxd.server.tracing import Tracing; Tracing.answer = lambda *_: 1 / 0"
    daemon = start_daemon(command=after(bug))
    resident = daemon.tenant(adds_on_request)
    check_adds(resident)
    done = daemon.npumux("trace", os.devnull)
    assert (done.returncode, "ZeroDivisionError" in done.stderr) == (1, True)
    eventually(lambda: "Traceback" in capfd.readouterr().err)
    check_adds(resident)


def test_a_client_that_cannot_even_be_refused_waits_and_the_daemon_rests(start_daemon, capfd):
    daemon, log = start_daemon(), []
    with limited(psutil.Process(daemon.process.pid), psutil.RLIMIT_NOFILE, 3):
        tenant = daemon.tenant(lambda _: add_up(start(), 3))
        eventually(lambda: log.append(capfd.readouterr().err) or "must wait" in "".join(log))
    tenant.result()
    assert "".join([*log, capfd.readouterr().err]).count("must wait") < 5


def test_a_daemon_short_of_descriptors_says_so_at_every_step(start_daemon):
    def attaches(_):
        return acl.get_recent_err_msg() if acl.init() else "attached"

    daemon = start_daemon()
    process, descriptors, answers = psutil.Process(daemon.process.pid), idle_descriptors(daemon), []
    while "attached" not in answers:
        with with_spare_descriptors(process, len(answers)):
            answers.append(daemon.tenant(attaches).result())
        eventually(lambda: idle_descriptors(daemon) == descriptors)
    assert [each for each in answers[:-1] if "raise its ulimit -n" not in each] == []


def test_a_question_too_long_to_send_is_not_called_malformed(daemon):
    done = daemon.npumux("set", "x" * 100_000, "--weight", "1." + "0" * 100_000)
    assert "the arguments take more than" in done.stderr
