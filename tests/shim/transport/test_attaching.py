"""Attaching from a process that has timers, closed descriptors, or no right to the daemon."""

import os
import signal

import psutil
import pytest

import acl
from rig.processes import Tenant
from rig.pyacl import add_up, fails, ok, start


@pytest.mark.tenant
def test_a_timer_fails_no_call_and_leaks_nothing():
    process = psutil.Process()
    before = process.num_fds()
    signal.signal(signal.SIGALRM, lambda *_: None)
    signal.setitimer(signal.ITIMER_REAL, 0.0002, 0.0002)
    for _ in range(60):
        ok(acl.init())
        ok(acl.finalize())
    signal.setitimer(signal.ITIMER_REAL, 0)
    assert process.num_fds() == before


@pytest.mark.tenant
def test_closed_standard_descriptors_stay_closed():
    os.closerange(0, 3)
    add_up(start(), 100)
    for fd in range(3):
        with pytest.raises(OSError, match="Bad file descriptor"):
            os.fstat(fd)


def test_a_user_who_is_shut_out_is_not_told_to_start_a_daemon(tmp_path):
    def program(_):
        if os.geteuid() == 0:
            os.setuid(65534)
        fails(acl.init(), 207_006, f"closed to user {os.geteuid()}")

    (folder := tmp_path / "closed").mkdir(mode=0)
    try:
        Tenant(program, dir=folder).result()
    finally:
        folder.chmod(0o700)
