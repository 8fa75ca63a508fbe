import json

import numpy as np
import pytest

import acl
from rig.processes import eventually
from rig.pyacl import Tensor, add_up, delay, floats, launch, ok, start, sync, zeros


def test_a_replay_is_preempted_midway_and_gives_the_same_bits(daemon):
    values = np.random.default_rng(0).random((1200, 1200), np.float32)

    def replaying(pipe):
        stream, matrix, product, total = (
            start(),
            Tensor(values),
            zeros(values.shape),
            zeros(values.shape),
        )
        ok(acl.mdl_ri.capture_begin(stream, 0))
        for _ in range(20):
            ok(launch("MatMul", [matrix, matrix], [product], stream))
            ok(launch("Add", [total, product], [total], stream))
        model = ok(acl.mdl_ri.capture_end(stream))
        pipe.recv()
        ok(acl.mdl_ri.execute_async(model, stream))
        sync(stream)
        pipe.send(np.array_equal(total.read(), sum([product.read()] * 20)))
        pipe.recv()

    def urgent(pipe):
        stream = start()
        while not pipe.poll():
            add_up(stream, 1)

    batch, service = daemon.tenant(replaying), daemon.tenant(urgent, priority=9)
    eventually(lambda: daemon.row(service).device_seconds)
    batch.send()
    eventually(lambda: daemon.row(batch).preemptions > 3)
    service.send()
    assert batch.recv()
    service.result()


@pytest.mark.tenant
def test_a_replay_can_be_written_out(tmp_path):
    stream, x = start(), floats(1)
    ok(acl.mdl_ri.capture_begin(stream, 0))
    for _ in range(600):
        ok(launch("Relu", [x], [x], stream))
    delay(1, stream)
    model = ok(acl.mdl_ri.capture_end(stream))
    ok(acl.mdl_ri.debug_json_print(model, str(tmp_path / "model.json"), 0))
    names = [each["name"] for each in json.loads((tmp_path / "model.json").read_text())]
    assert names == ["Relu"] * 600 + ["Delay"]
