"""Each way to make a communicator, and what real processes see when a rank goes wrong."""

import json

import numpy as np
import pytest

import acl
from rig.hccl import (
    E_MEMORY,
    E_NOT_SUPPORT,
    E_PARA,
    E_PTR,
    E_REMOTE,
    FP32,
    PROD,
    SUM,
    Rank,
    config,
    hccl,
    in_processes,
    in_threads,
    result_of,
    root_info,
)
from rig.processes import eventually
from rig.pyacl import fails, floats, ok


def sum_of_numbers(rank):
    assert result_of("GetRankId", rank.comm) == rank.number
    assert result_of("GetRankSize", rank.comm) == rank.size
    return rank.all_reduce(np.float32([10**rank.number]))[0]


@pytest.mark.tenant
def test_for_all_devices_of_one_process():
    devices, comms = np.int32([3, 0, 2]), np.zeros(3, np.uint64)
    ok(hccl("CommInitAll", 3, devices, comms))

    def program(number):
        ok(acl.rt.set_device(int(devices[number])))
        result = sum_of_numbers(Rank(number, 3, int(comms[number])))
        ok(hccl("CommDestroy", int(comms[number])))
        return result

    assert in_threads(3, program) == [111] * 3


@pytest.mark.tenant
def test_one_thread_makes_all_ranks_in_a_group():
    ok(acl.rt.set_device(0))
    info = root_info()
    ok(hccl("GroupStart"))
    ranks = [Rank.join(number, 2, info) for number in range(2)]
    ok(hccl("GroupEnd"))
    tensors = []
    for rank in ranks:
        ok(acl.rt.set_device(rank.number))
        tensors.append(tensor := floats(rank.number + 1))
        rank.call("AllReduce", tensor, tensor, 1, FP32, SUM)
    assert ranks[1].read(tensors[1]) == [3]


@pytest.mark.tenant
def test_from_a_rank_table_and_then_sub_communicators(tmp_path):
    devices = [{"device_id": str(3 - each), "rank_id": str(each)} for each in range(4)]
    table = {"status": "completed", "server_list": [{"server_id": "a", "device": devices}]}
    (path := tmp_path / "ranks.json").write_text(json.dumps(table))

    def program(number):
        ok(acl.rt.set_device(3 - number))
        world = result_of("CommInitClusterInfoConfig", bytes(path), number, config(b"world"))
        ok(hccl("GetCommName", world, name := np.zeros(128, np.uint8)))
        assert name.tobytes().rstrip(b"\0") == b"world"
        ranks, parent = np.uint32([number % 2, number % 2 + 2]), np.uint64([world])
        half = result_of("CreateSubCommConfig", parent, 2, ranks, 7, number // 2, config())
        return sum_of_numbers(Rank(number, 4, world)), sum_of_numbers(Rank(number // 2, 2, half))

    assert in_threads(4, program) == [(1111, 11)] * 4


@pytest.mark.tenant
def test_bad_arguments_get_the_vendors_codes():
    ok(acl.rt.set_device(0))
    rank, x = Rank.join(0, 1, root_info()), floats(1, 2)
    fails(rank.attempt("AllReduce", 0, x, 2, FP32, SUM), E_PTR, "sendBuf is null")
    fails(hccl("AllReduce", x, x, 2, FP32, SUM, 0, rank.stream), E_PTR, "comm is null")
    fails(rank.attempt("AllReduce", x, x, 1 << 20, FP32, SUM), E_PARA, "is not 4194304 bytes")
    fails(rank.attempt("AllReduce", x, x, 1, 10, SUM), E_NOT_SUPPORT, "takes no FP64")
    fails(rank.attempt("AllReduce", x, x, 1, 11, PROD), E_NOT_SUPPORT, "takes no PROD of BFP16")
    fails(rank.attempt("Broadcast", x, 1, FP32, 1), E_PARA, "root is 1")
    fails(rank.attempt("Send", x, 1, FP32, 0), E_PARA, "to itself")
    fails(hccl("GroupEnd"), E_PARA, "HcclGroupStart")
    rank.call("AllReduce", 0, 0, 0, FP32, SUM)
    comm = np.zeros(1, np.uint64)
    fails(hccl("CommInitRootInfo", 1, np.zeros(4108, np.uint8), 0, comm), E_PARA, "GetRootInfo")
    fails(hccl("CommInitRootInfo", 5, root_info(), 0, comm), E_PARA, "the daemon has 4")
    ok(hccl("CommDestroy", rank.comm))
    fails(rank.attempt("Barrier"), E_PARA, "not a live communicator")


@pytest.mark.tenant(memory="12M")
def test_staging_memory_counts_in_the_quota():
    ok(acl.rt.set_device(0))
    first, comm = Rank.join(0, 1, root_info()), np.zeros(1, np.uint64)
    fails(hccl("CommInitRootInfo", 1, root_info(), 0, comm), E_MEMORY, "staging", "--memory")
    ok(hccl("CommDestroy", first.comm))
    ok(hccl("CommInitRootInfo", 1, root_info(), 0, comm))


def test_ranks_on_different_daemons_are_refused(daemon, start_daemon):
    def make(_):
        ok(acl.rt.set_device(0))
        return root_info()

    def join(_):
        ok(acl.rt.set_device(1))
        result = hccl("CommInitRootInfo", 2, info, 1, np.zeros(1, np.uint64))
        fails(result, E_NOT_SUPPORT, "another npumux daemon")

    info = start_daemon().tenant(make).result()
    daemon.tenant(join).result()


def test_a_killed_rank_is_named_to_those_that_wait_for_it(daemon):
    def program(rank):
        if rank.number == 1:
            eventually(lambda: False)
        rank.call("Barrier")
        fails(rank.synchronize(), 507057, "rank 1 ('rank1', pid", "has ended")
        assert result_of("GetCommAsyncError", rank.comm) == E_REMOTE
        fails(rank.attempt("Barrier"), E_REMOTE, "rank 1")

    first, late, last = in_processes(daemon, 3, program)
    eventually(lambda: daemon.row(first).collective.endswith("waits for rank 1"))
    assert "HcclBarrier (call 1 of" in daemon.npumux("ps").stdout
    late.kill()
    first.result()
    last.result()
