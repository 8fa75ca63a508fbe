import ctypes
import faulthandler
import mmap
import os
import resource
import signal

import numpy as np
import psutil
import pytest

import acl
from rig.pyacl import (
    D2D,
    D2H,
    H2D,
    H2H,
    Tensor,
    fails,
    floats,
    gate,
    launch,
    ok,
    start,
    sync,
)

MIB = 1 << 20
tenant = pytest.mark.tenant


def pinned_array(size):
    pointer = ok(acl.rt.malloc_host(size))
    return pointer, acl.util.ptr_to_numpy(pointer, (size,), 2)


@tenant
@pytest.mark.parametrize("size", [1, 4097, 5 * MIB])
def test_bytes_make_the_round_trip(size):
    start()
    data = np.random.default_rng(size).integers(0, 256, size, np.uint8)
    source, copy = Tensor(data), Tensor(np.zeros_like(data))
    assert source.address % 64 == 0
    ok(acl.rt.memcpy(copy.address, size, source.address, size, D2D))
    assert np.array_equal(copy.read(), data)


@tenant
def test_large_copies_touch_exactly_their_bytes():
    """From 32 MiB they bypass the caches, in aligned chunks between two ragged ends."""
    start()
    count = 32 * MIB + 1004
    data = np.random.default_rng(0).integers(0, 256, count + 1024, np.uint8)
    expected = np.zeros_like(data)
    block = Tensor(expected)
    for to, origin in ((0, 0), (3, 16), (300, 1)):
        ok(acl.rt.memcpy(block.address + to, count, data.ctypes.data + origin, count, H2D))
        expected[to : to + count] = data[origin : origin + count]
        assert np.array_equal(block.read(), expected)
    for to, origin in ((500, 7), (7, 500)):
        ok(acl.rt.memcpy(block.address + to, count, block.address + origin, count, D2D))
        expected[to : to + count] = expected[origin : origin + count].copy()
        assert np.array_equal(block.read(), expected)


@tenant
def test_addresses_allow_arithmetic_and_the_direction_is_inferred():
    start()
    tensor, out = Tensor(np.arange(8, dtype=np.uint8)), bytes(3)
    ok(acl.rt.memset(tensor.address + 3, 5, 0x1FF, 2))
    ok(acl.rt.memcpy(acl.util.bytes_to_ptr(out), 3, tensor.address + 2, 3, H2D))
    assert out == b"\x02\xff\xff"


@tenant
def test_the_checks_of_a_copy():
    start()
    device, host = ok(acl.rt.malloc(100, 0)), np.zeros(4096, np.uint8)
    pointer = host.ctypes.data
    ok(acl.rt.memcpy(0, 0, 0, 0, H2D))
    ok(acl.rt.memcpy(device, 8, device, 8, D2D))
    fails(acl.rt.memcpy(0, 8, pointer, 8, H2D), 100000, "dst is null")
    fails(acl.rt.memcpy(device, 8, pointer, 8, 6), 100000)
    fails(acl.rt.memcpy(device, 8, pointer, 9, H2D), 107000, "destMax")
    ok(acl.rt.memcpy(device, 160, pointer, 160, H2D))
    fails(acl.rt.memcpy(device, 161, pointer, 161, H2D), 107000, "ends after 160")
    fails(acl.rt.memcpy(0xDEAD0000, 8, pointer, 8, H2D), 107000, "dst")
    fails(acl.rt.memset(pointer, 8, 0, 8), 107000)
    fails(acl.rt.memcpy_async(pointer, 8, pointer + 8, 8, H2H, 0), 207000)
    fails(acl.rt.memcpy_async(device, 8, pointer, 8, D2H, 0), 107000)


@tenant
def test_the_checks_of_malloc_and_free():
    start()
    device, (pinned, _) = ok(acl.rt.malloc(64, 12345)), pinned_array(64)
    fails(acl.rt.malloc(0, 0), 100000)
    fails(acl.rt.malloc_host(0), 100000)
    fails(acl.rt.malloc(2**64 - 1, 0), 207001)
    fails(acl.rt.free(0), 100000)
    fails(acl.rt.free(device + 32), 107000)
    fails(acl.rt.free(pinned), 107000)
    fails(acl.rt.free_host(device), 107000)
    ok(acl.rt.free(device))
    fails(acl.rt.free(device), 107000)
    fails(acl.rt.memset(device, 8, 0, 8), 107000, "not yet freed")


@tenant
def test_a_command_on_freed_memory_fails_once_and_the_stream_goes_on():
    stream = start()
    freed, total = floats(5), floats(1)
    open_gate = gate(stream)
    ok(launch("Add", [freed, freed], [freed], stream))
    ok(launch("Add", [total, total], [total], stream))
    ok(acl.rt.free(freed.address))
    successor = floats(7)
    open_gate()
    fails(acl.rt.synchronize_stream(stream), 507015, "Add", "freed")
    sync(stream)
    assert (total.read(), successor.read()) == ([2], [7])


@tenant(memory="8M")
def test_the_quota_covers_all_devices_and_pinned_memory():
    start()
    block = ok(acl.rt.malloc_align32(6 * MIB, 0))
    assert acl.rt.get_mem_info(1) == (2 * MIB, 8 * MIB, 0)
    ok(acl.rt.set_device(1))
    fails(acl.rt.malloc(3 * MIB, 0), 207001, "3.0 MiB asked, 2.0 MiB of this tenant's 8.0 MiB")
    fails(acl.rt.malloc_host(3 * MIB), 207001, "--memory")
    ok(acl.rt.free(block))
    ok(acl.rt.malloc(7 * MIB, 0))


@tenant
def test_an_allocation_that_cannot_be_mapped_is_undone(daemon):
    start()
    limits = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (1, limits[1]))
    status = acl.rt.malloc(100 * MIB, 0)
    resource.setrlimit(resource.RLIMIT_AS, limits)
    fails(status, 207001, "cannot map")
    assert daemon.devices()[0].memory_used == 0
    ok(acl.rt.memset(ok(acl.rt.malloc(100 * MIB, 0)), 8, 0, 8))


@tenant
def test_freed_blocks_give_up_address_space_that_is_needed():
    start()
    ok(acl.rt.free(ok(acl.rt.malloc(60 * MIB, 0))))
    room = psutil.Process().memory_info().vms + 40 * MIB
    resource.setrlimit(resource.RLIMIT_AS, (room, room))
    ok(acl.rt.malloc(70 * MIB, 0))


@tenant
def test_a_config_is_followed_or_refused():
    def config(attribute, **value):
        return {"numAttrs": 1, "attrs": [{"attr": attribute, "value": value}]}

    start(1)
    for each in ({}, config(1, moduleId=33), config(2, deviceId=1)):
        address = ok(acl.rt.malloc_with_cfg(8, 0, each))
        assert ok(acl.rt.pointer_get_attributes(address))["location"] == {"id": 1, "type": 1}
    fails(acl.rt.malloc_with_cfg(8, 0, config(2, deviceId=0)), 207000, "another device")
    fails(acl.rt.malloc_with_cfg(8, 0, config(9, moduleId=0)), 107000, "attribute 9")
    ok(acl.rt.free_host(ok(acl.rt.malloc_host_with_cfg(8, config(3, vaFlag=0)))))


def test_the_host_cannot_dereference_a_device_address(daemon):
    def program(_):
        faulthandler.disable()
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        start()
        ctypes.string_at(floats(1).address, 4)

    assert daemon.tenant(program).exit_code() == -signal.SIGSEGV


def test_capacity_is_shared_and_bytes_are_not(daemon):
    size = 600 * MIB

    def first(pipe):
        stream = start()
        block = ok(acl.rt.malloc(size, 0))
        ok(acl.rt.memset(block, size, 0xAB, MIB))
        pipe.send((block, stream))
        pipe.recv()
        pipe.send(ok(acl.rt.free(block)))
        pipe.recv()

    def second(pipe):
        start()
        block, stream = pipe.recv()
        out = np.ones(MIB, np.uint8)
        fails(acl.rt.memcpy(out.ctypes.data, MIB, block, MIB, D2H), 107000)
        fails(acl.rt.free(block), 107000)
        fails(acl.rt.synchronize_stream(stream), 107017)
        pipe.send(fails(acl.rt.malloc(size, 0), 207001, "device 0's 1.0 GiB"))
        pipe.recv()
        ok(acl.rt.memcpy(out.ctypes.data, MIB, ok(acl.rt.malloc(size, 0)), MIB, D2H))
        assert not out.any()

    owner, other = daemon.tenant(first), daemon.tenant(second)
    other.send(owner.recv())
    owner.send(other.recv())
    other.send(owner.recv())
    other.result()


@pytest.mark.tenant
def test_registered_memory_is_not_shared_with_a_forked_child():
    start()
    pages = mmap.mmap(-1, 4096, mmap.MAP_PRIVATE)
    pages[:6] = b"parent"
    address = np.frombuffer(pages, np.uint8).ctypes.data
    ok(acl.rt.host_register(address, 4096, 0))
    if (child := os.fork()) == 0:
        seen, pages[:6] = pages[:6], b"child!"
        os._exit(seen != b"parent")
    assert (os.waitpid(child, 0)[1], pages[:6]) == (0, b"parent")
    assert ok(acl.rt.pointer_get_attributes(address))["location"] == {"id": 0, "type": 0}
    ok(acl.rt.host_unregister(address))
    assert ok(acl.rt.pointer_get_attributes(address))["location"]["type"] == 2


@pytest.mark.tenant
def test_memory_that_is_shared_already_cannot_be_registered():
    start()
    pages = np.frombuffer(mmap.mmap(-1, 4096, mmap.MAP_SHARED), np.uint8)
    fails(acl.rt.host_register(pages.ctypes.data, 4096, 0), 207000, "private")
