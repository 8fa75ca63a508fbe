"""An engine's models. Any engine of the tenant can build one anew from its file in device memory.

A model's token is two words of device memory, which both hold its random key. Unloading clears the
first, and that is how each engine comes to know what to forget.
"""

import secrets
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import msgpack
import numpy as np

from npumux_protocol.chip import CHIPS
from npumux_protocol.codes import AclError, Code
from npumux_protocol.dtypes import BY_NAME
from npumux_protocol.limits import TENSOR_RANK
from npumux_protocol.models import LoadReport, ModelDescription

from ...checker.remarks import Remark
from ..address_space import Array
from ..messages import NO_CHECKS, Checks
from . import files, graphs
from .aipp import Stage, preprocess, stages_of
from .overflow import OverflowProbe
from .target import mismatch, target_of


class Loaded(NamedTuple):
    session: graphs.Session
    token: Array
    inputs: list[str]
    outputs: list[str]
    aipp: list[Stage]


class Models:
    def __init__(self) -> None:
        self.checks = NO_CHECKS
        self._threads = 1
        self._loaded: dict[int, Loaded] = {}
        self._probes: dict[int, OverflowProbe | None] = {}
        """For the overflow check. None marks a model that cannot be checked."""
        self._unclaimed: dict[tuple[int, int], list[Array]] = {}
        """The latest results, if the shim has yet to allocate room for them."""

    def use_threads(self, threads: int) -> None:
        if threads != self._threads:
            self._threads = threads
            self._loaded.clear()

    def load(self, file: Array, token: Array, notes: Array) -> Remark | None:
        self.sweep()
        remark = None
        token[:] = secrets.randbits(62) + 1
        try:
            description, graph = files.unpack(file.tobytes())
            model = graphs.parse(graph)
            remark = mismatch(target_of(model), CHIPS[self.checks.chip_name])
            if remark and self.checks.is_strict:
                raise AclError(Code.GE_FAILURE, f"{remark.message}. {remark.advice}")
            session = self._open(model, token).session
            description = graphs.checked(description or graphs.describe(model, session))
            report = msgpack.packb(LoadReport(Code.NONE, "", description))
            if len(report) > notes.size:
                message = f"the model's description takes more than {notes.size} bytes"
                raise AclError(Code.RT_FEATURE_NOT_SUPPORT, message)
        except AclError as error:
            self._loaded.pop(int(token[1]), None)
            report = msgpack.packb(LoadReport(error.code, error.message, ModelDescription()))
        notes[: len(report)] = np.frombuffer(report, np.uint8)
        return remark

    def sweep(self, spared: int = 0) -> None:
        self._loaded = {
            key: each for key, each in self._loaded.items() if key in (spared, each.token[0])
        }
        if self._probes:
            self._probes = {key: each for key, each in self._probes.items() if key in self._loaded}

    def execute(
        self,
        file: Array,
        token: Array,
        *rest: Any,
        has_aipp: bool,
        is_shaped: bool,
        is_unallocated: Sequence[bool],
    ) -> Remark | None:
        *buffers, notes, serial = rest
        inputs, outputs = buffers[: -len(is_unallocated)], buffers[-len(is_unallocated) :]
        model = self._loaded.get(key := int(token[1]))
        self.sweep(spared=key)
        model = model or self._open(_graph_in(file), token)
        if has_aipp:
            inputs = preprocess(model.aipp, inputs)
        remark = None
        if self.checks.checks_overflow and (key, serial) not in self._unclaimed:
            remark = self._look_for_overflow(key, file, _feeds(model, inputs))
        if is_shaped:
            _run_in_place(model, inputs, outputs)
            return remark
        results = self._unclaimed.pop((key, serial), None) or _run(model, inputs)
        self._unclaimed = {}
        if max(each.ndim for each in results) > TENSOR_RANK:
            raise ValueError(f"an output has more than {TENSOR_RANK} dimensions")
        facts = [n for each in results for n in (BY_NAME[each.dtype.name], each.ndim, *each.shape)]
        notes[: len(facts)] = facts
        if any(each.size and lacks for each, lacks in zip(results, is_unallocated, strict=True)):
            self._unclaimed[key, serial] = results
            return remark
        for index, (result, room) in enumerate(zip(results, outputs, strict=True)):
            if result.nbytes > room.size:
                raise ValueError(
                    f"output {index} needs {result.nbytes} bytes for shape {list(result.shape)}, "
                    f"and its buffer has {room.size}"
                )
            room[: result.nbytes] = result.reshape(-1).view(np.uint8)
        return remark

    def _look_for_overflow(self, key: int, file: Array, feeds: dict[str, Array]) -> Remark | None:
        """A failure here must not fail the command, so the program is warned of it instead."""
        try:
            if key not in self._probes:
                self._probes[key] = OverflowProbe(_graph_in(file), self._threads)
            probe = self._probes[key]
            return probe.look(feeds, CHIPS[self.checks.chip_name]) if probe else None
        except Exception as error:
            self._probes[key] = None
            return Remark("", "", f"a model cannot be checked for overflow: {error!r:.300}")

    def _open(self, model: Any, token: Array) -> Loaded:
        session = graphs.open_session(model, self._threads)
        names = [
            [each.name for each in side] for side in (session.get_inputs(), session.get_outputs())
        ]
        loaded = self._loaded[int(token[1])] = Loaded(
            session, token, names[0], names[1], stages_of(model)
        )
        return loaded


def _graph_in(file: Array) -> Any:
    return graphs.parse(files.unpack(file.tobytes())[1])


def _feeds(model: Loaded, inputs: Sequence[Array]) -> dict[str, Array]:
    return dict(zip(model.inputs, inputs, strict=False))


def _run_in_place(model: Loaded, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
    inputs = [
        each.copy() if any(np.may_share_memory(each, out) for out in outputs) else each
        for each in inputs
    ]
    binding = model.session.io_binding()
    _bind(binding.bind_input, model.inputs, inputs)
    _bind(binding.bind_output, model.outputs, outputs)
    model.session.run_with_iobinding(binding)


def _run(model: Loaded, inputs: Sequence[Array]) -> list[Array]:
    return list(model.session.run(None, _feeds(model, inputs)))


def _bind(bind: Callable[..., None], names: Sequence[str], arrays: Sequence[Array]) -> None:
    """The inputs for AIPP's settings and for the gear come last, and are not in the graph."""
    for name, array in zip(names, arrays, strict=False):
        bind(name, "cpu", 0, graphs.element_of(array.dtype), array.shape, array.ctypes.data)


_MODELS = Models()
_STEPS: dict[str, Callable[..., Remark | None]] = {
    "load": _MODELS.load,
    "execute": _MODELS.execute,
    "sweep": _MODELS.sweep,
}
use_threads = _MODELS.use_threads


def bind(
    step: str, inputs: list[Array], outputs: list[Array], attributes: dict[str, Any], checks: Checks
) -> Callable[..., Remark | None]:
    _MODELS.checks = checks
    return partial(_STEPS[step], *inputs, *outputs, **attributes)
