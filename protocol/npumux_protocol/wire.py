"""Typed messages to and from msgpack. What a peer sends is checked against the annotations."""

import struct
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from types import GenericAlias
from typing import Any, Generic, TypeVar, cast

import msgpack

from .limits import MESSAGE_BYTES
from .messages import MESSAGES, KernelSpec, Message, Values

M = TypeVar("M")
Packed = bytes | bytearray | memoryview

NESTING = 16
"""How deep a client's arrays and maps may lie in one another, where no annotation fixes it."""

_SHORT_BYTES = 256
"""However a message this short lies about its arrays, they take less than 256 KiB."""

_LENGTH = struct.Struct("=I")


class MalformedError(Exception):
    """The bytes are not a message of this protocol."""


class Codec(Generic[M]):
    """Encodes the given named tuples, each as its place in the list and then its fields."""

    def __init__(self, kinds: Sequence[type[M]], starts_lazily: bool = False) -> None:
        if not starts_lazily:
            # Validating nothing makes msgspec study the types now, and not in the daemon's loop or
            # in each forked engine.
            for kind in kinds:
                _load_validator()([], GenericAlias(list, kind))
        self._numbers = {kind: number for number, kind in enumerate(kinds)}
        by_number: dict[int, Any] = dict(enumerate(kinds))
        self._reader_of = cache(lambda number: _record_reader(by_number[number]))
        self._pack: Callable[[object], bytes] = msgpack.Packer().pack

    def encode(self, message: M) -> bytes:
        return self._pack((self._numbers[type(message)], message))

    def encode_all(self, messages: Iterable[M]) -> bytes:
        return self._pack([(self._numbers[type(message)], message) for message in messages])

    def decode(self, packed: Packed) -> M:
        try:
            number, fields = msgpack.unpackb(packed, use_list=False)
            message: M = self._reader_of(number)(fields)
        except (ValueError, TypeError, KeyError) as error:
            raise MalformedError(repr(error)) from None
        return message


class _WaryCodec(Codec[Message]):
    """A codec for bytes that anybody may have written. It also bounds their size and nesting."""

    def decode(self, packed: Packed) -> Message:
        if len(packed) > _SHORT_BYTES:
            _check_whole(packed)
        message = Codec.decode(self, packed)
        if type(message) in _OPEN_ENDED:
            _check_nesting(message)
        return message


class Frames:
    """Cuts a tenant's stream of bytes into frames. Each follows its length, as a native word."""

    def __init__(self) -> None:
        self._bytes = bytearray()

    def take(self, limit: int, more: bytes = b"") -> list[bytearray]:
        """Adds more bytes, and returns at most `limit` whole frames. The rest are kept."""
        held = self._bytes
        held += more
        frames: list[bytearray] = []
        start, size = 0, len(held)
        while limit and (body := start + _LENGTH.size) <= size:
            (length,) = _LENGTH.unpack_from(held, start)
            if length > MESSAGE_BYTES:
                raise MalformedError(f"it has {length} bytes, and {MESSAGE_BYTES} are allowed")
            if body + length > size:
                break
            start = body + length
            frames.append(held[body:start])
            limit -= 1
        del held[:start]
        return frames


def frame(packed: bytes) -> bytes:
    return _LENGTH.pack(len(packed)) + packed


def decode_part(kind: type[M], packed: bytes) -> M:
    """Decodes one of `PARTS` that travels as packed bytes inside a message."""
    _check_whole(packed)
    try:
        fields = msgpack.unpackb(packed, use_list=False, unicode_errors="replace")
        return cast(M, _record_reader(cast(Any, kind))(fields))
    except (ValueError, TypeError) as error:
        raise MalformedError(repr(error)) from None


def decode_kernel_spec(packed: bytes) -> KernelSpec:
    spec = decode_part(KernelSpec, packed)
    _check_nesting(spec.attributes)
    return spec


def _check_whole(packed: Packed) -> None:
    """Checks that every array has the items that it claims, before msgpack makes room for them."""
    unpacker = msgpack.Unpacker(max_buffer_size=len(packed))
    unpacker.feed(packed)
    try:
        unpacker.skip()
    except (ValueError, msgpack.OutOfData) as error:
        raise MalformedError(repr(error)) from None


def _check_nesting(values: Iterable[Any]) -> None:
    for _ in range(NESTING):
        nests = [each for each in values if isinstance(each, (tuple, dict))]
        if not nests:
            return
        values = [
            item for nest in nests for item in (nest.values() if type(nest) is dict else nest)
        ]
    raise MalformedError(f"it nests more than {NESTING} deep")


@cache
def _record_reader(kind: Any) -> Callable[[Any], Any]:
    """A function that makes a record from decoded fields, or raises if a type is wrong."""
    flat_types = [tuple if each == Values else each for each in kind.__annotations__.values()]

    def read(fields: Any) -> Any:
        # Most records are flat, and this one comparison is all that a launch pays.
        if [*map(type, fields)] == flat_types:
            return tuple.__new__(kind, fields)
        return _load_validator()(fields, kind, builtin_types=(bytes,))

    return read


@cache
def _load_validator() -> Callable[..., Any]:
    """Imports msgspec on demand, as that would add a fifth to the start of `npumux run`."""
    from msgspec import convert

    return convert


_OPEN_ENDED = {kind for kind in MESSAGES if Values in kind.__annotations__.values()}

CODEC: Codec[Message] = _WaryCodec(MESSAGES, starts_lazily=True)
