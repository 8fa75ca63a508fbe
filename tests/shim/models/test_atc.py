"""Each flag, by what the converted model says of itself and by what it computes."""

import platform

import numpy as np
import onnx
import pytest

import acl
from rig.models import (
    GEAR,
    WEIGHTS,
    Loaded,
    atc,
    build,
    check_linear,
    convert,
    linear,
    negation,
    rows,
    save,
)
from rig.pyacl import fails, ok, start

NCHW, NHWC, ND = 0, 1, 2
NO_SUCH_GEAR = 145_013
AIPP = """
aipp_op {
    aipp_mode: static
    input_format: RGB888_U8  # As a camera gives it.
    src_image_size_w: 6
    src_image_size_h: 5
    crop: true
    load_start_pos_w: 2
    load_start_pos_h: 1
    rbuv_swap_switch: true
    csc_switch: false
    mean_chn_0: 100
    min_chn_1: 0.5
    var_reci_chn_0: 0.25
    var_reci_chn_2: 2
}
"""


@pytest.mark.tenant
def test_a_fixed_shape(tmp_path):
    start()
    model = Loaded(convert(tmp_path, linear(), "--input_shape", "x: 2, 4;", "--input_format=nd"))
    assert model.ports("input") == [("x", "float32", [2, 4], 32)]
    assert model.ports("output") == [
        ("/Relu:0:y", "float32", [2, 3], 24),
        ("/ReduceSum:0:total", "float32", [2], 8),
    ]
    assert acl.mdl.get_input_format(model.desc, 0) == ND
    assert ok(acl.mdl.get_input_dims_range(model.desc, 0))["range"] == [[2, 2], [4, 4]]
    check_linear(model.run(model.feed(rows(2))), rows(2))


@pytest.mark.tenant
@pytest.mark.parametrize("flag", ["--input_shape=x:2~5,4", "--input_shape_range=x:[2~5,4]"])
def test_a_range(tmp_path, flag):
    start()
    convert(tmp_path, linear(), flag)
    model = Loaded(tmp_path / f"model_linux_{platform.machine()}.om")
    assert model.ports("input") == [("x", "float32", [-1, 4], 80)]
    assert [port[2:] for port in model.ports("output")] == [([-1, 3], 60), ([-1], 20)]
    assert ok(acl.mdl.get_input_dims_range(model.desc, 0))["range"] == [[2, 5], [4, 4]]
    for count in (2, 5):
        check_linear(model.run(model.feed(rows(count), has_shapes=True)), rows(count))
    for count in (1, 6):
        inputs = model.feed(rows(count), has_shapes=True)
        fails(acl.mdl.execute(model.id, inputs, model.rooms()), 100_000, "outside", "2~5")
    inputs = model.feed(rows(3))
    fails(acl.mdl.execute(model.id, inputs, model.rooms()), 100_000, "SetDatasetTensorDesc")
    fails(acl.mdl.get_cur_output_dims(model.desc, 0), 200_001, "varies")


@pytest.mark.tenant
def test_batch_gears(tmp_path):
    start()
    model = Loaded(
        convert(tmp_path, linear(), "--input_shape=x:-1,4", "--dynamic_batch_size=1,8,2")
    )
    assert model.ports("input") == [("x", "float32", [-1, 4], 128), (GEAR, "int32", [1], 4)]
    assert model.ports("output")[0][2:] == ([8, 3], 96)
    assert ok(acl.mdl.get_dynamic_batch(model.desc)) == {"batchCount": 3, "batch": [1, 8, 2]}
    inputs = model.feed(rows(2))
    fails(acl.mdl.execute(model.id, inputs, model.rooms()), NO_SUCH_GEAR, "no gear has been chosen")
    fails(acl.mdl.set_dynamic_batch_size(model.id, inputs, 1, 3), NO_SUCH_GEAR, "[1], [8], [2]")
    fails(
        acl.mdl.set_dynamic_hw_size(model.id, inputs, 1, 2, 2), NO_SUCH_GEAR, "dynamic_image_size"
    )
    fails(acl.mdl.set_dynamic_batch_size(model.id, inputs, 0, 2), 100_000, GEAR)
    ok(acl.mdl.set_dynamic_batch_size(model.id, inputs, 1, 8))
    fails(acl.mdl.execute(model.id, inputs, model.rooms()), 145_000, "needs 128 bytes", "has 32")
    ok(acl.mdl.set_dynamic_batch_size(model.id, inputs, 1, 2))
    check_linear(model.run(inputs), rows(2))
    assert ok(acl.mdl.get_cur_output_dims(model.desc, 0))["dims"] == [2, 3]


@pytest.mark.tenant
def test_image_gears(tmp_path):
    start()
    flags = "--input_shape=image:1,3,-1,-1", "--dynamic_image_size=2,4;3,1"
    model, image = Loaded(convert(tmp_path, negation(), *flags)), np.ones((1, 3, 3, 1), np.float32)
    assert ok(acl.mdl.get_dynamic_hw(model.desc, -1)) == {"hwCount": 2, "hw": [[2, 4], [3, 1]]}
    inputs = model.feed(image)
    fails(acl.mdl.set_dynamic_hw_size(model.id, inputs, 1, 1, 3), NO_SUCH_GEAR, "[2,4], [3,1]")
    ok(acl.mdl.set_dynamic_hw_size(model.id, inputs, 1, 3, 1))
    assert np.array_equal(model.run(inputs)[0], -image)


@pytest.mark.tenant
def test_dims_gears_go_in_the_order_of_the_flag(tmp_path):
    start()
    product = build("(float[A, B] a, float[B, 2] b) => (float[A, 2] c) { c = MatMul(a, b) }")
    flags = "--input_shape=b:-1,2;a:-1,-1", "--dynamic_dims=3,1,3;4,5,4"
    model = Loaded(convert(tmp_path, product, *flags))
    count = ok(acl.mdl.get_input_dynamic_gear_count(model.desc, -1))
    gears = ok(acl.mdl.get_input_dynamic_dims(model.desc, -1, count))
    assert [each["dims"] for each in gears] == [[3, 2, 1, 3], [4, 2, 5, 4]]
    inputs = model.feed(rows(5), WEIGHTS[:, :2])
    ok(acl.mdl.set_input_dynamic_dims(model.id, inputs, 2, gears[1]))
    assert np.array_equal(model.run(inputs)[0], rows(5) @ WEIGHTS[:, :2])


@pytest.mark.tenant
@pytest.mark.parametrize(
    ("flag", "dtypes"),
    [("FP16", ["float16", "float16"]), ("/ReduceSum:0:int32", ["float32", "int32"])],
)
def test_types_at_both_ends(tmp_path, flag, dtypes):
    start()
    flags = "--input_shape=x:2,4", "--input_fp16_nodes=x", f"--output_type={flag}"
    model = Loaded(convert(tmp_path, linear(), *flags))
    assert model.ports("input") == [("x", "float16", [2, 4], 16)]
    assert [port[:2] for port in model.ports("output")] == [
        *zip(["/Relu:0:y", "/ReduceSum:0:total"], dtypes, strict=True)
    ]
    check_linear(model.run(model.feed(rows(2).astype(np.float16))), rows(2))


@pytest.mark.tenant
def test_out_nodes_cut_off_what_could_not_run(tmp_path):
    start()
    text = """(float[1, 4] x) => (float[1, 3] y) {
        product = MatMul(x, w)
        y = vendor.Secret(product)
    }"""
    source = build(text, ', "vendor" : 1', w=WEIGHTS)
    assert "'Secret' of domain 'vendor'" in atc(save(tmp_path, source), status=1)
    model = Loaded(convert(tmp_path, source, "--out_nodes=/MatMul:0"))
    assert model.ports("output") == [("/MatMul:0:product", "float32", [1, 3], 12)]
    assert np.array_equal(model.run(model.feed(rows(1)))[0], rows(1) @ WEIGHTS)


@pytest.mark.tenant
def test_aipp_crops_swaps_and_scales(tmp_path):
    start()
    (tmp_path / "aipp.cfg").write_bytes(b"\xef\xbb\xbf" + AIPP.replace("\n", "\r\n").encode())
    flags = "--input_shape=image:2,3,3,4", "--insert_op_conf", tmp_path / "aipp.cfg"
    model = Loaded(convert(tmp_path, negation(), *flags))
    assert model.ports("input") == [("image", "uint8", [2, 5, 6, 3], 180)]
    assert acl.mdl.get_input_format(model.desc, 0) == NHWC
    assert ok(acl.mdl.get_aipp_type(model.id, 0))[0] == 1
    image = np.arange(180, dtype=np.uint8).reshape(2, 5, 6, 3)
    pixels = (image[:, 1:4, 2:6, ::-1] - np.array([100, 0.5, 0])) * [0.25, 1, 2]
    assert np.array_equal(model.run(model.feed(image))[0], -pixels.transpose(0, 3, 1, 2))


@pytest.mark.tenant
def test_external_data_is_taken_in(tmp_path):
    start()
    source = tmp_path / "model.onnx"
    onnx.save(linear(), source, save_as_external_data=True, location="weights", size_threshold=0)
    atc(source, "--input_shape=x:1,4")
    (tmp_path / "weights").unlink()
    model = Loaded(tmp_path / "model.om")
    check_linear(model.run(model.feed(rows(1))), rows(1))
    assert "external data" in atc(source, "--input_shape=x:1,4", status=1)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("", "give it in --input_shape"),
        ("--input_shape=y:1,4", "inputs are x"),
        ("--input_shape=x:4", "has 2 dimensions"),
        ("--input_shape=x:1,5", "ONNX Runtime refuses"),
        ("--input_shape=x:3~2,4", "'3~2'"),
        ("--input_shape=x:1,4 --framework=3", "--framework=3"),
        ("--input_shape=x:1,4 --is_input_adjust_hw_layout=true", "--is_input_adjust_hw_layout"),
        ("--input_shape=x:1,4 --compression_optimize_conf=c", "--compression_optimize_conf"),
        ("--input_shape=x:1,4 --input_format=NHWC", "not one of NCHW"),
        ("--input_shape=x:1,4 --output_type=HIF8", "not one of FP32"),
        ("--input_shape=x:1,4 --output_type=/MatMul:0:FP16", "not in --out_nodes"),
        ("--input_shape=x:1,4 --out_nodes=/MatMul:1", "'/MatMul:1'"),
        ("--input_shape=x:1,4 --dynamic_batch_size=1,2", "-1 as the first size"),
        ("--input_shape=x:-1,4 --dynamic_batch_size=2", "from 2 to 100 gears"),
        ("--input_shape=x:-1,4 --dynamic_batch_size=0,2", "'0'"),
        ("--input_shape=x:-1,4 --dynamic_dims=1,2;3,4", "2 sizes of -1"),
        ("--input_shape=x:-1,4 --dynamic_dims=1;3 --dynamic_batch_size=1,2", "cannot go with"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(tmp_path, flags, words):
    assert words in atc(save(tmp_path, linear()), *flags.split(), status=1)
    assert [each.name for each in tmp_path.iterdir()] == ["model.onnx"]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("static", "dynamic", "needs max_src_image_size"),
        ("RGB888_U8", "YUYV_U8", "yuyv_u8"),
        ("RGB888_U8", "YUV420SP_U8", "even sides, not 6x5"),
        ("csc_switch: false", "resize: true", "resize"),
        ("crop: true", "crop: false", "src_image_size_h is 5"),
        ("pos_w: 2", "pos_w: 3", "load_start_pos_w 3"),
        ("mean_chn_0", "mean_channel", "mean_channel"),
        ("crop: true", "related_input_rank: 1", "input 1 is missing"),
    ],
)
def test_aipp_refuses_by_name(tmp_path, old, new, words):
    (tmp_path / "aipp.cfg").write_text(AIPP.replace(old, new))
    flags = "--input_shape=image:2,3,3,4", "--insert_op_conf", tmp_path / "aipp.cfg"
    assert words in atc(save(tmp_path, negation()), *flags, status=1)


def test_the_toolkits_atc_takes_a_vendors_command_line(daemon, tmp_path):
    done = daemon.npumux(
        *("run", "atc", "--model", save(tmp_path, linear()), "--framework=5", "--log=error"),
        *("--output", tmp_path / "out/bs1", "--soc_version=Ascend310P3", "--input_shape=x:1,4"),
        *("--precision_mode=allow_fp32_to_fp16", "--enable_small_channel", "1"),
    )
    assert done.stdout.splitlines() == [
        "These have no effect under npumux: --enable_small_channel, --precision_mode",
        f"ATC run success: wrote {tmp_path}/out/bs1.om",
    ]
