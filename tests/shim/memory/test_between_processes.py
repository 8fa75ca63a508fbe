import time

import numpy as np
import pytest

import acl
from rig.processes import eventually
from rig.pyacl import D2H, H2D, HOUR_US, Tensor, delay, fails, floats, launch, ok, start, sync

MIB = 1 << 20
EVENT_IPC = 64


def exporter(pipe, size=4096, offset=0):
    start()
    tensor = Tensor(np.arange(size // 4 + 2048, dtype=np.int32))
    key = ok(acl.rt.ipc_mem_get_export_key(tensor.address + offset, size, 65, 0))
    ok(acl.rt.ipc_mem_set_import_pid(key, [pipe.recv()]))
    pipe.send(key)
    pipe.recv()
    return tensor.read()


def share(daemon, importer, **range_):
    def program(pipe):
        start()
        pipe.send(ok(acl.rt.device_get_bare_tgid()))
        key = pipe.recv()
        return importer(pipe, ok(acl.rt.ipc_mem_import_by_key(key, 0)), key)

    owner, guest = daemon.tenant(lambda pipe: exporter(pipe, **range_)), daemon.tenant(program)
    owner.send(guest.recv())
    key = owner.recv()
    guest.send(key)
    return owner, guest, key


def download(address, count):
    array = np.empty(count, np.int32)
    ok(acl.rt.memcpy(array.ctypes.data, array.nbytes, address, array.nbytes, D2H))
    return array


def test_an_importer_computes_on_the_range_and_reaches_nothing_else(daemon):
    size = 3 * MIB

    def importer(_, address, key):
        assert (download(address, size // 4) == np.arange(size // 4) + 1024).all()
        with open("/proc/self/maps") as maps:
            mapped = [line.split()[0].split("-") for line in maps if "npumux-memory" in line]
        assert all(int(end, 16) - int(first, 16) < size for first, end in mapped)
        fails(acl.rt.memset(address - 4, 4, 0, 4), 107000)
        fails(acl.rt.memset_async(address + size - 4, 8, 0, 8, 0), 107000, "ends after 4")
        fails(acl.rt.ipc_mem_get_export_key(address, 4096, 65, 1), 107000)
        fails(acl.rt.ipc_mem_set_import_pid(key, [1]), 107000)
        tensor = Tensor(np.zeros(size // 4, np.int32))
        tensor.buffer = acl.create_data_buffer(address, size)
        ok(launch("Add", [tensor, tensor], [tensor]))
        sync()

    owner, guest, _ = share(daemon, importer, size=size, offset=4096)
    guest.result()
    owner.send()
    expected = np.arange(size // 4 + 2048)
    expected[1024:-1024] *= 2
    assert (owner.result() == expected).all()


def test_a_process_that_is_not_on_the_list_is_refused(daemon):
    _, guest, key = share(daemon, lambda *_: None)
    guest.result()

    def stranger(_):
        start()
        fails(acl.rt.ipc_mem_import_by_key(key, 0), 207006, "allow-list")
        fails(acl.rt.ipc_mem_close(key), 107000)

    daemon.tenant(stranger).result()


def test_imported_memory_outlives_its_exporter_and_then_goes(daemon):
    def importer(pipe, address, key):
        pipe.send(None)
        pipe.recv()
        assert download(address, 3).tolist() == [0, 1, 2]
        ok(acl.rt.memcpy(address, 4, np.array([9], np.int32).ctypes.data, 4, H2D))
        fails(acl.rt.ipc_mem_import_by_key(key, 0), 107000, "let go")
        fails(acl.rt.malloc_align32(1 << 30, 0), 207001)
        ok(acl.rt.ipc_mem_close(key))
        ok(acl.rt.malloc_align32(1 << 30, 0))

    owner, guest, _ = share(daemon, importer)
    guest.recv()
    owner.kill()
    eventually(lambda: owner.pid not in daemon.tenants())
    guest.send()
    guest.result()


def recorder(pipe, microseconds):
    stream, event = start(), ok(acl.rt.create_event_ex_with_flag(EVENT_IPC))
    pipe.send(ok(acl.rt.ipc_get_event_handle(event)))
    pipe.recv()
    delay(microseconds, stream)
    ok(acl.rt.record_event(event, stream))
    pipe.send(ok(acl.rt.query_event_status(event)))
    pipe.recv()


def waiter(pipe):
    stream, event = start(), ok(acl.rt.ipc_open_event_handle(pipe.recv()))
    pipe.send(None)
    pipe.recv()
    ok(acl.rt.stream_wait_event(stream, event))
    pipe.send(ok(acl.rt.stream_query(stream)))
    return acl.rt.synchronize_stream(stream), acl.get_recent_err_msg()


def record_then_wait(first, second):
    second.send(first.recv())
    second.recv()
    first.send()
    assert first.recv() == 0
    second.send()
    assert second.recv() == 1


def test_urgency_is_lent_to_the_process_that_records(daemon):
    def hog(pipe):
        delay(HOUR_US, start())
        pipe.send(ok(acl.rt.get_run_mode()))
        time.sleep(100)

    daemon.tenant(hog, priority=5).recv()
    low = daemon.tenant(lambda pipe: recorder(pipe, 300_000), priority=0)
    urgent = daemon.tenant(waiter, priority=9)
    record_then_wait(low, urgent)
    assert urgent.result() == (0, None)


def test_the_waiter_gets_an_error_if_the_recorder_dies(daemon):
    doomed, waiting = daemon.tenant(lambda pipe: recorder(pipe, HOUR_US)), daemon.tenant(waiter)
    record_then_wait(doomed, waiting)
    doomed.kill()
    status, message = waiting.result()
    assert (status, "has ended" in message) == (107023, True)


@pytest.mark.parametrize("has_queued_its_record", [False, True])
def test_a_notify_fails_its_waiter_if_the_other_process_dies(daemon, has_queued_its_record):
    def owner(pipe):
        stream, notify = start(), ok(acl.rt.create_notify(0))
        ok(acl.rt.wait_and_reset_notify(notify, stream, 0))
        pipe.send(ok(acl.rt.notify_get_export_key(notify, 65, 2)))
        fails(acl.rt.synchronize_stream(stream), 107023, "has ended")
        total = floats(1)
        ok(launch("Add", [total, total], [total], stream))
        sync(stream)
        return total.read()

    def guest(pipe):
        stream, notify = start(), ok(acl.rt.notify_import_by_key(pipe.recv(), 0))
        fails(acl.rt.notify_set_import_pid(notify, [1]), 207006)
        if has_queued_its_record:
            delay(HOUR_US, stream)
            ok(acl.rt.record_notify(notify, stream))
        pipe.send(None)
        pipe.recv()

    waiting, doomed = daemon.tenant(owner), daemon.tenant(guest)
    doomed.send(waiting.recv())
    doomed.recv()
    doomed.kill()
    assert waiting.result() == [2]


def test_processes_on_a_device_are_limited_only_if_that_is_asked_for(start_daemon):
    def resident(pipe):
        start()
        pipe.send(None)
        pipe.recv()

    def newcomer(_):
        return acl.rt.set_device(0), acl.rt.set_device(1)

    daemon = start_daemon("--max-processes", "1")
    first = daemon.tenant(resident)
    first.recv()
    assert daemon.tenant(newcomer).result() == (507033, 0)
    first.kill()
    eventually(lambda: not daemon.tenants())
    assert daemon.tenant(newcomer).result() == (0, 0)
