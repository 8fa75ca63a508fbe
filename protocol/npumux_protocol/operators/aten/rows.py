"""Builds the signatures of ATen operators, and names the sets of dtypes that ATen computes."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from ...dtypes import FLOATS, INTEGERS, MOVABLE, NUMBERS, WIDE_UNSIGNED
from ...enums import DataType
from ..signature import (
    ANY,
    BOOLS,
    COMPLEX,
    BackEnd,
    Dtypes,
    InPlace,
    Input,
    Operand,
    Output,
    Parameter,
    Signature,
    Typing,
)

FLOAT8 = (DataType.FLOAT8_E5M2, DataType.FLOAT8_E4M3FN)
INEXACT = FLOATS + COMPLEX
INTEGRAL = BOOLS + INTEGERS + WIDE_UNSIGNED
NUMERIC = NUMBERS + WIDE_UNSIGNED
"""Integers and floats."""
ORDERED = MOVABLE
"""Booleans, integers and floats."""
ORDINARY = ORDERED + COMPLEX
"""Every dtype but the 8-bit floats."""


def aten(
    names: str,
    parameters: tuple[Parameter, ...],
    dtypes: Dtypes,
    *,
    in_place: bool = False,
    header: str = "",
    function: str = "",
) -> Iterator[Signature]:
    """Declares each of the operators in `names`, with parameters in the order of its prototype.

    `dtypes` applies to the inputs that have none of their own. An output that has none takes a
    result in any dtype. With `in_place`, each operator also has an `Inplace` form, which writes its
    first input and has no output. Both forms run the function that has the plain form's name.
    """
    forms = {"": parameters}
    if in_place:
        first, *rest = (each for each in parameters if not isinstance(each, Output))
        forms["Inplace"] = InPlace(first.name), *rest
    for name in names.split():
        for prefix, form in forms.items():
            yield Signature(
                prefix + name,
                function or name.removeprefix("Inplace"),
                tuple(map(_completed, form)),
                Typing.FREE,
                dtypes,
                header=header,
                back_end=BackEnd.ATEN,
            )


def versions(
    parameters: tuple[Parameter, ...], dtypes: Dtypes, *, added: Mapping[str, str], header: str = ""
) -> Iterator[Signature]:
    """Declares the versions of one operator, from the parameters that any of them has.

    `added` gives each version's name, and the names of its parameters that some version lacks.
    """
    varying = {name for names in added.values() for name in names.split()}
    for name, names in added.items():
        lacking = varying - {*names.split()}
        kept = tuple(each for each in parameters if each.name not in lacking)
        yield from aten(name, kept, dtypes, header=header)


def optional(names: str, dtypes: Dtypes = ()) -> Iterator[Input]:
    """Declares inputs that may be null."""
    return (Input(name, dtypes, optional=True) for name in names.split())


def _completed(parameter: Parameter) -> Parameter:
    """Every tensor is `const` in C, so that a C++ caller may pass either kind of pointer."""
    if not isinstance(parameter, Operand):
        return parameter
    dtypes = parameter.dtypes or (ANY if isinstance(parameter, Output) else ())
    return replace(parameter, const=True, dtypes=dtypes)
