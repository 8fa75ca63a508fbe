import os
from pathlib import Path

import numpy as np
import onnx
import psutil
import pytest

import acl
from rig.models import Loaded, build, check_linear, convert, linear, rows, save
from rig.processes import eventually
from rig.pyacl import HOUR_US, add_up, delay, fails, ok, start

VERSION_1 = Path(__file__).with_name("version_1.om")
"""Users have stored files like this one: `linear`, with float16 in and batch gears 1 and 2."""
MIB = 1 << 20


def heavy(mebibytes):
    weights = np.ones(mebibytes * MIB // 4, np.float32)
    return build("(int64[1] at) => (float[1] y) { y = Gather(w, at) }", w=weights)


@pytest.mark.tenant
def test_version_1_opens_whole():
    start()
    model = Loaded(VERSION_1)
    assert model.ports("input")[0] == ("x", "float16", [-1, 4], 16)
    assert model.ports("output")[1] == ("/ReduceSum:0:total", "float32", [2], 8)
    assert ok(acl.mdl.get_dynamic_batch(model.desc))["batch"] == [1, 2]
    inputs = model.feed(rows(2).astype(np.float16))
    ok(acl.mdl.set_dynamic_batch_size(model.id, inputs, 1, 2))
    check_linear(model.run(inputs), rows(2))


@pytest.mark.tenant
def test_plain_onnx_has_open_shapes(tmp_path):
    start()
    model = Loaded(save(tmp_path, linear()))
    assert model.ports("input") == [("x", "float32", [-1, 4], 0)]
    assert model.ports("output")[0] == ("/Relu:0:y", "float32", [-1, 3], 0)
    for count in (3, 0, 700):
        check_linear(model.run(model.feed(rows(count), has_shapes=True)), rows(count))


@pytest.mark.tenant
def test_every_way_to_load(tmp_path):
    start()
    path = convert(tmp_path, linear(), "--input_shape=x:1,4")
    content = path.read_bytes()
    source = acl.util.bytes_to_ptr(content), len(content)
    work, weights = ok(acl.mdl.query_size(str(path)))
    assert ok(acl.mdl.query_size_from_mem(*source)) == (work, weights)

    def memory(less=0):
        return ok(acl.rt.malloc(work, 0)), work, ok(acl.rt.malloc(weights, 0)), weights - less

    fails(acl.mdl.load_from_file_with_mem(str(path), *memory(1)), 145_000, "weightPtr", "QuerySize")
    for loaded in (
        acl.mdl.load_from_mem(*source),
        acl.mdl.load_from_file_with_mem(str(path), *memory()),
        acl.mdl.load_from_mem_with_mem(*source, *memory()),
    ):
        model = Loaded(model_id=ok(loaded))
        check_linear(model.run(model.feed(rows(1))), rows(1))
        ok(acl.mdl.unload(model.id))
        fails(acl.mdl.execute(model.id, model.feed(rows(1)), model.rooms()), 145_003)
    ok(acl.mdl.get_desc_from_file(desc := acl.mdl.create_desc(), str(path)))
    assert ok(acl.mdl.get_output_index_by_name(desc, "/ReduceSum:0:total")) == 1
    fails(acl.mdl.get_input_index_by_name(desc, "z"), 100_000, "no input named z")


@pytest.mark.tenant
def test_a_long_name_has_a_short_one_in_its_dims(tmp_path):
    start()
    name = "n" * 200
    model = Loaded(save(tmp_path, build(f"(float {name}) => (float y) {{ y = Neg({name}) }}")))
    short = ok(acl.mdl.get_input_dims(model.desc, 0))["name"]
    assert (len(short) < 128, acl.mdl.get_tensor_real_name(model.desc, short)) == (True, name)
    assert model.ports("output") == [("/Neg:0:y", "float32", [], 4)]


def external(tensor):
    onnx.external_data_helper.set_external_data(tensor, "weights")
    tensor.ClearField("raw_data")


def with_external_weights():
    external((model := linear()).graph.initializer[0])
    return model.SerializeToString()


def with_external_data_in_a_branch():
    branch = "g () => (float[1] c) { c = Constant<value = float[1] {1}>() }"
    model = build(
        f"(bool x) => (float[1] y) {{ y = If<then_branch = {branch}, else_branch = {branch}>(x) }}"
    )
    tensor = model.graph.node[0].attribute[1].g.node[0].attribute[0].t
    tensor.raw_data = bytes(4)
    external(tensor)
    return model.SerializeToString()


def using(operator, opsets=""):
    text = f"(float[1] x) => (float[1] y) {{ y = {operator}(x) }}"
    return build(text, opsets).SerializeToString()


OM = VERSION_1.read_bytes()
UNLOADABLE = {
    "empty": (b"", 145_006, "0 bytes"),
    "vendor": (b"IMOD" + bytes(300), 207_000, "convert the ONNX model again"),
    "cut short": (OM[:-1], 145_006, f"{len(OM) - 1} of {len(OM)} bytes"),
    "cut in its header": (OM[:5], 145_006, "cut short"),
    "damaged": (OM[:-1] + b"\xff", 145_000, "checksum"),
    "newer": (OM[:12] + b"\3" + OM[13:], 207_000, "format 3"),
    "onnx cut short": (linear().SerializeToString()[:-40], 145_000, "cut short"),
    "text": (b"hello\n", 145_000, "neither an ONNX model"),
    "unknown operator": (using("Frobnicate"), 207_000, "Frobnicate"),
    "reads a file": (using("com.microsoft.EPContext", ', "com.microsoft": 1'), 207_000, "EPCo"),
    "external": (with_external_weights(), 207_000, "'w' is external data"),
    "external in a branch": (with_external_data_in_a_branch(), 207_000, "external data"),
}


@pytest.mark.tenant
def test_what_cannot_be_loaded_says_why_and_keeps_no_memory(tmp_path):
    start()
    free = ok(acl.rt.get_mem_info(0))
    for name, (content, code, words) in UNLOADABLE.items():
        (tmp_path / name).write_bytes(content)
        fails(acl.mdl.load_from_file(str(tmp_path / name)), code, words)
    fails(acl.mdl.load_from_file(str(tmp_path / "none")), 145_002, "No such file")
    os.mkfifo(tmp_path / "fifo")
    fails(acl.mdl.load_from_file(str(tmp_path / "fifo")), 145_002, "not a file")
    assert ok(acl.rt.get_mem_info(0)) == free


@pytest.mark.tenant
def test_only_a_model_has_a_size(tmp_path):
    for name in ("vendor", "cut short", "newer", "onnx cut short", "text"):
        content, code, words = UNLOADABLE[name]
        (tmp_path / name).write_bytes(content)
        fails(acl.mdl.query_size(str(tmp_path / name)), code, words)
        fails(acl.mdl.query_size_from_mem(acl.util.bytes_to_ptr(content), len(content)), code)
    for model in (linear(), heavy(1)):
        path = save(tmp_path, model)
        assert ok(acl.mdl.query_size(str(path)))[1] == path.stat().st_size


def test_a_daemon_without_the_extra_says_how_to_get_it(start_daemon, tmp_path):
    def program(_):
        stream = start()
        for _ in range(2):
            fails(acl.mdl.load_from_file(str(VERSION_1)), 207_000, "extra `onnx`", "pip install")
        add_up(stream, 2)

    (tmp_path / "onnxruntime.py").write_text("raise ModuleNotFoundError('onnxruntime')")
    start_daemon(env={**os.environ, "PYTHONPATH": str(tmp_path)}).tenant(program).result()


@pytest.mark.tenant(memory="48M")
def test_weights_count_against_the_quota_until_they_are_unloaded(tmp_path):
    start()
    path = str(save(tmp_path, heavy(30)))
    first = ok(acl.mdl.load_from_file(path))
    fails(acl.mdl.load_from_file(path), 207_001, "this tenant's 48.0 MiB")
    ok(acl.mdl.unload(first))
    ok(acl.mdl.load_from_file(path))


def test_an_engine_keeps_no_unloaded_model(daemon, tmp_path):
    def program(pipe):
        start()
        for _ in range(10):
            pipe.send(ok(acl.mdl.unload(ok(acl.mdl.load_from_file(path))))), pipe.recv()

    path, sizes = str(save(tmp_path, heavy(40))), []
    tenant = daemon.tenant(program)
    for _ in range(10):
        tenant.recv()
        (engine,) = eventually(lambda: len(found := daemon.engines()) == 1 and found)
        sizes.append(psutil.Process(engine.pid).memory_info().data)
        tenant.send()
    assert sizes[-1] - sizes[1] < 40 * MIB


def test_a_load_needs_no_device(daemon):
    def hog(pipe):
        delay(HOUR_US, start())
        pipe.send(None), pipe.recv()

    daemon.tenant(hog, priority=9).recv()
    daemon.tenant(lambda _: start() and ok(acl.mdl.unload(Loaded(VERSION_1).id))).result()


@pytest.mark.tenant
def test_dvpp_memory_is_device_memory():
    start()
    address = ok(acl.media.dvpp_malloc(100))
    assert ok(acl.rt.pointer_get_attributes(address))["location"] == {"id": 0, "type": 1}
    ok(acl.media.dvpp_free(address))
    fails(acl.media.dvpp_free(address), 107_000)
