from concurrent.futures import ThreadPoolExecutor

import pytest

import acl
from rig.pyacl import delay, fails, floats, ok, start

pytestmark = pytest.mark.tenant


def in_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


def test_a_tenant_that_holds_nothing_leaves_at_finalize(daemon):
    start()
    ok(acl.rt.reset_device(0))
    assert len(daemon.tenants()) == 1
    ok(acl.finalize())
    assert daemon.tenants() == {}


def test_memory_can_be_freed_after_finalize():
    start()
    pinned = ok(acl.rt.malloc_host(4))
    ok(acl.rt.memset(pinned, 4, 7, 4))
    ok(acl.finalize())
    assert acl.util.ptr_to_bytes(pinned, 4) == b"\7\7\7\7"
    ok(acl.rt.free_host(pinned))


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (b"", 0),
        (b"\xef\xbb\xbf{\r\n}\r\n", 0),
        (b"{", 100006),
        (b'{"dump": {"a": 1}}', 207000),
        (b'{"dump": {"dump_scene": "lite_exception"}}', 0),
    ],
)
def test_the_config_file_is_read(tmp_path, content, code):
    path = tmp_path / "acl.json"
    fails(acl.init(str(path)), 100003, "acl.json")
    path.write_bytes(content)
    assert acl.init(str(path)) == code


def test_asking_about_devices_does_not_attach(daemon):
    assert (acl.rt.get_device_count(), acl.get_soc_name()) == ((2, 0), "Ascend910B4")
    assert daemon.tenants() == {}


def test_a_forced_reset_waits_for_work_and_frees_everything(daemon):
    stream = start()
    ok(acl.rt.set_device(0))
    floats(1)
    delay(50_000, stream)
    ok(acl.rt.reset_device_force(0))
    (row,) = daemon.tenants().values()
    assert (row.streams, row.memory_used, row.device_seconds >= 0.05) == (0, 0, True)


@pytest.mark.tenant(priority="high")
def test_a_bad_setting_is_named():
    fails(acl.init(), 100000, "NPUMUX_PRIORITY", "'high'", "-255 to 255")
