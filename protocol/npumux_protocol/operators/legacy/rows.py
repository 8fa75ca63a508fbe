"""Builds the signatures of the legacy operators from a short notation."""

from collections.abc import Iterator
from dataclasses import replace

from ..signature import (
    ANY,
    Access,
    Attribute,
    BackEnd,
    Dtypes,
    Input,
    Kind,
    Output,
    Parameter,
    Signature,
    Typing,
    Value,
    ignored,
    refused,
)

PREFIX = "aclop"
"""It keeps a legacy operator apart from an `aclnn` operator of the same name."""

_KINDS = {bool: Kind.BOOL, int: Kind.INT, float: Kind.FLOAT, str: Kind.TEXT, tuple: Kind.INTS}
_INPUTS: dict[str, Parameter] = {
    "": Input(""),
    "any": Input("", ANY),
    "unread": Input("", ANY, access=Access.NONE),
    "refused": refused(Input("")),
    "int": Attribute("", Kind.INT, is_input=True),
    "ints": Attribute("", Kind.INTS, is_input=True),
}
_OUTPUTS: dict[str, Parameter] = {"": Output("", ANY), "resized": Output("", ANY, resized=True)}

Declared = Attribute | Kind | Value
"""An attribute in full, or just its kind, or just its default."""


def legacy(
    names: str, operands: str, dtypes: Dtypes, /, **attributes: Declared
) -> Iterator[Signature]:
    """Declares each of the operators in `names`. `Name=Other` runs the function of `aclnnOther`.

    `operands` lists the inputs, an arrow and the outputs. One in brackets is optional, and one that
    ends in three dots is a list. After a colon comes its sort, which is a key of `_INPUTS` or
    `_OUTPUTS`: a plain input has one of `dtypes`, and `int` and `ints` are in host memory.

    An attribute is given by its default, or by its kind if it is required.
    """
    inputs, outputs = operands.split("->")
    parameters = (
        *(_operand(word, _INPUTS) for word in inputs.split()),
        *(_operand(word, _OUTPUTS) for word in outputs.split()),
        *(replace(_attribute(each), name=name) for name, each in attributes.items()),
    )
    for name, _, shared in (each.partition("=") for each in names.split()):
        function = shared or PREFIX + name
        yield Signature(name, function, parameters, Typing.FREE, dtypes, back_end=BackEnd.ATEN)


def only(value: Value) -> Attribute:
    """An attribute of which npumux implements one value."""
    return refused(_attribute(value))


def required(value: Value) -> Attribute:
    """An attribute of which npumux implements one value, which is not the vendor's default."""
    return Attribute("", _KINDS[type(value)], allowed=(value,))


def unused(kind: Kind) -> Attribute:
    """An attribute that cannot change a result."""
    return ignored(_attribute(kind))


def one_of(default: str, *others: str) -> Attribute:
    return replace(_attribute(default), allowed=(default, *others))


def _attribute(given: Attribute | Kind | Value) -> Attribute:
    if isinstance(given, Attribute):
        return given
    if isinstance(given, Kind):
        return Attribute("", given)
    return Attribute("", _KINDS[type(given)], default=given)


def _operand(word: str, sorts: dict[str, Parameter]) -> Parameter:
    name, _, sort = word.strip("[].").partition(":")
    parameter = replace(sorts[sort], name=name, optional=word.startswith("["))
    if isinstance(parameter, Input):
        return replace(parameter, many=word.endswith("..."))
    return parameter
