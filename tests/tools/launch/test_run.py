import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from rig.processes import NPUMUX, eventually, is_gone, npumux

ATTACH = "import acl; assert acl.init() == 0"
MODES = pytest.mark.parametrize("mode", ["--name=shared", "--private"])


@MODES
@pytest.mark.parametrize(
    ("command", "status"),
    [
        (["sh", "-c", "exit 42"], 42),
        (["sh", "-c", "kill -KILL $$"], -signal.SIGKILL),
        (["sh", "-c", "kill -PIPE $$"], -signal.SIGPIPE),
        (["no-such-program"], 127),
        (["/dev/null"], 126),
    ],
)
def test_the_exit_status_is_the_programs(daemon, mode, command, status):
    assert daemon.npumux("run", mode, "--", *command).returncode == status


@MODES
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGUSR1])
def test_signals_reach_the_program(daemon, mode, number):
    script = (
        f"import signal as s; s.pthread_sigmask(s.SIG_BLOCK, [{number}]); print(flush=True); "
        f"exit(s.sigwait([{number}]))"
    )
    with subprocess.Popen(
        [NPUMUX, "run", mode, sys.executable, "-c", script],
        env={**os.environ, "NPUMUX_DIR": str(daemon.directory)},
        stdout=subprocess.PIPE,
    ) as process:
        process.stdout.readline()
        process.send_signal(number)
    assert process.returncode == number


def test_children_inherit_the_settings(daemon):
    script = f"{ATTACH}; import os; os.system('{NPUMUX} ps')"
    flags = ["--priority", "-7", "--name", "two words", "--memory", "64 MiB"]
    done = daemon.npumux(
        "run", *flags, "--", "sh", "-c", '"$@"; true', "sh", sys.executable, "-c", script
    )
    fields = done.stdout.splitlines()[-1].split()
    assert fields[1:3] + fields[4:10] == ["two", "words", "-7", "0", "B", "/", "64.0", "MiB"]


@pytest.mark.parametrize("flags", ["--priority 256", "--priority 1.5", "--memory 4X"])
def test_a_bad_setting_stops_the_run(daemon, flags):
    done = daemon.npumux("run", *flags.split(), "echo", "ran")
    assert (done.returncode, done.stdout) == (2, "")
    assert all(word in done.stderr for word in flags.split())


def test_a_named_directory_gets_no_daemon(tmp_path):
    done = npumux("run", sys.executable, "-c", ATTACH, NPUMUX_DIR=tmp_path)
    assert f"no npumux daemon answers in {tmp_path}" in done.stderr
    assert os.listdir(tmp_path) == []


def test_a_private_daemon_goes_with_its_run(tmp_path):
    family = "psutil.Process().parent().children(True)"
    script = f"{ATTACH}; import psutil; print(*(each.pid for each in {family}))"
    done = npumux("run", "--private", sys.executable, "-c", script, TMPDIR=tmp_path)
    pids = [int(pid) for pid in done.stdout.split()]
    assert len(pids) >= 3
    assert not any(map(psutil.pid_exists, pids))
    assert os.listdir(tmp_path) == []


@pytest.mark.skipif(Path("/run/npumux").exists(), reason="the system's daemon would be used")
def test_runs_share_the_users_own_daemon_which_leaves_when_idle(tmp_path):
    def run(_):
        return npumux("run", sys.executable, "-c", ATTACH, XDG_RUNTIME_DIR=tmp_path).returncode

    directory = tmp_path / "npumux"
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(run, range(3))) == [0, 0, 0]
    assert (directory / "npumuxd.log").read_text().count("attached") == 3
    processes = psutil.process_iter(["cmdline"])
    (daemon,) = (each for each in processes if str(directory) in (each.info["cmdline"] or ()))
    eventually(lambda: is_gone(daemon))
    assert "control" not in os.listdir(directory)


def test_a_daemon_stays_for_a_run_that_has_yet_to_attach(start_daemon):
    daemon = start_daemon("--idle-exit", "2")
    done = daemon.npumux("run", sys.executable, "-c", f"import time; time.sleep(3); {ATTACH}")
    assert (done.returncode, daemon.process.wait(60)) == (0, 0)


def test_env_sets_up_a_shell_to_build_and_run(daemon, tmp_path):
    source = Path(__file__).parents[3] / "examples" / "add.c"
    script = f"""
        eval "$({NPUMUX} env)"; once=$LD_LIBRARY_PATH
        eval "$({NPUMUX} env)"; test "$once" = "$LD_LIBRARY_PATH"
        g++ {source} -I$ASCEND_HOME_PATH/include -L$ASCEND_HOME_PATH/lib64 \
            -lascendcl -lnnopbase -lopapi
        ./a.out
    """
    environment = {**os.environ, "NPUMUX_DIR": str(daemon.directory)}
    output = subprocess.check_output(["sh", "-ec", script], cwd=tmp_path, env=environment)
    assert output == b"21 42 63 84\n"
