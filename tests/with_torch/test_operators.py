"""Every operator, in each of its dtypes and by each way to call it, against PyTorch."""

from ctypes import c_bool, c_double, c_int64

import numpy as np
import pytest
import torch

import npumux
from npumux_protocol.dtypes import ELEMENTS, REALS
from npumux_protocol.operators import ACLNN, ACLOP
from npumux_protocol.operators.signature import (
    Attribute,
    BackEnd,
    InPlace,
    Input,
    Kind,
    Output,
    Scalar,
    Support,
)
from rig import aclnn, pyacl
from rig.operator_cases import CASES, Operand

SIGNATURES = {each.name: each for each in ACLOP} | {
    f"aclnn{each.name}": each for each in ACLNN if each.back_end is BackEnd.NUMPY
}
NAMES = sorted({case.name for case in CASES})
TOLERANCES = {"float16": 1e-3, "bfloat16": 8e-3, "float32": 2e-5, "float64": 1e-11}
SUMS_OF_PRODUCTS = ("attention", "matmul", "addmm", "dequantised_matmul")


def test_no_operator_lacks_a_case():
    assert set(SIGNATURES) - set(NAMES) == {"Delay"}


def sample(operand, dtype, random, is_special):
    if operand is None:
        return None
    if isinstance(operand, Operand):
        return np.asarray(random.integers(0, operand.below, operand.shape)).astype(operand.dtype)
    if dtype not in TOLERANCES:
        least = 0 if dtype in ("bool", "uint8") else -3
        return np.asarray(random.integers(least, 2 if dtype == "bool" else 5, operand)).astype(
            dtype
        )
    values = np.asarray(random.normal(0, 2, operand))
    if is_special:
        specials = random.choice([np.nan, np.inf, -np.inf, 0, -0.0, 2, 0.5], operand)
        values = np.where(random.random(operand) < 0.3, specials, values)
    return values.astype(dtype)


def expectation(case, arrays, dtype):
    """Floats are computed in float64 and rounded once."""
    tensors = [
        each
        if each is None
        else torch.from_numpy(each.astype("float64") if each.dtype.name in TOLERANCES else each)
        for each in arrays
    ]
    results = case.reference(*tensors)
    names_dtype = {"dtype", "dst_type"} & set(case.attributes)
    return [
        each.numpy().astype(dtype)
        if each.dtype == torch.float64 and not names_dtype
        else each.numpy()
        for each in (results if isinstance(results, tuple) else [results])
    ]


def from_python(case, arrays, _):
    return [each.numpy() for each in npumux.run(case.name, arrays, **case.attributes)]


def through_aclop(case, arrays, expected):
    attributes, tensors = (
        dict(case.attributes),
        [pyacl.absent() if each is None else pyacl.Tensor(each) for each in arrays],
    )
    inputs = []
    for each in SIGNATURES[case.name].parameters:
        if isinstance(each, Attribute) and each.is_input:
            inputs.append(pyacl.constant(attributes.pop(each.name)))
        elif isinstance(each, Input):
            count = len(tensors) if each.many else 1
            inputs += tensors[:count]
            del tensors[:count]
    outputs = [pyacl.zeros(each.shape, each.dtype) for each in expected]
    pyacl.ok(pyacl.launch(case.name, inputs, outputs, **attributes))
    pyacl.sync()
    return [each.read() for each in outputs]


class Scattered(aclnn.View):
    """Its axes lie in memory in reverse, with a gap before each element."""

    def __init__(self, array):
        super().__init__(np.stack([np.ones_like(array.T), array.T], -1).copy(), self._pick)

    def read(self):
        whole = super().read()
        assert (whole[..., 0] == 1).all()
        return self._pick(whole)

    @staticmethod
    def _pick(whole):
        return whole[..., 1].T


def through_aclnn(case, arrays, expected):
    inputs = [each if each is None else Scattered(each) for each in arrays]
    outputs = [Scattered(np.zeros_like(each)) for each in expected]
    unread, unwritten, arguments = iter(inputs), iter(outputs), []
    for each in SIGNATURES[case.name].parameters:
        value = case.attributes.get(each.name, getattr(each, "default", None))
        match each:
            case InPlace():
                outputs = [next(unread)]
                arguments.append(outputs[0])
            case Input() | Output():
                source = unread if isinstance(each, Input) else unwritten
                arguments.append(aclnn.tensors([*source]) if each.many else next(source, None))
            case Scalar():
                is_left_out = each.optional and each.name not in case.attributes
                arguments.append(None if is_left_out else aclnn.scalar(value, type(value)))
            case Attribute():
                as_c = {
                    Kind.BOOL: c_bool,
                    Kind.FLOAT: c_double,
                    Kind.INTS: aclnn.ints,
                    Kind.TEXT: str.encode,
                }
                arguments.append(
                    None if each.support is Support.REFUSED else as_c.get(each.kind, c_int64)(value)
                )
    aclnn.run(case.name.removeprefix("aclnn"), *arguments)
    return [each.read() for each in outputs]


def calls(name):
    signature = SIGNATURES[name]
    random = np.random.default_rng(0)
    for case in (each for each in CASES if each.name == name):
        for dtype in (ELEMENTS[each].name for each in signature.dtypes if each in REALS):
            may_be_special = dtype in TOLERANCES and signature.function not in SUMS_OF_PRODUCTS
            is_power_of_two_tensors = name == "aclnnPowTensorTensor"
            if dtype == "bool" and ("alpha" in case.attributes or is_power_of_two_tensors):
                continue  # PyTorch has no such thing.
            for is_special in range(1 + may_be_special):
                yield case, dtype, [sample(each, dtype, random, is_special) for each in case.inputs]


@pytest.mark.tenant
@pytest.mark.parametrize("name", NAMES)
def test_operator(name):
    pyacl.start()
    is_in_place = isinstance(SIGNATURES[name].parameters[0], InPlace)
    routes = [through_aclnn if name.startswith("aclnn") else through_aclop]
    routes += [] if is_in_place else [from_python]
    compared = 0
    for case, dtype, arrays in calls(name):
        expected = expectation(case, arrays, dtype)
        if is_in_place and expected[0].dtype != dtype:
            continue
        for route in routes:
            where = f"{route.__name__}, {dtype}, {case.inputs}, {case.attributes}"
            for result, wanted in zip(route(case, arrays, expected), expected, strict=True):
                assert (result.shape, result.dtype) == (wanted.shape, wanted.dtype), where
                tolerance = TOLERANCES.get(wanted.dtype.name, 0)
                result, wanted = result.astype("float64"), wanted.astype("float64")
                np.testing.assert_allclose(result, wanted, tolerance, tolerance, err_msg=where)
                compared += 1
    assert compared
