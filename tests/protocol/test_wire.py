import tracemalloc

import msgpack
import pytest

from npumux_protocol import messages
from npumux_protocol.limits import MESSAGE_BYTES
from npumux_protocol.wire import CODEC, NESTING, Frames, MalformedError, decode_kernel_spec, frame

LAUNCH = messages.MESSAGES.index(messages.Launch)


def test_the_handshake_is_the_same_in_every_version():
    assert CODEC.encode(messages.Hello("v")) == b"\x92\x00\x91\xa1v"
    assert CODEC.encode(messages.Refused(5, "no")) == b"\x92\x01\x92\x05\xa2no"


def test_nested_records_come_back_typed():
    attach = messages.Attach(b"app", (messages.Variable("NPUMUX_NAME", b"\xff"),))
    assert CODEC.decode(CODEC.encode(attach)).environment[0].value == b"\xff"


@pytest.mark.parametrize(
    "packed",
    [
        b"",
        b"\xc1",
        b"\x91" * 5000,
        b"\xdd\xff\xff\xff\xff",
        *map(
            msgpack.packb,
            [
                7,
                [999, []],
                [-1, []],
                [[], []],
                [LAUNCH, 3],
                [LAUNCH, [1, 2]],
                [LAUNCH, [1, 2, "a", b""]],
            ],
        ),
    ],
    ids=lambda packed: packed[:8].hex(),
)
def test_anything_else_is_malformed(packed):
    with pytest.raises(MalformedError):
        CODEC.decode(packed)


@pytest.mark.parametrize("decode", [CODEC.decode, decode_kernel_spec])
@pytest.mark.parametrize("size", [256, 4096, MESSAGE_BYTES])
def test_headers_that_promise_huge_arrays_get_no_room(decode, size):
    headers = (b"\xdd" + size.to_bytes(4)) * min(size // 5, 100)
    tracemalloc.start()
    try:
        with pytest.raises(MalformedError):
            decode(headers.ljust(size, b"\0")[:size])
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 512 * 1024


@pytest.mark.parametrize("wrap", [lambda value: (value,), lambda value: {"key": value}])
def test_nesting_is_bounded_where_no_annotation_bounds_it(wrap):
    def nested(depth):
        return wrap(nested(depth - 1)) if depth else 0

    def spec(value):
        return msgpack.packb([0, "Add", [], [], [["name", [value]]], False])

    shallow = messages.Call(0, 0, 0, (nested(4),))
    assert CODEC.decode(CODEC.encode(shallow)) == shallow
    assert decode_kernel_spec(spec(nested(4))).attributes[0].value == (nested(4),)
    with pytest.raises(MalformedError, match="nests"):
        CODEC.decode(CODEC.encode(messages.Call(0, 0, 0, (nested(NESTING),))))
    with pytest.raises(MalformedError, match="nests"):
        decode_kernel_spec(spec(nested(NESTING)))


@pytest.mark.parametrize("step", [1, 3, 8192])
def test_frames_come_out_whole_however_the_bytes_are_cut(step):
    sent = [b"one", b"", bytes(MESSAGE_BYTES), b"last"]
    stream, frames = b"".join(map(frame, sent)), Frames()
    pieces = [stream[start : start + step] for start in range(0, len(stream), step)]
    assert [each for piece in pieces for each in frames.take(9, piece)] == sent


def test_frames_past_the_limit_are_kept():
    frames = Frames()
    assert frames.take(2, frame(b"a") + frame(b"b") + frame(b"c")) == [b"a", b"b"]
    assert frames.take(2) == [b"c"]
