"""AIPP's YUV input, colour conversion and padding, and its dynamic form."""

from pathlib import Path

import numpy as np
import pytest

import acl
from rig.images import noise
from rig.models import Loaded, build, convert, dataset, negation, room
from rig.pyacl import Tensor, fails, ok, start

mdl = acl.mdl
YUV420SP, XRGB, RGB = 1, 2, 3
RUN_FAILED = 507_011
BT601 = [298, 0, 409, 298, -100, -208, 298, 516, 0]
"""The vendor's matrix from narrow-range YUV to RGB."""
MATRIX = " ".join(f"matrix_r{at // 3}c{at % 3}: {each}" for at, each in enumerate(BT601))
DYNAMIC = "aipp_mode: dynamic max_src_image_size: 1000"


def load(folder, settings, shape, *flags, model=None):
    start()
    (folder / "aipp.cfg").write_text(f"aipp_op {{ {settings} }}")
    flags = f"--input_shape=image:{shape}", f"--insert_op_conf={folder}/aipp.cfg", *flags
    return Loaded(convert(folder, model or negation(), *flags))


def nv12(width, height, seed=0):
    """An image's bytes, and its RGB channels by BT.601."""
    luma, chroma = noise(width, height, seed)
    y, (u, v) = luma - 16.0, np.kron(chroma.transpose(2, 0, 1) - 128.0, np.ones((2, 2)))
    rgb = 1.164 * y + np.array([1.596 * v, -0.392 * u - 0.813 * v, 2.017 * u])
    return np.append(luma, chroma), rgb.clip(0, 255)


@pytest.mark.tenant
def test_yuv_is_cropped_converted_normalised_and_padded(tmp_path):
    settings = f"""
        aipp_mode: static input_format: YUV420SP_U8 src_image_size_w: 12 src_image_size_h: 8
        crop: true load_start_pos_w: 4 load_start_pos_h: 2 crop_size_w: 6 crop_size_h: 4
        csc_switch: true {MATRIX} input_bias_0: 16 input_bias_1: 128 input_bias_2: 128
        mean_chn_1: 100 var_reci_chn_2: 0.5 padding: true left_padding_size: 2 top_padding_size: 1
    """
    model = load(tmp_path, settings, "2,3,5,8")
    assert model.ports("input") == [("image", "uint8", [2, 8, 12, 3], 288)]
    assert ok(mdl.get_input_dims_v2(model.desc, 0))["dims"] == [2, 12, 12, 1]
    data, rgb = map(np.array, zip(nv12(12, 8), nv12(12, 8, seed=1), strict=True))
    expected = np.zeros((2, 3, 5, 8))
    expected[..., 1:, 2:] = rgb[..., 2:6, 4:10] - [[[0]], [[100]], [[0]]]
    expected[:, 2] /= 2
    np.testing.assert_allclose(-model.run(model.feed(data))[0], expected, atol=1.3)


@pytest.mark.tenant
def test_version_1_keeps_the_aipp_that_is_part_of_its_graph():
    """The file is `negation`, after a crop at (2, 1), a swap of red and blue, and a mean of 100."""
    start()
    model = Loaded(Path(__file__).with_name("version_1_aipp.om"))
    assert model.ports("input") == [("image", "uint8", [2, 5, 6, 3], 180)]
    assert ok(mdl.get_aipp_type(model.id, 0))[0] == 1
    image = np.arange(180, dtype=np.uint8).reshape(2, 5, 6, 3)
    pixels = image[:, 1:4, 2:6, ::-1] - np.array([100, 0, 0])
    assert np.array_equal(model.run(model.feed(image))[0], -pixels.transpose(0, 3, 1, 2))


@pytest.mark.tenant
def test_rgb_becomes_grey(tmp_path):
    settings = """aipp_mode: static input_format: RGB888_U8 csc_switch: true
        matrix_r0c0: 76 matrix_r0c1: 150 matrix_r0c2: 30 output_bias_0: 0"""
    grey = build("(float[1, 1, 2, 2] image) => (float[1, 1, 2, 2] out) { out = Neg(image) }")
    model = load(tmp_path, settings, "1,1,2,2", model=grey)
    pixels = np.array([[255, 0, 0], [0, 255, 0], [0, 0, 255], [200, 200, 200]], np.uint8)
    assert model.run(model.feed(pixels))[0].reshape(-1).tolist() == [-75, -149, -29, -200]


def settings_for(image_format, width, height, batch=1):
    handle = mdl.create_aipp(batch)
    ok(mdl.set_aipp_input_format(handle, image_format))
    ok(mdl.set_aipp_src_image_size(handle, width, height))
    return handle


def feed(model, images):
    return dataset(Tensor(images).buffer, *(room(size) for *_, size in model.ports("input")[1:]))


@pytest.mark.tenant
def test_dynamic_settings_differ_by_run_and_by_image(tmp_path):
    model = load(tmp_path, DYNAMIC, "-1,3,4,6", "--dynamic_batch_size=1,2")
    index = ok(mdl.get_input_index_by_name(model.desc, "ascend_dynamic_aipp_data"))
    assert [ok(mdl.get_aipp_type(model.id, each))[0] for each in range(3)] == [2, 3, 0]
    assert ok(mdl.get_aipp_type(model.id, 0))[1] == index
    assert mdl.get_input_size_by_index(model.desc, index) == ok(mdl.get_aipp_data_size(2))

    data, rgb = map(np.array, zip(nv12(12, 8), nv12(12, 8, seed=1), strict=True))
    inputs, settings = feed(model, data), settings_for(YUV420SP, 12, 8, batch=2)
    ok(mdl.set_aipp_csc_params(settings, 1, *BT601, 0, 0, 0, 16, 128, 128))
    ok(mdl.set_aipp_crop_params(settings, 1, 0, 0, 6, 4, 0))
    ok(mdl.set_aipp_crop_params(settings, 1, 6, 4, 6, 4, 1))
    ok(mdl.set_aipp_dtc_pixel_mean(settings, 50, 50, 50, 0, 1))
    ok(mdl.set_input_aipp(model.id, inputs, index, settings))
    ok(mdl.destroy_aipp(settings))
    ok(mdl.set_dynamic_batch_size(model.id, inputs, 2, 2))
    expected = [rgb[0, :, :4, :6], rgb[1, :, 4:, 6:] - 50]
    np.testing.assert_allclose(-model.run(inputs)[0], expected, atol=1.3)

    image = np.arange(54, dtype=np.uint8).reshape(3, 6, 3)
    inputs, settings = feed(model, image), settings_for(RGB, 6, 3)
    ok(mdl.set_aipp_rbuv_swap_switch(settings, 1))
    ok(mdl.set_aipp_dtc_pixel_min(settings, 0.5, 0, 0, 0, 0))
    ok(mdl.set_aipp_pixel_var_reci(settings, 2, 1, 0.25, 1, 0))
    ok(mdl.set_aipp_padding_params(settings, 1, 0, 1, 0, 0, 0))
    ok(mdl.set_aipp_by_input_index(model.id, inputs, 0, settings))
    ok(mdl.set_dynamic_batch_size(model.id, inputs, 2, 1))
    rows = np.vstack([(image[..., ::-1] - [0.5, 0, 0]) * [2, 1, 0.25], np.zeros((1, 6, 3))])
    assert np.array_equal(-model.run(inputs)[0], [rows.transpose(2, 0, 1)])


@pytest.mark.tenant
def test_bad_dynamic_settings_are_named(tmp_path):
    model = load(tmp_path, DYNAMIC, "1,3,4,6")
    inputs = feed(model, np.zeros(200, np.uint8))
    fails(mdl.execute(model.id, inputs, model.rooms()), RUN_FAILED, "aclmdlSetInputAIPP")
    resizing, cropping = settings_for(RGB, 6, 4), settings_for(RGB, 6, 4)
    ok(mdl.set_aipp_scf_params(resizing, 1, 6, 4, 6, 4, 0))
    ok(mdl.set_aipp_crop_params(cropping, 1, 2, 0, 6, 4, 0))
    for settings, words in (
        (settings_for(XRGB, 6, 4), "input format is 2"),
        (settings_for(RGB, 60, 40), "take 7200 bytes"),
        (settings_for(RGB, 8, 4), "shape [3, 4, 8], and the model's are [3, 4, 6]"),
        (settings_for(RGB, 6, 4, batch=2), "batch has 2 images"),
        (resizing, "aclmdlSetAIPPScfParams"),
        (cropping, "crops 6x4 at (2, 0)"),
    ):
        ok(mdl.set_input_aipp(model.id, inputs, 1, settings))
        fails(mdl.execute(model.id, inputs, model.rooms()), RUN_FAILED, words)
    fails(mdl.set_input_aipp(model.id, inputs, 0, cropping), 100_000, "input 0 is not")
    fails(mdl.set_aipp_crop_params(cropping, 1, 0, 0, 6, 4, 1), 100_000, "no image 1")
    assert mdl.create_aipp(0) == 0
