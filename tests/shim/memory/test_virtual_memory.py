"""Virtual memory between processes and at the limits. The conformance rules have the rest."""

import ctypes
import resource

import numpy as np
import pytest

import acl
from npumux_tools.toolkit import toolkit_folder
from rig.processes import eventually
from rig.pyacl import D2H, H2D, Tensor, fails, launch, ok, start, sync

GRANULE = 2 << 20
ON_DEVICE = {"memAttr": 4, "location": {"id": 0, "type": 1}}


def physical():
    return ok(acl.rt.malloc_physical(GRANULE, ON_DEVICE, 0))


def mapped(*handles):
    address = ok(acl.rt.reserve_mem_address((len(handles) + 1) * GRANULE, 0, 0, 0))
    for index, handle in enumerate(handles):
        ok(acl.rt.map_mem(address + index * GRANULE, GRANULE, 0, handle, 0))
    return address


def download(address, count):
    array = np.empty(count, np.int32)
    ok(acl.rt.memcpy(array.ctypes.data, array.nbytes, address, array.nbytes, D2H))
    return array


def test_an_importer_computes_across_handles_that_outlive_their_exporter(daemon):
    values = np.arange(2 * GRANULE // 4, dtype=np.int32)

    def exporter(pipe):
        start()
        handles = [physical(), physical()]
        address = mapped(*handles)
        ok(acl.rt.memcpy(address, values.nbytes, values.ctypes.data, values.nbytes, H2D))
        keys = [ok(acl.rt.mem_export_to_shareable_handle(each, 0, 0)) for each in handles]
        pipe.send(keys)
        pid = pipe.recv()
        for key in keys:
            ok(acl.rt.mem_set_pid_to_shareable_handle(key, [pid]))
        pipe.send(None)
        pipe.recv()
        assert (download(address, len(values)) == 2 * values).all()

    def importer(pipe):
        start()
        keys = pipe.recv()
        fails(acl.rt.mem_import_from_shareable_handle(keys[0], 0), 207006, "allow-list")
        pipe.send(ok(acl.rt.device_get_bare_tgid()))
        pipe.recv()
        handles = [ok(acl.rt.mem_import_from_shareable_handle(key, 0)) for key in keys]
        address = mapped(*handles)
        with open("/proc/self/maps") as maps:
            assert "npumux-memory" not in maps.read()
        own = physical()
        fails(acl.rt.map_mem(address + 2 * GRANULE, GRANULE, 0, own, 0), 107000, "imported")
        fails(acl.rt.mem_export_to_shareable_handle(handles[0], 0, 1), 107000, "imported")
        tensor = Tensor(values)
        tensor.buffer = acl.create_data_buffer(address, values.nbytes)
        ok(launch("Add", [tensor, tensor], [tensor]))
        sync()
        pipe.send(None)
        pipe.recv()
        assert (download(address, len(values)) == 2 * values).all()
        fails(acl.rt.mem_import_from_shareable_handle(keys[0], 0), 107000)
        for index, handle in enumerate(handles):
            ok(acl.rt.free_physical(handle))
            ok(acl.rt.unmap_mem(address + index * GRANULE))
        ok(acl.rt.free_physical(own))
        ok(acl.rt.free(tensor.address))
        ok(acl.rt.malloc_align32(1 << 30, 0))

    owner, guest = daemon.tenant(exporter), daemon.tenant(importer)
    for speaker, listener in [(owner, guest), (guest, owner)] * 2:
        listener.send(speaker.recv())
    owner.result()
    eventually(lambda: owner.pid not in daemon.tenants())
    guest.send()
    guest.result()


@pytest.mark.tenant
def test_only_the_access_that_mapping_gives_can_be_set():
    start()
    address, library = mapped(physical()), ctypes.CDLL(toolkit_folder() / "lib64/libascendcl.so")

    def set_access(flags, device, size=GRANULE):
        description = (ctypes.c_int32 * 6)(flags, device, 1)
        words = map(ctypes.c_size_t, (address, size))
        return library.aclrtMemSetAccess(*words, description, ctypes.c_size_t(1))

    ok(set_access(3, 0))
    fails(set_access(3, 0, 4096), 107000, "size")
    fails(set_access(1, 0), 207000, "READWRITE")
    fails(set_access(3, 1), 207000, "its own device")


def test_a_daemon_without_descriptors_refuses_physical_memory_and_recovers(start_daemon):
    def program(_):
        start()
        handles = []
        while (result := acl.rt.malloc_physical(GRANULE, ON_DEVICE, 0))[1] == 0:
            handles.append(result[0])
        fails(result, 207001, "open files")
        free, total = ok(acl.rt.get_mem_info(1))
        assert total - free == len(handles) * GRANULE
        for handle in handles[8:]:
            ok(acl.rt.free_physical(handle))
        eventually(lambda: all(not acl.rt.malloc_physical(8, ON_DEVICE, 0)[1] for _ in range(2)))
        # An engine holds no descriptor for a mapping, so there may be more than the limit.
        address = mapped(*handles[:8] * 32)
        ok(acl.rt.memset_async(address + 255 * GRANULE - 4, 8, 1, 8, 0))
        sync()
        assert download(address + 7 * GRANULE - 4, 2).tolist() == [0x01010101] * 2

    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))

    start_daemon("--memory", "1G", preexec_fn=limit).tenant(program).result()
