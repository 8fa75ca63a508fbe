"""A model from a file: an `.om` from `atc`, or plain ONNX."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import acl

from .._native import library
from .._native.errors import ArgumentError, check, value
from .._protocol.dtypes import ELEMENTS
from .._protocol.enums import DataType, Format
from .._protocol.models import GEAR_INPUT, VARIES
from .._storage.storage import Storage
from .._storage.streams import Context, Stream, current_stream, refuse_in_scope
from .._tensors.specs import Spec
from .._tensors.tensor import Tensor
from .operation import on_device, operands_of
from .torch_npu import takes_torch_npu


class Model:
    """A model on this thread's device. It is unloaded once it is gone and its work is done.

    `inputs` and `outputs` give each one's `Spec` by name, with -1 for a size that varies.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        context = current_stream()._context
        self.name = os.fspath(path)
        self._id = value(context.call(acl.mdl.load_from_file, self.name))
        self._streams: set[Stream] = set()
        library.when_gone(self, _retire, self._id, self._streams, context)
        desc = acl.mdl.create_desc()
        try:
            check(acl.mdl.get_desc(desc, self._id))
            self.inputs, self.outputs = _ports(desc, "input"), _ports(desc, "output")
        finally:
            acl.mdl.destroy_desc(desc)

    def __repr__(self) -> str:
        return f"<npumux.Model {self.name}>"

    def __call__(self, *inputs: Any, **named: Any) -> Tensor:
        """Queue it, and give its first output."""
        if inputs and named:
            raise ArgumentError("give the inputs in order or by name, and not both")
        return self.run(named or inputs)[0]

    @takes_torch_npu
    def run(self, inputs: Sequence[Any] | Mapping[str, Any]) -> list[Tensor]:
        """Queue it on the current stream. It waits only if its outputs' shapes vary."""
        refuse_in_scope()
        stream, tensors = current_stream(), self._checked(inputs)
        for each in tensors:
            each._storage.read_on(stream)
        self._streams.add(stream)
        with _dataset(tensors) as given, _dataset([None] * len(self.outputs)) as results:
            places = range(len(self.outputs))
            try:
                status = library.execute_model(self._id, given, results, stream._handle)
            finally:  # Outputs may have been allocated before Ctrl-C ended a wait.
                buffers = (acl.mdl.get_dataset_buffer(results, each) for each in places)
                storages = [Storage.adopted(acl.get_data_buffer_addr(each)) for each in buffers]
            check(status)
            specs = [_spec(acl.mdl.get_dataset_tensor_desc(results, each)) for each in places]
        if stream._context.is_blocking:
            stream.synchronize()
        return [*map(Tensor, specs, storages)]

    def _checked(self, inputs: Sequence[Any] | Mapping[str, Any]) -> list[Tensor]:
        if isinstance(inputs, Mapping) and inputs.keys() == self.inputs.keys():
            inputs = [inputs[name] for name in self.inputs]
        if isinstance(inputs, Mapping) or len(operands := operands_of(inputs)) != len(self.inputs):
            raise ArgumentError(f"{self.name} takes the inputs {', '.join(self.inputs)}")
        for (name, wanted), operand in zip(self.inputs.items(), operands, strict=True):
            if operand is None or not _fits(operand.spec, wanted):
                raise ArgumentError(f"input {name} is {operand and operand.spec}, not {wanted}")
        return [each for each in on_device(operands) if each is not None]


def _retire(model: int, streams: set[Stream], _context: Context) -> None:
    library.retire_model(model, library.words(each._handle for each in streams), len(streams))


def _fits(given: Spec, wanted: Spec) -> bool:
    sizes = zip(given.shape, wanted.shape, strict=False)
    is_alike = (given.dtype, len(given.shape)) == (wanted.dtype, len(wanted.shape))
    return is_alike and all(size in (own, VARIES) for own, size in sizes)


def _ports(desc: int, role: str) -> dict[str, Spec]:
    def get(what: str, index: int) -> Any:
        return getattr(acl.mdl, f"get_{role}_{what}")(desc, index)

    # Only the second version gives the shape of a YUV image's bytes.
    dims = "dims_v2" if role == "input" else "dims"
    ports = {
        get("name_by_index", index): Spec(
            tuple(value(get(dims, index))["dims"]), ELEMENTS[get("data_type", index)].name
        )
        for index in range(getattr(acl.mdl, f"get_num_{role}s")(desc))
    }
    ports.pop(GEAR_INPUT, None)
    return ports


def _spec(desc: int) -> Spec:
    axes = range(acl.get_tensor_desc_num_dims(desc))
    shape = tuple(acl.get_tensor_desc_dim(desc, axis) for axis in axes)
    return Spec(shape, ELEMENTS[DataType(acl.get_tensor_desc_type(desc))].name)


@contextmanager
def _dataset(tensors: Sequence[Tensor | None]) -> Iterator[int]:
    with ExitStack() as stack:
        dataset = acl.mdl.create_dataset()
        stack.callback(acl.mdl.destroy_dataset, dataset)
        for index, each in enumerate(tensors):
            memory = (0, 0) if each is None else (each.address, each.spec.nbytes)
            buffer = acl.create_data_buffer(*memory)
            stack.callback(acl.destroy_data_buffer, buffer)
            acl.mdl.add_dataset_buffer(dataset, buffer)
            if each is not None:
                desc = acl.create_tensor_desc(DataType.DT_UNDEFINED, each.shape, Format.ND)
                acl.mdl.set_dataset_tensor_desc(dataset, desc, index)
                acl.destroy_tensor_desc(desc)
        yield dataset
