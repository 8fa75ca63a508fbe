"""Cropping, resizing and pasting. The vendor says that the chip resamples as OpenCV does."""

import numpy as np
import pytest

import acl
from rig.findings import findings_in
from rig.images import NV21, Picture, jpeg, noise, open_channel, scene
from rig.pyacl import Tensor, fails, ok, sync

media = acl.media
area = media.dvpp_create_roi_config
BILINEAR, NEAREST = 1, 2


def resampled(plane, shape, interpolation=BILINEAR):
    """OpenCV's formulas, along the rows and then along the columns."""
    for axis, size in enumerate(shape[:2]):
        old = plane.shape[axis]
        if interpolation == NEAREST:
            plane = plane.take(np.arange(size) * old // size, axis)
        else:
            places = (np.arange(size) + 0.5) * old / size - 0.5
            weights = np.array([np.interp(places, range(old), each) for each in np.eye(old)])
            plane = np.moveaxis(np.tensordot(plane, weights, (axis, 0)), -1, axis)
    return plane


def part(planes, left, right, top, bottom):
    luma, chroma = planes
    halved = np.s_[top // 2 : bottom // 2 + 1, left // 2 : right // 2 + 1]
    return luma[top : bottom + 1, left : right + 1], chroma[halved]


def check_resized(results, sources, interpolation=BILINEAR):
    for result, source in zip(results, sources, strict=True):
        np.testing.assert_allclose(
            result, resampled(source, result.shape, interpolation), atol=0.51
        )


def config(interpolation=0):
    handle = media.dvpp_create_resize_config()
    ok(media.dvpp_set_resize_config_interpolation(handle, interpolation))
    return handle


@pytest.mark.tenant
def test_resizing_up_and_down():
    channel, stream = open_channel()
    planes = noise(90, 50)
    source = Picture(90, 50, (128, 64), planes)
    for interpolation in (0, BILINEAR, NEAREST):
        for sides in ((24, 14), (200, 66), (90, 50), (30, 100)):
            target, how = Picture(*sides, (208, 112)), config(interpolation)
            ok(media.dvpp_vpc_resize_async(channel, source.desc, target.desc, how, stream))
            sync(stream)
            check_resized(target.planes(), planes, interpolation)


@pytest.mark.tenant
def test_pasting_leaves_the_rest_of_the_canvas():
    channel, stream = open_channel()
    planes, crop, paste = noise(90, 50), (10, 69, 4, 43), (16, 47, 2, 21)
    source, canvas = Picture(90, 50, (96, 50), planes), Picture(64, 32, format=NV21)
    areas = area(*crop), area(*paste)
    ok(media.dvpp_vpc_crop_and_paste_async(channel, source.desc, canvas.desc, *areas, stream))
    sync(stream)
    luma, chroma = canvas.planes()
    pasted = part((luma, chroma[..., ::-1]), *paste)
    check_resized(pasted, part(planes, *crop))
    for each in pasted:
        each[...] = 7
    assert (luma == 7).all()
    assert (chroma == 7).all()


@pytest.mark.tenant
def test_a_batch_takes_several_crops_from_each_picture():
    channel, stream = open_channel()
    inputs, outputs = map(media.dvpp_create_batch_pic_desc, (2, 3))
    planes = [noise(64, 48, seed) for seed in range(2)]
    for index, each in enumerate(planes):
        Picture(64, 48, planes=each, desc=media.dvpp_get_pic_desc(inputs, index))
    targets = [Picture(32, 16, desc=media.dvpp_get_pic_desc(outputs, each)) for each in range(3)]
    crops = (0, 31, 0, 15), (20, 63, 8, 47), (2, 17, 2, 9)
    areas = [area(*each) for each in crops]
    crop = media.dvpp_vpc_batch_crop_async
    assert ok(crop(channel, inputs, [2, 1], outputs, areas, stream)) == outputs
    sync(stream)
    for target, source, edges in zip(targets, (0, 0, 1), crops, strict=True):
        check_resized(target.planes(), part(planes[source], *edges))
    fails(crop(channel, inputs, [2, 1], outputs, areas[:2], stream), 100_000, "crop area is null")
    fails(crop(channel, inputs, [2, 2], outputs, areas, stream), 100_000, "no image 3")
    ok(media.dvpp_destroy_batch_pic_desc(outputs))
    fails(media.dvpp_set_pic_desc_size(targets[0].desc, 1), 100_000, "not a live picture")


@pytest.mark.tenant
def test_a_bad_call_names_its_cause():
    channel, stream = open_channel()
    good, whole = Picture(64, 48), (0, 63, 0, 47)

    def call(source=good, target=good, crop=whole, how=0):
        arguments = source.desc, target.desc, area(*crop), config(how), stream
        return media.dvpp_vpc_crop_resize_async(channel, *arguments)

    fails(call(Picture(8200, 48)), 100_000, "input is 8200x48", "10x6 to 8192x8192")
    fails(call(target=Picture(4112, 48)), 100_000, "output is 4112x48", "4096x8192")
    fails(call(Picture(64, 48, width_stride=48)), 100_000, "strides of 48x48 do not cover")
    fails(call(target=Picture(64, 48, size=4000)), 100_000, "needs 4608 bytes")
    fails(call(target=Picture(64, 48, width_stride=1 << 20, size=1 << 30)), 107_000)
    fails(call(crop=(0, 64, 0, 47)), 100_000, "columns 0 to 64")
    fails(call(crop=(0, 7, 0, 47)), 100_000, "crop area is 8x48")
    fails(call(Picture(64, 48, format=13)), 207_000, "pixel format 13")
    fails(call(how=5), 207_000, "interpolation 5")
    ok(media.dvpp_set_channel_desc_mode(channel, 2))
    fails(call(), 100_000, "DVPP_CHNMODE_VPC")
    ok(media.dvpp_destroy_channel(channel))
    fails(call(), 100_000, "acldvppCreateChannel")


@pytest.mark.tenant(strict=1)
def test_a_strict_program_is_held_to_the_chips_alignment():
    channel, stream = open_channel()
    source, target = Picture(64, 48), Picture(32, 32)
    status = media.dvpp_vpc_crop_async(
        channel, source.desc, target.desc, area(1, 32, 0, 31), stream
    )
    fails(status, 100_000, "Ascend910B4 refuses", "even left and top")


@pytest.mark.parametrize(("waits", "kinds"), [(True, []), (False, ["race"])])
def test_the_checker_sees_a_picture_cross_streams(daemon, waits, kinds):
    def program():
        channel, stream = open_channel()
        other, file = ok(acl.rt.create_stream()), Tensor(np.frombuffer(jpeg(scene(64, 48)), "u1"))
        decoded, small = Picture(64, 48), Picture(32, 32)
        ok(media.dvpp_jpeg_decode_async(channel, file.address, file.size, decoded.desc, stream))
        if waits:
            sync(stream)
        ok(media.dvpp_vpc_resize_async(channel, decoded.desc, small.desc, config(), other))
        ok(acl.rt.synchronize_device())

    assert [each.kind for each in findings_in(daemon, program)] == kinds
