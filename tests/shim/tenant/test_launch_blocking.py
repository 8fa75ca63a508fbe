import os

import numpy as np
import pytest

import acl
from rig import aclnn
from rig.pyacl import D2H, Tensor, fails, floats, launch, ok, start, sync

pytestmark = pytest.mark.tenant


def start_blocking():
    os.environ["ASCEND_LAUNCH_BLOCKING"] = "1"
    return start()


def test_each_kind_of_launch_is_done_when_it_returns():
    stream, x = start_blocking(), floats(3)
    pinned = ok(acl.rt.malloc_host(4))
    for call in (
        lambda: launch("Delay", [], [], stream, microseconds=50_000),
        lambda: acl.rt.memcpy_async(pinned, 4, x.address, 4, D2H, stream),
        lambda: acl.rt.memset_async(x.address, 4, 0, 4, stream),
    ):
        ok(call())
        assert ok(acl.rt.stream_query(stream)) == 0


def test_a_fault_comes_from_its_own_call():
    stream, x = start_blocking(), floats(3)
    fails(launch("Gather", [x, Tensor(np.array([1]))], [x], stream), 507015, "index 1")
    x, index = aclnn.view([3]), aclnn.view([2], "int64")
    fails(
        aclnn.execute("Embedding", ok(aclnn.prepare("Embedding", x, index, x))), 361001, "index 2"
    )
    sync(stream)


def test_a_capture_still_stores_and_its_replay_blocks():
    stream, x, index = start_blocking(), floats(3), Tensor(np.array([1]))
    ok(acl.mdl_ri.capture_begin(stream, 0))
    ok(launch("Gather", [x, index], [x], stream))
    model = ok(acl.mdl_ri.capture_end(stream))
    fails(acl.mdl_ri.execute_async(model, stream), 507015, "index 1")
