"""What a tenant with no shim can and cannot do to the daemon through its sockets."""

import os
import select
import signal
import socket
import stat

import psutil
import pytest

from npumux_protocol.c_api.functions import CALLS
from npumux_protocol.locations import CHANNEL_FOLDER, CONTROL_SOCKET
from npumux_protocol.messages import Attach, Call, Hold, Refused, Unfollow
from npumux_protocol.wire import CODEC, frame
from npumuxd.server.channel import UNSENT_PIECES
from rig.processes import eventually
from rig.pyacl import add_up, start
from rig.raw_tenant import RawControl, RawTenant

COUNT_DEVICES = CALLS.index("aclrtGetDeviceCount")


def test_only_the_control_socket_is_within_reach_and_a_tenant_leaves_no_address(daemon):
    folder = daemon.directory / CHANNEL_FOLDER
    with RawTenant(daemon.directory):
        assert [each.name for each in daemon.directory.iterdir() if each.is_socket()] == [
            CONTROL_SOCKET
        ]
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
        assert {name.partition("-")[2] for name in os.listdir(folder)} == {
            "commands",
            "notices",
            "lane",
        }
    eventually(lambda: not os.listdir(folder))


def test_each_tenant_hears_only_its_own_replies(daemon):
    with RawTenant(daemon.directory) as one, RawTenant(daemon.directory) as other:
        for ticket in range(10):
            (one, other)[ticket % 2].call("aclrtGetDeviceCount", ticket=ticket)
        assert [reply.ticket for reply in one.heard] == [0, 2, 4, 6, 8]
        assert [reply.ticket for reply in other.heard] == [1, 3, 5, 7, 9]


def test_half_a_command_holds_nobody_up(daemon):
    call = frame(CODEC.encode(Call(7, COUNT_DEVICES, 0, ())))
    with RawTenant(daemon.directory) as tenant:
        tenant.write(call[:6])
        daemon.tenant(lambda _: add_up(start(), 5)).result()
        tenant.write(call[6:])
        assert tenant.reply(7).code == 0


def test_a_flood_is_served_in_order_and_does_not_keep_another_waiting(start_daemon):
    daemon = start_daemon()
    calls = 2000
    with RawTenant(daemon.directory) as flooder, RawTenant(daemon.directory) as other:
        for tenant in (flooder, other):
            tenant.call("aclrtSetDevice", 0)
            tenant.heard.clear()
        # Handles rise, so they tell in what order the daemon served the calls.
        create = CALLS.index("aclrtCreateContext")
        daemon.process.send_signal(signal.SIGSTOP)
        try:
            flooder.send(*(Call(ticket, COUNT_DEVICES, 0, ()) for ticket in range(calls)))
            flooder.send(Call(calls, create, 0, (0,)))
            other.send(Call(0, create, 0, (0,)))
        finally:
            daemon.process.send_signal(signal.SIGCONT)
        assert other.reply(0).context < flooder.reply(calls).context
        assert [each.ticket for each in flooder.heard[:calls]] == list(range(calls))


def test_commands_wait_in_their_sender_and_not_in_the_daemon(daemon):
    command = frame(CODEC.encode(Unfollow(1)))
    mebibyte = command * ((1 << 20) // len(command))
    with RawTenant(daemon.directory) as tenant:
        tenant.commands.sendall(mebibyte + frame(CODEC.encode(Call(1, COUNT_DEVICES, 0, ()))))
        tenant.commands.sendall(2 * mebibyte)
        # There was room for the last of those only after the call had been served.
        assert select.select([tenant.notices], [], [], 0)[0]
        assert tenant.reply(1).code == 0


def test_a_tenant_that_never_reads_its_replies_is_evicted(start_daemon):
    daemon = start_daemon()
    process = psutil.Process(daemon.process.pid)
    with RawTenant(daemon.directory) as tenant:
        before = peak = process.memory_info().rss
        refused = frame(CODEC.encode(Call(1, CALLS.index("aclrtCreateStream"), 0, ())))
        for _ in range(UNSENT_PIECES // 10):
            tenant.write(refused * 1000)
            peak = max(peak, process.memory_info().rss)
            if select.select([tenant.control], [], [], 0)[0]:
                break
        assert "no longer takes the daemon's notices" in tenant.last_words()
    assert peak - before < 32 << 20
    daemon.tenant(lambda _: add_up(start(), 5)).result()


def test_a_tenant_that_closes_its_notice_socket_is_evicted(daemon):
    with RawTenant(daemon.directory) as tenant:
        tenant.notices.close()

        def is_answered():
            tenant.send(Call(1, COUNT_DEVICES, 0, ()))
            return select.select([tenant.control], [], [], 0)[0]

        eventually(is_answered)
        assert "no longer takes the daemon's notices" in tenant.last_words()


@pytest.mark.parametrize("question", [Attach(b"raw", ()), Hold()], ids=["attach", "hold"])
@pytest.mark.parametrize(
    "make",
    [
        lambda: os.eventfd(0),
        lambda: os.memfd_create("pidfd"),
        lambda: os.open("/proc/self", os.O_RDONLY),
        lambda: socket.socket(socket.AF_UNIX).detach(),
    ],
    ids=["eventfd", "memfd", "folder", "socket"],
)
def test_a_descriptor_that_is_no_pidfd_is_refused(daemon, question, make):
    with RawControl(daemon.directory) as control:
        control.greet()
        fd = make()
        answer, _ = control.ask(question, fd)
        os.close(fd)
        assert type(answer) is Refused
        assert "pidfd" in answer.message
        assert not daemon.tenants()
