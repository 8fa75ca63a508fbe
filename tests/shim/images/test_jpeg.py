"""Decoding and encoding. The expected pixels come from JFIF's formulas."""

import os
from io import BytesIO

import numpy as np
import pytest
from PIL import Image

import acl
from rig.images import NV12, NV21, Picture, jpeg, open_channel, scene, yuv_of
from rig.pyacl import Tensor, add_up, fails, gate, ok, sync

media = acl.media
KERNEL_FAULT = 507_018


def ask(function, data, *arguments):
    return function(acl.util.bytes_to_ptr(data), len(data), *arguments)


def decode(channel, stream, data, picture):
    file = Tensor(np.frombuffer(data, np.uint8))
    return media.dvpp_jpeg_decode_async(channel, file.address, file.size, picture.desc, stream)


def room(size, **fields):
    """A description with only what the vendor's decoder needs."""
    return Picture(0, 0, (size, 2), width_stride=0, height_stride=0, size=size, **fields)


def check_shows(picture, rgb):
    luma, chroma = picture.planes()
    height, width = luma.shape
    yuv = yuv_of(rgb[:height, :width])
    np.testing.assert_allclose(luma, yuv[..., 0], atol=2)
    pairs = yuv[..., 1:].reshape(height // 2, 2, width // 2, 2, 2).mean((1, 3))
    np.testing.assert_allclose(
        chroma[..., :: 1 if picture.fields()[0] == NV12 else -1], pairs, atol=3
    )


@pytest.mark.tenant
def test_decoding_describes_its_result_once_it_has_run():
    channel, stream = open_channel()
    rgb = scene(171, 75)
    for sampling, name, pixel_format in (
        (0, "4:4:4", NV12),
        (1, "4:2:2", NV21),
        (2, "4:2:0", NV12),
    ):
        data = jpeg(rgb, subsampling=name)
        assert ok(ask(media.dvpp_jpeg_get_image_info_v2, data)) == (171, 75, 3, sampling)
        size = ok(ask(media.dvpp_jpeg_predict_dec_size, data, pixel_format))
        assert size == 256 * 80 * 3 // 2
        picture, go = room(size, format=pixel_format), gate(stream)
        ok(decode(channel, stream, data, picture))
        assert picture.fields()[1] == 0
        go()
        sync(stream)
        assert picture.fields() == [pixel_format, 170, 74, 192, 80, 192 * 80 * 3 // 2]
        check_shows(picture, rgb)


@pytest.mark.tenant
def test_decoding_keeps_the_given_strides_if_they_fit():
    channel, stream = open_channel()
    rgb = scene(160, 64)
    for size, pitch in ((256 * 96, 256), (192 * 96, 192)):
        picture = Picture(160, 64, (256, 64), size=size)
        ok(decode(channel, stream, jpeg(rgb), picture))
        sync(stream)
        assert picture.fields()[3] == pitch
        check_shows(picture, rgb)


@pytest.mark.tenant
def test_grey_and_turned_images_with_long_headers():
    channel, stream = open_channel()
    rgb, exif = scene(96, 48), Image.Exif()
    exif[0x0112] = 6  # The camera was turned, so the image is to be turned clockwise.
    grey = np.dstack([rgb[..., 0]] * 3)
    for data, header, upright in (
        (jpeg(rgb, exif=exif, icc_profile=bytes(300_000)), (48, 96, 3), np.rot90(rgb, -1)),
        (jpeg(grey, "L"), (96, 48, 1), grey),
    ):
        assert ok(ask(media.dvpp_jpeg_get_image_info, data)) == header
        ok(decode(channel, stream, data, picture := room(1 << 15)))
        sync(stream)
        assert picture.fields()[1:3] == [*header[:2]]
        check_shows(picture, upright)


@pytest.mark.tenant
def test_a_bad_file_is_named_and_harms_nothing():
    channel, stream = open_channel()
    rgb = scene(96, 96)
    good = jpeg(rgb)
    sides, middle = good.index(b"\xff\xc0") + 5, (good.index(b"\xff\xda") + len(good)) // 2
    for data, code, words in (
        (b"\x89PNG\r\n\x1a\n" + bytes(99), 500_001, "no JPEG"),
        (good[:100], 500_001, "header is damaged"),
        (good[:sides] + b"\xfd\xe8" * 2 + good[sides + 4 :], 100_000, "65000x65000"),
        (jpeg(rgb[:16]), 100_000, "96x16, and the chip takes from 32x32 to 8192x8192"),
        (jpeg(rgb, progressive=True), 148_052, "progressive"),
        (jpeg(rgb, "CMYK"), 148_052, "CMYK"),
        (good[:middle], 0, "damaged"),
        (good[:middle] + good[middle + 200 :], 0, "damaged"),
        (jpeg(scene(640, 480)), 0, "needs 460800 bytes"),
    ):
        prediction = ask(media.dvpp_jpeg_predict_dec_size, data, NV12)
        fails(prediction, code, words) if code else ok(prediction)
        ok(decode(channel, stream, data, room(1 << 15)))
        fails(acl.rt.synchronize_stream(stream), KERNEL_FAULT, words)
    fails(decode(channel, stream, good, room(1 << 15, format=12)), 207_000, "pixel format 12")
    add_up(stream, 2)


@pytest.mark.tenant
def test_encoding():
    channel, stream = open_channel()
    rgb, config, sizes = scene(100, 60), media.dvpp_create_jpege_config(), []
    yuv = yuv_of(rgb).round()
    for pixel_format, order, level in ((NV12, [1, 2], 100), (NV21, [2, 1], 90)):
        planes = yuv[..., 0], yuv[::2, ::2, order]
        picture = Picture(100, 60, (112, 64), planes, format=pixel_format)
        ok(media.dvpp_set_jpege_config_level(config, level))
        size = np.array([ok(media.dvpp_jpeg_predict_enc_size(picture.desc, config))], np.uint32)
        assert size == 2 << 20
        file = Tensor(np.zeros(size, np.uint8))
        arguments = channel, picture.desc, file.address, size.ctypes.data, config, stream
        ok(media.dvpp_jpeg_encode_async(*arguments))
        sync(stream)
        data = file.read()[: size[0]].tobytes()
        assert data.endswith(b"\xff\xd9")
        np.testing.assert_allclose(np.asarray(Image.open(BytesIO(data))), rgb, atol=7)
        sizes.append(len(data))
    assert sizes[1] < sizes[0]
    size[0] = 100
    fails(media.dvpp_jpeg_encode_async(*arguments), KERNEL_FAULT, "its buffer has 100")
    fails(
        media.dvpp_jpeg_predict_enc_size(Picture(100, 60).desc, config), 100_000, "multiple of 16"
    )


def test_a_files_bytes_outlive_the_call_that_gave_their_address():
    address = acl.util.bytes_to_ptr(bytes([7]) * 5000)
    others = [bytes([each]) * 5000 for each in range(8, 99)]
    assert acl.util.ptr_to_bytes(address, 5000) == bytes([7]) * 5000 != others[0]


def test_video_is_refused_by_name():
    with pytest.raises(AttributeError, match=r"acl\.media\.vdec_create_channel .*no video"):
        media.vdec_create_channel(0)


def test_a_daemon_without_the_extra_says_how_to_get_it(start_daemon, tmp_path):
    def program(_):
        open_channel()
        fails(ask(media.dvpp_jpeg_get_image_info, b"data"), 207_000, "extra `images`")

    (tmp_path / "simplejpeg.py").write_text("raise ModuleNotFoundError('simplejpeg')")
    start_daemon(env={**os.environ, "PYTHONPATH": str(tmp_path)}).tenant(program).result()
