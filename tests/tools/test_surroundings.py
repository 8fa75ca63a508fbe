"""The commands work, or name the true cause, whatever state they are started in."""

import os
import subprocess
import sys

import pytest

from npumux_tools.client import Client, NoAccessError
from rig.processes import NPUMUX, PATIENCE_SECONDS
from rig.users import FIRST, as_user, can_become_others

IGNORING_SIGCHLD = (
    "import os, signal, sys; signal.signal(signal.SIGCHLD, signal.SIG_IGN); "
    "os.execv(sys.argv[1], sys.argv[1:])"
)


def run(*command, **variables):
    environment = {**os.environ, **{name: str(value) for name, value in variables.items()}}
    return subprocess.run(
        command, env=environment, capture_output=True, text=True, timeout=PATIENCE_SECONDS
    )


def redirected(redirection, *arguments):
    return "sh", "-c", f'exec "$@" {redirection}', "sh", NPUMUX, *arguments


@pytest.mark.parametrize("command", ["ps", "top", "npu-smi info", "trace /dev/null --duration 1ms"])
def test_a_command_needs_no_standard_descriptors(daemon, command):
    done = run(*redirected("<&- >&- 2>&-", *command.split()), NPUMUX_DIR=daemon.directory)
    assert done.returncode == 0


@pytest.mark.parametrize("mode", ["--name=shared", "--private"])
def test_run_passes_closed_descriptors_on_as_closed(daemon, mode):
    are_closed = "! [ -e /proc/$$/fd/0 ] && ! [ -e /proc/$$/fd/1 ] && ! [ -e /proc/$$/fd/2 ]"
    command = redirected("<&- >&- 2>&-", "run", mode, "sh", "-c", are_closed)
    assert run(*command, NPUMUX_DIR=daemon.directory).returncode == 0


def test_a_full_disk_is_named_without_a_traceback(daemon):
    done = daemon.npumux("trace", "/dev/full", "--duration", "1ms")
    assert done.returncode == 1
    assert done.stderr.splitlines() == ["Recording.", "Error: [Errno 28] No space left on device"]


def test_a_failed_trial_is_seen_although_sigchld_was_ignored(daemon):
    command = sys.executable, "-c", IGNORING_SIGCHLD, NPUMUX, "doctor"
    done = run(*command, NPUMUX_DIR=daemon.directory, NPUMUX_MEMORY="1K")
    assert (done.returncode, "PROBLEM trial" in done.stdout) == (1, True)


@pytest.mark.skipif(not can_become_others(), reason="it needs root")
def test_a_user_who_is_shut_out_is_not_told_to_start_a_daemon(daemon):
    def connects(_):
        with pytest.raises(NoAccessError) as refusal:
            Client(daemon.directory)
        return refusal.value.message

    message = daemon.tenant(as_user(FIRST, connects)).result()
    assert (f"closed to user {FIRST}" in message, "start one" in message) == (True, False)
