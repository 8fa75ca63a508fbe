"""One daemon, and users who do not trust each other. Each has a real uid."""

import json
import signal
import socket
import subprocess
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import click
import numpy as np
import pytest

import acl
from npumux_protocol.messages import Trace
from npumux_protocol.wire import CODEC
from npumux_tools.client import Client
from rig.processes import NPUMUX, NPUMUXD, Daemon, Tenant, eventually
from rig.pyacl import D2H, Tensor, add_up, delay, fails, ok, start, sync
from rig.users import FIRST, SECOND, STAFF, THIRD, as_user, become, can_become_others

pytestmark = pytest.mark.skipif(not can_become_others(), reason="it takes root to be other users")

MIB = 1 << 20
NO_PERMISSION, NO_MEMORY = 207_006, 207_001
EVENT_IPC = 64

RULES = f"""
[devices]
count = 3
memory = "256M"

[limits]
connections = 8

[[users]]
group = {STAFF}
devices = [1, 2]
max_devices = 1

[[users]]
name = {FIRST}
max_priority = 5
max_weight = 4
max_tenants = 3
min_deadline = "10ms"
memory = "64M"
"""


class Service(Daemon):
    def __init__(self, folder, text):
        self.config = folder / "npumuxd.toml"
        self.config.write_text(text)
        super().__init__(folder / "run", "--config", self.config)

    def user(self, uid, program, **settings):
        """The second user is staff, and the third is nobody."""
        return self.tenant(as_user(uid, program, *[STAFF] * (uid == SECOND)), **settings)

    def command(self, uid, *arguments):
        enter = partial(become, uid, *[STAFF] * (uid == SECOND))
        return subprocess.run(
            [NPUMUX, *map(str, arguments)],
            env=self.environment(),
            cwd="/",
            preexec_fn=enter,
            capture_output=True,
            text=True,
        )

    def reload(self, text):
        self.config.write_text(text)
        self.process.send_signal(signal.SIGHUP)


@pytest.fixture(scope="module")
def public():
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        yield Path(name)


@pytest.fixture(scope="module")
def shared_service(public):
    with Service(public, RULES) as service:
        yield service


@pytest.fixture
def service(shared_service):
    yield shared_service
    shared_service.clear()


@pytest.fixture
def folder(public):
    with tempfile.TemporaryDirectory(dir=public) as name:
        Path(name).chmod(0o755)
        yield Path(name)


def stays(pipe):
    stream = start()
    pipe.send("here")
    while pipe.recv():
        pipe.send(acl.rt.synchronize_stream(stream) or acl.rt.create_stream()[1])


def present(service, uid, **settings):
    tenant = service.user(uid, stays, **settings)
    tenant.recv()
    return tenant


def refused(*words, code=NO_PERMISSION):
    return lambda _: fails(acl.init(), code, *words)


def test_rules_admit_by_name_and_by_group_and_nobody_else(service):
    for uid in (FIRST, SECOND):
        service.user(uid, lambda _: add_up(start(), 5)).result()
    service.user(THIRD, refused(f"no rule for user {THIRD}")).result()
    assert f"no rule for user {THIRD}" in service.command(THIRD, "ps").stderr


def test_a_group_is_found_among_many(service):
    service.tenant(as_user(THIRD, lambda _: add_up(start(), 1), *range(1000), STAFF)).result()


def test_with_no_rules_an_open_socket_still_serves_nobody_else(folder):
    with Service(folder, "") as service:
        service.directory.chmod(0o755)
        (service.directory / "control").chmod(0o666)
        service.user(FIRST, refused("no rule")).result()


def test_an_unprivileged_daemon_serves_its_user_root_and_those_with_rules(folder):
    folder.chmod(0o777)
    (folder / "config").write_text(f"[[users]]\nname = {SECOND}")
    (folder / "config").chmod(0o644)
    command = [NPUMUXD, "--dir", folder / "run", "--config", folder / "config"]
    with subprocess.Popen(command, preexec_fn=partial(become, FIRST), cwd="/") as process:
        try:
            eventually((folder / "run" / "control").exists)
            Client(folder / "run").__exit__()
            program = lambda _: add_up(start(), 3)  # noqa: E731
            for each in (program, as_user(FIRST, program), as_user(SECOND, program)):
                Tenant(each, dir=folder / "run").result()
            Tenant(as_user(THIRD, refused("no rule")), dir=folder / "run").result()
        finally:
            process.terminate()
    assert process.returncode == 0


@pytest.mark.parametrize(
    ("uid", "settings", "words"),
    [
        (FIRST, {"priority": 6}, "max_priority = 5"),
        (FIRST, {"weight": 4.5}, "max_weight = 4"),
        (FIRST, {"deadline": "9ms"}, "min_deadline = 10 ms"),
        (FIRST, {"memory": "65M"}, "memory = 64.0 MiB"),
        (SECOND, {"priority": 1}, "max_priority = 0"),
        (SECOND, {"weight": 2}, "max_weight = 1"),
        (SECOND, {"deadline": "1s"}, "min_deadline = none"),
    ],
)
def test_asking_for_more_is_refused_with_the_reason(service, uid, settings, words):
    service.user(uid, refused(words), **settings).result()


def test_weight_and_tenants_are_summed_over_a_user(service):
    heavy = present(service, FIRST, weight=3, priority=5, deadline="10ms")
    service.user(FIRST, refused("weight of 5 in all"), weight=2).result()
    present(service, FIRST), present(service, FIRST)
    service.user(FIRST, refused("max_tenants = 3")).result()
    present(service, SECOND)
    heavy.kill()
    eventually(lambda: heavy.pid not in service.tenants())
    present(service, FIRST, weight=2)


def test_memory_is_summed_over_a_user_and_idle_blocks_are_taken_back(service):
    def holder(pipe):
        start()
        address = ok(acl.rt.malloc(40 * MIB, 0))
        pipe.send("held"), pipe.recv()
        pipe.send(ok(acl.rt.free(address)) or acl.rt.synchronize_device())
        pipe.recv()

    def second(pipe):
        start(device=1)
        fails(acl.rt.malloc(40 * MIB, 0), NO_MEMORY, "this user's 64.0 MiB")
        fails(acl.rt.malloc_host(40 * MIB), NO_MEMORY, "this user's")
        pipe.send(ok(acl.rt.get_mem_info(0))), pipe.recv()
        ok(acl.rt.malloc(40 * MIB, 0))

    first = service.user(FIRST, holder)
    first.recv()
    other = service.user(FIRST, second)
    free, total = other.recv()
    assert (round(free / MIB), total) == (24, 64 * MIB)
    service.user(SECOND, lambda _: start() and ok(acl.rt.malloc(200 * MIB, 0))).result()
    first.send(), first.recv(), other.send()
    other.result()


def test_a_user_sees_only_their_devices_and_uses_only_so_many(service):
    def second(_):
        ok(acl.init())
        assert ok(acl.rt.get_device_count()) == 2
        fails(acl.rt.set_device(1), NO_PERMISSION, "max_devices = 1")
        ok(acl.rt.set_device(0))

    first = present(service, SECOND)
    assert [each.device for each in service.row(first).device_memory] == [1]
    service.user(SECOND, second).result()


def test_users_control_only_their_own_tenants(service):
    mine, theirs = present(service, FIRST, name="job"), present(service, SECOND, name="job")
    other = service.row(theirs).id
    for order in (["evict", other], ["suspend", other], ["set", other, "--priority", -1]):
        assert "another user's" in service.command(FIRST, *order).stderr
    assert "administrator" in service.command(FIRST, "policy", "none").stderr
    assert "device 0: priority" in service.command(FIRST, "policy").stdout
    assert "max_priority = 5" in service.command(FIRST, "set", "job", "--priority", 6).stderr
    assert service.command(FIRST, "set", "job", "--priority", 5).returncode == 0
    rows = json.loads(service.command(FIRST, "ps", "--json").stdout)["tenants"]
    assert [(row["uid"], row["priority"], row["suspended"]) for row in rows] == [
        (FIRST, 5, False),
        (SECOND, 0, False),
    ]
    assert service.npumux("suspend", service.row(mine).id).returncode == 0
    assert "an administrator has decided" in service.command(FIRST, "resume", "job").stderr
    assert service.row(mine).suspended


def test_a_trace_shows_a_user_only_their_own_and_keeps_nobody_from_tracing(service):
    def names_in(client):
        return {span.tenant_name for span in client.ask(Trace(is_last=True)).spans}

    def tracer(pipe):
        with Client(service.directory) as client:
            pipe.send(client.ask(Trace()).unread), pipe.recv()
            return names_in(client)

    watcher = service.user(FIRST, tracer)
    watcher.recv()
    with Client(service.directory) as client:
        client.ask(Trace())
        for uid in (FIRST, SECOND):
            service.user(
                uid, lambda _: (delay(100, stream := start()), sync(stream)), name=uid
            ).result()
        watcher.send()
        assert (watcher.result(), names_in(client)) == ({str(FIRST)}, {str(FIRST), str(SECOND)})


def test_handles_addresses_and_keys_are_of_no_use_to_another_user(service):
    def owner(pipe):
        stream, secret = start(device=1), Tensor(np.arange(1024, dtype=np.int32))
        event = ok(acl.rt.create_event_ex_with_flag(EVENT_IPC))
        open_key = ok(acl.rt.ipc_mem_get_export_key(secret.address, 4096, 65, 1))
        listed_key = ok(acl.rt.ipc_mem_get_export_key(secret.address, 4096, 65, 0))
        event_key = ok(acl.rt.ipc_get_event_handle(event))
        pipe.send((stream, event, secret.address, open_key, listed_key, event_key))
        pipe.send(ok(acl.rt.ipc_mem_set_import_pid(listed_key, [pipe.recv()])))
        pipe.recv()

    def guest(pipe):
        own, seen = start(), Tensor(np.zeros(1024, np.int32)).read()
        assert acl.rt.synchronize_stream(stream) != 0
        assert acl.rt.stream_wait_event(own, event) != 0
        assert acl.rt.memcpy(seen.ctypes.data, 4096, address, 4096, D2H) != 0
        assert acl.rt.free(address) != 0
        fails(acl.rt.ipc_mem_import_by_key(open_key, 0), NO_PERMISSION, "another user's")
        fails(acl.rt.ipc_open_event_handle(event_key), NO_PERMISSION, "another user's")
        fails(acl.rt.ipc_mem_import_by_key(listed_key, 0), NO_PERMISSION, "allow-list")
        pipe.send(seen.any()), pipe.recv()
        lent = ok(acl.rt.ipc_mem_import_by_key(listed_key, 0))
        ok(acl.rt.memcpy(seen.ctypes.data, 4096, lent, 4096, D2H))
        return seen.tolist()

    first = service.user(FIRST, owner)
    stream, event, address, open_key, listed_key, event_key = first.recv()
    second = service.user(SECOND, guest)
    assert not second.recv()
    first.send(second.pid), first.recv(), second.send()
    assert second.result() == list(range(1024))


@pytest.mark.parametrize(("uid", "room", "words"), [(FIRST, 8, "8 conn"), (THIRD, 64, "no rule")])
def test_silent_connections_cost_only_their_user(service, uid, room, words):
    def squatter(pipe):
        with ExitStack() as stack:
            for _ in range(room + 1):
                last = stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET))
                last.connect(str(service.directory / "control"))
            assert words in CODEC.decode(last.recv(4096)).message
            with pytest.raises(click.ClickException, match=words):
                Client(service.directory)
            assert acl.init() != 0
            assert words in acl.get_recent_err_msg()
            pipe.send("full"), pipe.recv()

    service.user(uid, squatter).recv()
    service.user(SECOND, lambda _: add_up(start(), 1)).result()


def test_a_reload_lowers_evicts_and_admits(folder):
    with Service(folder, RULES) as service:
        first, second = present(service, FIRST, priority=5), present(service, SECOND)
        service.reload(f"[[users]]\nname = {FIRST}\nmax_priority = 2\n[[users]]\nname = {THIRD}")
        eventually(lambda: [each.priority for each in service.tenants().values()] == [2])
        first.send(True), second.send(True)
        assert (first.recv(), second.recv() != 0) == (0, True)
        present(service, THIRD)

        service.reload(f"[[users]]\nname = {FIRST}\ndevices = [1]\n[[users]]\nname = {THIRD}")
        eventually(lambda: [each.uid for each in service.tenants().values()] == [THIRD])
