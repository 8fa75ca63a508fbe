import msgpack
import pytest

from npumux_protocol import messages
from npumux_protocol.wire import CODEC, MalformedError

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
