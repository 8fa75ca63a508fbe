"""Compiling and launching. A kernel is released when its object is gone."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from ctypes import POINTER, byref, c_char_p, c_int64, c_size_t
from functools import cached_property, lru_cache
from itertools import islice
from typing import Protocol, cast

from .._native import library
from .._native.errors import check
from .._protocol.dtypes import ELEMENTS
from .._protocol.enums import DataType, Format
from .._protocol.fusion import ANYWHERE, Placement
from .._protocol.limits import CACHED_KERNELS
from .._protocol.messages import Form, Interface
from .._storage.storage import Storage
from .._storage.streams import Event, Stream, current_stream, this_thread
from .._tensors.specs import CODES, Spec

Specs = tuple[Spec | None, ...]


class Kernel:
    def __init__(self, form: Form, text: bytes, parts: Iterable[Kernel] = ()) -> None:
        handles = library.words(part.handle for part in parts)
        results = handle, name, facts, length = (
            c_size_t(),
            c_char_p(),
            POINTER(c_int64)(),
            c_size_t(),
        )
        check(library.compile_kernel(form, text, handles, len(handles) // 8, *map(byref, results)))
        self.handle: int = handle.value
        self.name = (name.value or b"").decode()
        self.facts: list[int] = facts[: length.value]
        library.when_gone(self, library.release_kernel, self.handle)

    @cached_property
    def outputs(self) -> list[Spec]:
        """The shapes and dtypes of an operator's outputs."""
        facts = iter(self.facts)
        return [
            Spec(tuple(islice(facts, next(facts))), ELEMENTS[DataType(dtype)].name)
            for dtype in facts
        ]


@lru_cache(CACHED_KERNELS)
def operator_kernel(name: str, attributes: str, inputs: Specs, outputs: Specs | None) -> Kernel:
    """Compile an operator. If `outputs` is None, they are inferred."""
    tensors = ([*map(_tensor_spec, specs or ())] for specs in (inputs, outputs))
    spec = [Interface.PYTHON, name, *tensors, json.loads(attributes), outputs is None]
    return Kernel(Form.JSON, json.dumps(spec).encode())


def _tensor_spec(spec: Spec | None) -> list[object]:
    dtype, shape = (CODES[spec.dtype], spec.shape) if spec else (DataType.DT_UNDEFINED, ())
    return [dtype, Format.ND, shape, (), None]


class _Collector(Protocol):
    """What a `super_kernel` block does with a launch."""

    def _add(
        self,
        stream: Stream,
        kernel: Kernel,
        addresses: list[int],
        reads: Sequence[Storage],
        writes: Sequence[Storage],
        placement: Placement,
    ) -> None: ...


def launch(
    kernel: Kernel,
    addresses: list[int],
    reads: Sequence[Storage],
    writes: Sequence[Storage],
    placement: Placement = ANYWHERE,
) -> None:
    """Queue a kernel on the current stream, or add it to this thread's super kernel."""
    if scope := this_thread.scope:
        cast(_Collector, scope)._add(current_stream(), kernel, addresses, reads, writes, placement)
    else:
        launch_on(current_stream(), kernel, addresses, reads, writes)


def launch_on(
    stream: Stream,
    kernel: Kernel,
    addresses: list[int],
    reads: Iterable[Storage],
    writes: Iterable[Storage],
    events: Sequence[Event] = (),
) -> None:
    for storage in reads:
        storage.read_on(stream)
    for storage in writes:
        storage.write_on(stream)
    words = library.words([*addresses, *(each._handle for each in events)] if events else addresses)
    check(library.launch(kernel.handle, words, len(events), stream._handle))
    if stream._context.is_blocking:
        stream.synchronize()
