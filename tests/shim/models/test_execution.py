import gc
from pathlib import Path

import numpy as np
import psutil
import pytest

import acl
import npumux
from rig.models import (
    Loaded,
    build,
    check_linear,
    convert,
    dataset,
    endless,
    linear,
    read,
    room,
    rows,
    save,
)
from rig.processes import eventually
from rig.pyacl import Tensor, add_up, fails, gate, launch, ok, start, sync

MODEL_FAILED = 507_011
NONZERO = "(float[4] x) => (int64[1, N] at) { at = NonZero(x) }"


@pytest.mark.tenant
def test_it_runs_in_its_streams_order_on_memory_as_it_is_by_then(tmp_path):
    stream = start()
    model, x = Loaded(convert(tmp_path, linear(), "--input_shape=x:2,4")), Tensor(rows(2))
    inputs, outputs, release = dataset(x.buffer), model.rooms(), gate(stream)
    ok(launch("Neg", [x], [x], stream))
    ok(acl.mdl.execute_async(model.id, inputs, outputs, stream))
    ok(launch("Add", [x, x], [x], stream))
    ok(acl.mdl.destroy_dataset(inputs))
    release(), sync(stream)
    check_linear(model.results(outputs), -rows(2))


@pytest.mark.tenant
def test_an_output_may_lie_on_an_input(tmp_path):
    start()
    text = "(float[3, 3] x) => (float[3, 3] y) { y = MatMul(x, x) }"
    model, x = Loaded(save(tmp_path, build(text))), Tensor(rows(3)[:, :3])
    ok(acl.mdl.execute(model.id, dataset(x.buffer), dataset(x.buffer)))
    assert np.array_equal(x.read(), rows(3)[:, :3] @ rows(3)[:, :3])


@pytest.mark.tenant
def test_bad_datasets_fail_at_the_call(tmp_path):
    stream = start()
    model = Loaded(convert(tmp_path, linear(), "--input_shape=x:2,4"))
    inputs, pageable = model.feed(rows(2)), rows(2)

    def execute(inputs, outputs):
        return acl.mdl.execute_async(model.id, inputs, outputs, stream)

    fails(execute(inputs, dataset(room(24))), 145_000, "2 outputs", "1 buffers")
    fails(execute(inputs, dataset(room(24), room(7))), 145_000, "total' needs 8 bytes", "has 7")
    fails(execute(inputs, dataset(room(24), room(0))), 145_000, "has 0")
    fails(
        execute(dataset(acl.create_data_buffer(pageable.ctypes.data, 32)), model.rooms()), 107_000
    )
    sync(stream)


@pytest.mark.tenant
def test_shapes_that_only_a_run_can_tell(tmp_path):
    stream = start()
    model = Loaded(save(tmp_path, build(NONZERO)))
    inputs = model.feed(np.array([0, 5, 0, 7], np.float32))
    assert model.run(inputs)[0].tolist() == [[1, 3]]

    outputs, release = dataset(room(16)), gate(stream)
    ok(acl.mdl.execute_async(model.id, inputs, outputs, stream))
    release()
    assert model.results(outputs)[0].tolist() == [[1, 3]]

    fails(acl.mdl.execute(model.id, inputs, dataset(room(8))), MODEL_FAILED, "needs 16 bytes")
    ok(acl.mdl.execute_async(model.id, inputs, outputs := dataset(small := room(8)), stream))
    ok(acl.mdl.destroy_dataset(outputs))
    fails(acl.rt.synchronize_stream(stream), MODEL_FAILED, "needs 16 bytes")
    assert read(small, np.int64, 1) != 1


@pytest.mark.tenant
def test_a_fault_in_the_model_costs_only_that_execution(tmp_path):
    start()
    text = "(int64[1] at) => (float[1] y) { y = Gather(w, at) }"
    model = Loaded(save(tmp_path, build(text, w=np.array([4, 5], np.float32))))
    fails(acl.mdl.execute(model.id, model.feed([2]), model.rooms()), MODEL_FAILED, "out of data")
    assert model.run(model.feed([1]))[0] == 5


@pytest.mark.tenant
def test_a_capture_replays_it(tmp_path):
    stream = start()
    model = Loaded(save(tmp_path, build("(float[1] x) => (float[1] y) { y = Add(x, x) }")))
    x = Tensor(np.ones(1, np.float32))
    ok(acl.mdl_ri.capture_begin(stream, 0))
    ok(acl.mdl.execute_async(model.id, dataset(x.buffer), dataset(x.buffer), stream))
    replay = ok(acl.mdl_ri.capture_end(stream))
    for _ in range(3):
        ok(acl.mdl_ri.execute_async(replay, stream))
    sync(stream)
    assert x.read() == 8


def test_it_is_preempted_midway_charged_and_rebuilt_after_an_abort(daemon, tmp_path):
    def batch(pipe):
        stream, model = start(), Loaded(path)
        ok(acl.mdl.execute_async(model.id, model.feed(1 << 50), model.rooms(), stream))
        pipe.send(None), pipe.recv()
        ok(acl.rt.stream_abort(stream))
        return model.run(model.feed(1000))[0].tolist()

    def urgent(pipe):
        stream = start()
        ok(
            acl.mdl.execute_async(
                (model := Loaded(path)).id, model.feed(1 << 50), model.rooms(), stream
            )
        )
        pipe.send(None), pipe.recv()
        ok(acl.rt.stream_abort(stream))
        add_up(stream, 3)

    path = convert(tmp_path, endless())
    slow = daemon.tenant(batch)
    slow.recv()
    eventually(lambda: daemon.row(slow).device_seconds > 0.05)
    (engine,) = eventually(lambda: len(found := daemon.engines()) == 1 and found)
    quick = daemon.tenant(urgent, priority=5)
    quick.recv()
    eventually(lambda: engine.status() == psutil.STATUS_STOPPED)
    quick.send(), quick.result(), slow.send()
    assert slow.result() == [1000]


def test_from_c(daemon, native, tmp_path):
    path = convert(tmp_path, linear(), "--input_shape=x:-1,4", "--dynamic_batch_size=1,2")
    program = native.build(
        Path(__file__).parents[1] / "programs" / "model.c", ["ascendcl", "acl_dvpp"]
    )
    # Rows of ones give the sums of the weights' columns, -2, 2 and 6, rectified.
    assert native.run(daemon, program, path, save(tmp_path, linear())) == "2x3: 0 2 6 0 2 6\n" * 2


@pytest.mark.tenant
@pytest.mark.parametrize(
    "flags", [["--input_shape=x:-1,4"], ["--input_shape=x:-1,4", "--dynamic_batch_size=2,5"]]
)
def test_the_python_api_works_out_gears_and_outputs(tmp_path, flags):
    model = npumux.Model(convert(tmp_path, linear(), *flags))
    assert model.inputs == {"x": ((-1, 4), "float32")}
    for count in (5, 2):
        results = model.run({"x": -npumux.tensor(-rows(count))})
        check_linear([each.numpy() for each in results], rows(count))
    with pytest.raises(npumux.ArgumentError, match=r"x is float64\[2, 4\], not float32\[-1, 4\]"):
        model(np.zeros((2, 4)))
    with pytest.raises(npumux.ArgumentError, match="takes the inputs x"):
        model(z=rows(2))


@pytest.mark.tenant
def test_a_python_model_lasts_until_its_work_is_done_and_then_goes(tmp_path):
    stream, before = npumux.current_stream(), ok(start() and acl.rt.get_mem_info(0))
    path = convert(tmp_path, linear(), "--input_shape=x:-1,4", "--dynamic_batch_size=2,5")
    model = npumux.Model(path)
    with pytest.raises(npumux.ArgumentError, match=r"\[3,4\] is not a gear.*\[2,4\], \[5,4\]"):
        model(rows(3))
    npumux.run("Delay", [], microseconds=100_000)
    results = model.run([rows(2)])
    del model
    gc.collect()
    check_linear([each.numpy() for each in results], rows(2))
    del results
    stream.synchronize()
    assert ok(acl.rt.get_mem_info(0)) == before


def test_a_workload_names_a_model(daemon, tmp_path):
    convert(tmp_path, linear(), "--input_shape=x:2,4")
    text = 'duration = "300ms"\n[[tenants]]\nname = "m"\nexpect = { p50 = "200ms" }\nrequest = '
    for request, status, words in [
        ('[{ model = "model.om" }, { model = "model.onnx", inputs = ["float32[7,4]"] }]', 0, ""),
        ('{ model = "model.onnx" }', 2, "give the step its inputs"),
    ]:
        (tmp_path / "mix.toml").write_text(text + request)
        done = daemon.npumux("workload", tmp_path / "mix.toml")
        assert (done.returncode, words in done.stderr) == (status, True), done.stderr
