"""Completes the call of a legacy operator, so that it can be checked like any other of ATen's."""

from npumux_protocol.codes import unsupported
from npumux_protocol.enums import DataType
from npumux_protocol.limits import TENSOR_RANK
from npumux_protocol.messages import KernelSpec, TensorSpec
from npumux_protocol.operators.signature import Output, Signature

from .arguments import host_values
from .tensors import dense

_VIEW_COPY_INPUTS = 8


def completed(signature: Signature, spec: KernelSpec) -> KernelSpec:
    # An attribute that begins with an underscore is a hint to the vendor's compiler.
    attributes = tuple(each for each in spec.attributes if not each.name.startswith("_"))
    spec = spec._replace(attributes=attributes)
    # The shim does not know these operators. It sees that the kernel wants one more address.
    if resized := sum(isinstance(each, Output) and each.resized for each in signature.parameters):
        notes = dense(DataType.INT64, (resized, 1 + TENSOR_RANK))
        spec = spec._replace(outputs=(*spec.outputs, notes))
    if signature.name == "ViewCopy" and len(spec.inputs) == _VIEW_COPY_INPUTS:
        return _with_views(spec)
    return spec


def _with_views(spec: KernelSpec) -> KernelSpec:
    """Gives `ViewCopy`'s tensors the layouts that its other inputs describe.

    torch_npu passes the address of a view with the shape of its whole storage, which would reach
    past the end of that storage.
    """
    inputs = [*spec.inputs]
    inputs[0], inputs[4] = _view("dst", *inputs[:4]), _view("src", *inputs[4:])
    target = inputs[0]
    outputs = (each._replace(dims=target.dims, strides=target.strides) for each in spec.outputs)
    return spec._replace(inputs=tuple(inputs), outputs=tuple(outputs))


def _view(name: str, tensor: TensorSpec, *layout: TensorSpec) -> TensorSpec:
    dims, strides, offset = (host_values(f"the layout of {name}", each) for each in layout)
    if any(offset):
        raise unsupported(f"{name}_storage_offset {offset[0]}")
    return tensor._replace(dims=dims, strides=strides)
