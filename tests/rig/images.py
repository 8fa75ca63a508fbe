"""Pictures on the device, and what a program does with `acl.media`."""

from io import BytesIO

import numpy as np
from PIL import Image

import acl

from .pyacl import Tensor, ok, start

NV12, NV21 = 1, 2
FIELDS = ("format", "width", "height", "width_stride", "height_stride", "size")


def open_channel():
    """Starts ACL, and returns a channel and a stream."""
    stream, channel = start(), acl.media.dvpp_create_channel_desc()
    ok(acl.media.dvpp_create_channel(channel))
    return channel, stream


def noise(width, height, seed=0):
    """Luma, and chroma pairs."""
    random = np.random.default_rng(seed)
    shapes = (height, width), (height // 2, width // 2, 2)
    return [random.integers(0, 256, shape, np.uint8) for shape in shapes]


def scene(width, height):
    """A smooth RGB image, with no symmetry."""
    rows, columns = np.mgrid[:height, :width]
    channels = 40 + 170 * columns / width, 220 - 150 * rows / height, 60 + (rows + columns) / 3
    return np.dstack(channels).astype(np.uint8)


def yuv_of(rgb):
    """JFIF's conversion, which gives Y, U and V for each pixel."""
    matrix = [[0.299, 0.587, 0.114], [-0.168736, -0.331264, 0.5], [0.5, -0.418688, -0.081312]]
    return rgb @ np.transpose(matrix) + [0, 128, 128]


def jpeg(pixels, mode=None, **options):
    file = BytesIO()
    Image.fromarray(pixels).convert(mode).save(file, "JPEG", quality=98, **options)
    return file.getvalue()


class Picture:
    def __init__(self, width, height, strides=None, planes=None, desc=None, **fields):
        pitch, rows = strides or (width, height)
        content = np.full((rows * 3 // 2, pitch), 7, np.uint8)
        if planes:
            content[:height, :width] = planes[0]
            content[rows:][: height // 2, :width] = planes[1].reshape(-1, width)
        self.memory, self.desc = Tensor(content), desc or acl.media.dvpp_create_pic_desc()
        given = dict(zip(FIELDS, (NV12, width, height, pitch, rows, content.size), strict=True))
        for name, value in {"data": self.memory.address, **given, **fields}.items():
            ok(getattr(acl.media, f"dvpp_set_pic_desc_{name}")(self.desc, value))

    def fields(self):
        return [getattr(acl.media, f"dvpp_get_pic_desc_{name}")(self.desc) for name in FIELDS]

    def planes(self):
        _, width, height, pitch, rows, size = self.fields()
        content = self.memory.read().reshape(-1)[:size].reshape(-1, pitch)
        chroma = content[rows:][: height // 2, :width].reshape(height // 2, -1, 2)
        return content[:height, :width], chroma
