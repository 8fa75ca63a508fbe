import pytest

import acl
from rig.pyacl import (
    EVENT_SYNC,
    fails,
    floats,
    gate,
    launch,
    ok,
    start,
    sync,
)

pytestmark = pytest.mark.tenant

CREATORS = {
    "plain": lambda flags: acl.rt.create_event(),
    "flagged": acl.rt.create_event_with_flag,
    "extended": acl.rt.create_event_ex_with_flag,
}


@pytest.mark.parametrize("kind", CREATORS)
def test_a_record_orders_two_streams(kind):
    first, second = start(), ok(acl.rt.create_stream())
    event, total, three = ok(CREATORS[kind](EVENT_SYNC)), floats(1), floats(3)
    open_gate = gate(first)
    ok(launch("Add", [total, three], [total], first))
    ok(acl.rt.record_event(event, first))
    ok(acl.rt.stream_wait_event(second, event))
    ok(launch("Mul", [total, three], [total], second))
    assert acl.rt.query_event_status(event) == (0, 0)
    fails(acl.rt.synchronize_event_with_timeout(event, 5), 507047)
    open_gate()
    sync(second)
    assert (total.read(), acl.rt.query_event_status(event)) == ([12], (1, 0))
