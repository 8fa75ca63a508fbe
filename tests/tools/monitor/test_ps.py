import json
import os

import acl
from rig.processes import npumux
from rig.pyacl import delay, ok, start, sync


def holder(pipe):
    stream = start(device=1)
    ok(acl.rt.malloc_align32(4096, 0))
    ok(acl.rt.malloc_host(1024))
    delay(30_000, stream)
    pipe.send(sync(stream))
    pipe.recv()


def test_json(daemon):
    tenant = daemon.tenant(holder, name="service", priority=9, memory="1G")
    tenant.recv()
    status = json.loads(npumux("ps", "--json", NPUMUX_DIR=daemon.directory).stdout)
    devices = [(row["id"], row["memory_used"], row["memory_total"]) for row in status["devices"]]
    assert devices == [(0, 0, 1 << 30), (1, 4096, 1 << 30)]
    (row,) = status["tenants"]
    assert row.pop("id") > 0
    assert row == {
        "name": "service",
        "pid": tenant.pid,
        "uid": os.getuid(),
        "priority": 9,
        "memory_used": 4096,
        "memory_pinned": 1024,
        "memory_quota": 1 << 30,
        "streams": 2,
        "queued": 0,
        "device_seconds": 0.03,
        "preemptions": 0,
        "device_memory": [{"device": 1, "used": 4096}],
        "weight": 1,
        "cap": None,
        "deadline_seconds": None,
        "suspended": False,
        "deadline_misses": 0,
        "wait_seconds": 0,
        "wait_p50_seconds": 0,
        "wait_p99_seconds": 0,
    }


def test_a_name_stays_text(daemon):
    daemon.tenant(holder, name="[red]模型\x1b[2J\nx").recv()
    assert r"[red]模型\x1b[2J\nx" in npumux("ps", NPUMUX_DIR=daemon.directory).stdout


def test_no_daemon(tmp_path):
    done = npumux("ps", NPUMUX_DIR=tmp_path)
    assert done.returncode == 1
    assert f"npumuxd --dir {tmp_path}" in done.stderr
