"""Aborts, forced destroys and timeouts, against commands that an engine is really running."""

import threading

import numpy as np
import pytest

import acl
from rig.processes import eventually
from rig.pyacl import (
    Tensor,
    add_up,
    fails,
    floats,
    launch,
    ok,
    queue_long_products,
    start,
    sync,
    zeros,
)

pytestmark = pytest.mark.tenant


def test_an_abort_ends_the_running_command_and_wakes_a_thread_that_waits(daemon):
    stream, statuses, gate = start(), [], ok(acl.rt.create_notify(0))
    # Behind a gate they start as one long batch, so only the thread's wait changes the count.
    ok(acl.rt.wait_and_reset_notify(gate, stream, 0))
    queue_long_products(stream)
    ok(acl.rt.record_notify(gate, 0))
    queued = lambda: sum(row.queued for row in daemon.tenants().values())  # noqa: E731
    thread = threading.Thread(target=lambda: statuses.append(acl.rt.synchronize_stream(stream)))
    ok(acl.rt.stream_query(stream))
    before = queued()
    thread.start()
    eventually(lambda: queued() != before)
    ok(acl.rt.stream_abort(stream))
    thread.join()
    assert statuses == [107023]
    add_up(stream, 10)


def test_a_forced_destroy_spares_the_other_streams():
    doomed, other = start(), ok(acl.rt.create_stream())
    total, one = floats(0), floats(1)
    queue_long_products(doomed)
    for _ in range(1000):
        ok(launch("Add", [total, one], [total], other))
    ok(acl.rt.destroy_stream_force(doomed))
    sync(other)
    assert total.read() == [1000]


def test_only_the_command_that_is_too_slow_times_out():
    stream, total, one = start(), floats(0), floats(1)
    matrix, out = Tensor(np.ones((3000, 3000), np.int32)), zeros((3000, 3000), np.int32)
    add_up(stream, 1)
    ok(acl.rt.set_op_execute_time_out(1))
    ok(launch("Add", [total, one], [total], stream))
    ok(launch("MatMul", [matrix, matrix], [out], stream))
    ok(launch("Add", [total, one], [total], stream))
    fails(acl.rt.synchronize_stream(stream), 507014, "1 s")
    assert total.read() == [2]
