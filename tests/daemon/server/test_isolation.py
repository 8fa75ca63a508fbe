"""What one tenant has freed, or a bug that strikes while it is served, costs no other tenant."""

import sys

import pytest

import acl
from rig.processes import NPUMUXD, eventually
from rig.pyacl import add_up, floats, launch, ok, start, sync

MIB = 1 << 20

BUGGY_DAEMON = """
from npumuxd import cli
from npumuxd.{module} import {owner}

def buggy(self, *arguments, sound={owner}.{method}):
    if 3 << 20 in arguments:
        raise KeyError("a bug")
    return sound(self, *arguments)

{owner}.{method} = buggy
cli.main()
"""


def under(limit):
    return "sh", "-c", f'ulimit {limit} && exec "$@"', "-", NPUMUXD


def test_freed_blocks_leave_descriptors_for_a_newcomer(start_daemon):
    def hoard(pipe):
        start()
        blocks = []
        while (block := acl.rt.malloc(MIB + 1, 0))[1] == 0:
            blocks.append(block[0])
        for each in blocks:
            ok(acl.rt.free(each))
        pipe.send(len(blocks))
        pipe.recv()

    daemon = start_daemon("--memory", "1G", command=under("-n 160"))
    assert daemon.tenant(hoard).recv() > 100
    daemon.tenant(lambda _: add_up(start(), 3)).result()


def test_freed_blocks_leave_address_space_for_engines(start_daemon):
    def grow(_):
        stream, one = start(), floats(1)
        for size in range(300, 1200, 300):
            block = ok(acl.rt.malloc(size * MIB, 0))
            ok(acl.rt.memset_async(block, 64, 1, 64, stream))
            ok(launch("Add", [one, one], [one], stream))
            sync(stream)
            ok(acl.rt.free(block))

    start_daemon("--memory", "8G", command=under("-v 1500000")).tenant(grow).result()


def test_a_new_engine_is_given_more_segments_than_its_socket_holds(start_daemon):
    def program(_):
        stream = start()
        *_, last = (ok(acl.rt.malloc(MIB + 1, 0)) for _ in range(600))
        ok(acl.rt.memset_async(last, 4, 7, 4, stream))
        sync(stream)
        host = bytes(4)
        ok(acl.rt.memcpy(acl.util.bytes_to_ptr(host), 4, last, 4, 2))
        return host

    assert start_daemon("--memory", "1G").tenant(program).result() == b"\7\7\7\7"


@pytest.mark.parametrize(
    "where",
    [
        {"module": "runtime.memory.allocator", "owner": "Allocator", "method": "allocate"},
        {"module": "server.segments", "owner": "Segments", "method": "add"},
    ],
    ids=["in the core", "in the server"],
)
def test_a_bug_evicts_its_tenant_and_is_logged(start_daemon, capfd, where):
    def bystander(pipe):
        stream = start()
        pipe.send(None)
        pipe.recv()
        add_up(stream, 3)

    def victim(_):
        start()
        assert acl.rt.malloc(3 * MIB - 32, 0)[1] != 0
        return acl.get_recent_err_msg()

    daemon = start_daemon(command=(sys.executable, "-c", BUGGY_DAEMON.format(**where)))
    other = daemon.tenant(bystander)
    other.recv()
    assert "KeyError('a bug'), which is a bug in npumux" in daemon.tenant(victim).result()
    other.send(None)
    other.result()
    log = []
    eventually(lambda: log.append(capfd.readouterr().err) or "in buggy" in "".join(log))
