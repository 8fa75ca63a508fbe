"""Typed messages to and from msgpack. What a peer sends is checked against the annotations."""

from collections.abc import Callable, Iterable, Sequence
from types import UnionType
from typing import Any, Generic, TypeVar, cast, get_args, get_origin

import msgpack

from .messages import MESSAGES, KernelSpec, Message, Values

M = TypeVar("M")


class MalformedError(Exception):
    """The bytes are not a message of this protocol."""


class Codec(Generic[M]):
    """Encodes the given named tuples, each as its place in the list and then its fields."""

    def __init__(self, kinds: Sequence[type[M]]) -> None:
        self._numbers = {kind: number for number, kind in enumerate(kinds)}
        self._readers = dict(enumerate(map(_record_reader, kinds)))
        self._pack: Callable[[object], bytes] = msgpack.Packer().pack

    def encode(self, message: M) -> bytes:
        return self._pack((self._numbers[type(message)], message))

    def encode_all(self, messages: Iterable[M]) -> bytes:
        return self._pack([(self._numbers[type(message)], message) for message in messages])

    def decode(self, packed: bytes | memoryview) -> M:
        try:
            number, fields = msgpack.unpackb(packed, use_list=False)
            message: M = self._readers[number](fields)
        except (ValueError, TypeError, KeyError) as error:
            raise MalformedError(repr(error)) from None
        return message


def decode_kernel_spec(packed: bytes) -> KernelSpec:
    try:
        fields = msgpack.unpackb(packed, use_list=False, unicode_errors="replace")
        return cast(KernelSpec, _read_kernel_spec(fields))
    except (ValueError, TypeError) as error:
        raise MalformedError(repr(error)) from None


def _reader(annotation: Any) -> Callable[[Any], Any]:
    """A function that gives a decoded value its annotated type, or raises `TypeError`."""
    if hasattr(annotation, "_fields"):
        return _record_reader(annotation)
    if get_origin(annotation) is tuple and annotation != Values:
        read_tuple, read_item = _reader(tuple), _reader(get_args(annotation)[0])
        return lambda value: tuple(map(read_item, read_tuple(value)))
    allowed = get_args(annotation) if isinstance(annotation, UnionType) else (_plain(annotation),)

    def read(value: Any) -> Any:
        if type(value) not in allowed:
            raise TypeError(f"{type(value).__name__} in place of {annotation}")
        return value

    return read


def _record_reader(kind: Any) -> Callable[[Any], Any]:
    annotations = kind.__annotations__.values()
    readers = [_reader(annotation) for annotation in annotations]
    plain_types = [_plain(annotation) for annotation in annotations]

    def read(fields: Any) -> Any:
        # Most records are flat, and this one comparison is all that a launch pays.
        if [*map(type, fields)] == plain_types:
            return tuple.__new__(kind, fields)
        return kind(*(read(field) for read, field in zip(readers, fields, strict=True)))

    return read


def _plain(annotation: Any) -> Any:
    return tuple if annotation == Values else annotation


_read_kernel_spec = _record_reader(KernelSpec)

CODEC: Codec[Message] = Codec(MESSAGES)
