"""Whatever a call holds, it is refused with a cause, or an engine can run it."""

import os
from collections import Counter
from itertools import chain
from random import Random

import numpy as np
import pytest

from npumux_protocol.codes import AclError
from npumux_protocol.messages import AttributeSpec, Interface, KernelSpec, TensorSpec
from npumux_protocol.operators.signature import DELAY, Attribute, Input, Kind, Scalar, Support
from npumuxd.compiler.operator import SIGNATURES, compile_operator
from npumuxd.engine import messages
from npumuxd.engine.address_space import AddressSpace
from npumuxd.engine.binding import bind

BASE, ROOM = 1 << 52, 1 << 20
ODD_VALUES = [
    -3,
    9,
    1 << 62,
    (1 << 64) - 1,
    -(1 << 63),
    0.5,
    float("nan"),
    "text",
    None,
    (),
    (1.5,),
    {},
]


def random_call(random, name, signature):
    def shape():
        return tuple(random.choices([0, 1, 2, 4, 4], k=random.randrange(5)))

    def tensor(parameter):
        is_refused = parameter.support is Support.REFUSED
        if random.random() < (0.9 if is_refused else 0.4 if parameter.optional else 0.01):
            return TensorSpec(-1, 2, (), ())
        dtype = random.choice(parameter.dtypes or [usual_dtype] * 20 + [0, 12, 16, 99])
        dims = random.choice([usual_shape, usual_shape, usual_shape[-1:], shape()])
        return TensorSpec(int(dtype), 2, dims, ())

    def value(parameter):
        if random.random() < 0.1:
            return random.choice(ODD_VALUES)
        kind = getattr(parameter, "kind", Kind.FLOAT)
        if kind is Kind.INTS:
            return random.choice(
                [usual_shape[-1:], tuple(random.choices([-1, 0, 1, 2], k=len(usual_shape)))]
            )
        if kind is Kind.TEXT:
            return random.choice(parameter.allowed)
        return random.choice([-1, 0, 1, 2, 4] + [0.25] * (kind is Kind.FLOAT))

    usual_dtype, usual_shape = random.choice(signature.dtypes), shape()
    inputs = [each for each in signature.parameters if isinstance(each, Input)]
    attributes = tuple(
        AttributeSpec(each.name, (value(each),))
        for each in signature.parameters
        if isinstance(each, Attribute | Scalar) and (each.default is None or random.random() < 0.4)
    )
    tensors = tuple(tensor(each) for each in inputs for _ in range(1 + 2 * each.many))
    return KernelSpec(Interface.PYTHON, name, tensors, (), attributes, infers=True)


@pytest.mark.filterwarnings("error")
def test_random_calls():
    fd, space, random, ran = os.memfd_create("memory"), AddressSpace(), Random(0), Counter()
    os.ftruncate(fd, 2 * ROOM)
    space.map(BASE, 2 * ROOM, fd, 0)
    os.close(fd)
    table = {
        name: each for name, each in SIGNATURES[Interface.PYTHON].items() if each.function != DELAY
    }
    # A function whose operands seldom fit by chance gets more tries, until it has run.
    rare = ((name, each) for name, each in [*table.items()] * 10_000 if not ran[each.function])
    for name, signature in chain([*table.items()] * 300, rare):
        spec = random_call(random, name, signature)
        try:
            blueprint = compile_operator(signature, spec)
        except AclError:
            continue
        sent = messages.CODEC.encode(messages.Define(1, name, blueprint.pieces[0].recipe))
        addresses = [
            BASE + ROOM * (slot >= len(spec.inputs)) for slot in range(len(blueprint.spans))
        ]
        try:
            with np.errstate(all="ignore"):
                bind(messages.CODEC.decode(sent).recipe, addresses, space)()
        except Exception as error:
            if "index 0 is outside an axis of size 0" not in str(error):
                raise AssertionError(spec) from error
        ran[signature.function] += 1
    assert set(ran) == {each.function for each in table.values()}
