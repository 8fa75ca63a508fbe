"""What the compiler makes of a signature, whichever back end computes the operator."""

from itertools import count

import pytest

from npumux_protocol.codes import AclError
from npumux_protocol.enums import DataType
from npumux_protocol.fusion import Outline
from npumux_protocol.messages import AttributeSpec, Interface, KernelSpec, TensorSpec
from npumux_protocol.operators.signature import Access
from npumuxd.compiler.fusion import compile_fusion, normal_form
from npumuxd.compiler.kernel import build
from npumuxd.compiler.operator import compile_operator, signature_of

NONE, READ, WRITE, BOTH = Access.NONE, Access.READ, Access.WRITE, Access.READ_WRITE
NULL = TensorSpec(DataType.DT_UNDEFINED, 2, (), ())
FLOAT, INT32 = DataType.FLOAT, DataType.INT32


def tensor(*dims, dtype=FLOAT, strides=()):
    return TensorSpec(dtype, 2, dims, strides)


def kernel(name, inputs, outputs=(), interface=Interface.ACLNN, **attributes):
    pairs = tuple(AttributeSpec(key, (value,)) for key, value in attributes.items())
    spec = KernelSpec(interface, name, tuple(inputs), tuple(outputs), pairs)
    return build(compile_operator(signature_of(spec), spec), count(), 0)


X = tensor(2, 3)


@pytest.mark.parametrize(
    ("name", "inputs", "outputs", "attributes", "expected"),
    [
        ("Mul", [X, X], [X], {}, (READ, READ, WRITE)),
        ("InplaceMul", [X, X], [], {}, (BOTH, READ)),
        ("InplaceCopy", [X, X], [], {}, (WRITE, READ)),
        ("Atan2", [X, X], [X], {}, (READ, READ, WRITE)),
        ("InplaceAtan2", [X, X], [], {}, (BOTH, READ)),
        ("InplaceUniform", [X], [], {}, (WRITE,)),
        ("Stack", [X, X], [tensor(2, 2, 3)], {"tensors": 2, "dim": 0}, (READ, READ, WRITE)),
        ("ReflectionPad1dBackward", [X, X], [X], {"padding": (0, 0)}, (READ, NONE, WRITE)),
    ],
)
def test_a_kernel_says_what_it_reads_and_writes(name, inputs, outputs, attributes, expected):
    assert kernel(name, inputs, outputs, **attributes).accesses == expected


@pytest.mark.parametrize(
    ("training", "running", "saved"), [(True, BOTH, WRITE), (False, READ, NONE)]
)
def test_batch_norm_writes_its_statistics_only_in_training(training, running, saved):
    row = tensor(3)
    found = kernel("BatchNorm", [X, NULL, NULL, row, row], [X, row, row], training=training)
    assert found.accesses == (READ, NONE, NONE, running, running, WRITE, saved, saved)


def test_a_mask_chooses_among_gradients():
    row, column = tensor(3), tensor(2, 1)
    inputs, mask = [X, X, column, column, row, row], (False, True, False)
    found = kernel("LayerNormBackward", inputs, [X, row, row], shape=(3,), outputMask=mask)
    assert found.accesses[len(inputs) :] == (NONE, WRITE, NONE)


@pytest.mark.parametrize("name", ["Gelu", "Mish"])
def test_either_back_end_refuses_a_dtype_at_the_call(name):
    whole = tensor(2, dtype=INT32)
    with pytest.raises(AclError, match=f"{name}: self has dtype INT32, not one of") as raised:
        kernel(name, [whole], [whole])
    assert raised.value.code == 161002


def test_aten_takes_any_dtype_where_there_is_nothing_to_compute():
    empty = tensor(0, dtype=INT32)
    assert kernel("Mish", [empty], [empty]).spans == (0, 0)


def test_one_element_fits_any_shape_of_one_element():
    assert kernel("Prod", [X], [tensor(1)], dtype=FLOAT).spans == (24, 4)
    assert kernel("Neg", [tensor(1)], [tensor()], Interface.ACLOP).spans == (4, 4)
    with pytest.raises(AclError, match=r"shape \[3, 2\], but the result has shape \[2, 3\]"):
        kernel("Neg", [X], [tensor(3, 2)])


def test_a_scattered_statistic_cannot_be_viewed_in_another_shape():
    x, scattered = tensor(2, 3, 4), tensor(3, 2, strides=(1, 3))
    with pytest.raises(AclError, match="rstdOut has shape"):
        kernel("RmsNorm", [x, tensor(4)], [x, scattered])


def test_only_a_fill_may_write_elements_that_coincide():
    stretched = tensor(5, strides=(0,))
    assert kernel("InplaceFillScalar", [stretched], value=FLOAT).spans == (4,)
    assert kernel("InplaceZero", [stretched]).spans == (4,)
    for name in ("InplaceRelu", "InplaceSin"):
        with pytest.raises(AclError, match="stride of 0"):
            kernel(name, [stretched])


def test_a_graph_combines_the_accesses_of_its_operators():
    negate, outline = kernel("Neg", [X], [X]), Outline()
    first, second, third = map(outline.tensor, "abc")
    between = outline.internal("between")
    for operands in ([first, between], [between, second], [second, third]):
        outline.add(negate, operands)
    fused = build(compile_fusion(normal_form([negate], outline.encode())), count(), 0)
    assert fused.accesses == (READ, BOTH, WRITE, WRITE)
