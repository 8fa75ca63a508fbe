"""A call as a chip's rules see it, and their verdict on it."""

from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from npumux_protocol.chip import Chip
from npumux_protocol.codes import AclnnCode
from npumux_protocol.dtypes import ELEMENTS
from npumux_protocol.enums import DataType
from npumux_protocol.messages import KernelSpec
from npumux_protocol.operators.signature import Attribute, Signature

from .arguments import Arguments
from .tensors import Tensor


class Refusal(NamedTuple):
    reason: str
    """It holds no shape or other size of the call's, so that calls with one mistake share it."""
    code: AclnnCode = AclnnCode.ERR_PARAM_INVALID
    is_fatal: bool = False
    """Whether npumux cannot compute the call either."""


class ChipCall:
    def __init__(
        self, chip: Chip, signature: Signature, spec: KernelSpec, arguments: Arguments
    ) -> None:
        self.chip = chip
        self.inputs = [tensor for _, tensor in arguments.inputs if tensor]
        self.outputs = [tensor for _, tensor in arguments.outputs if tensor]
        self.scalar_dtypes = {each.name: dtype for each, dtype in arguments.scalar_dtypes.items()}
        self.given = {name for name, _ in spec.attributes}
        self.attributes: dict[str, Any] = {
            **{x.name: x.default for x in signature.parameters if isinstance(x, Attribute)},
            **{name: value[0] for name, value in spec.attributes if len(value) == 1},
        }
        """By the parameter's name. They include those that npumux ignores."""

    def tensors(self, names: str) -> list[Tensor]:
        """The operands with these names that were given, with a list's tensors in order."""
        wanted = names.split()
        return [each for each in (*self.inputs, *self.outputs) if each.name in wanted]

    def filled(self, names: str) -> list[Tensor]:
        """Those of `tensors` that have elements. The chip seldom looks at an empty one."""
        return [each for each in self.tensors(names) if all(each.dims)]


def either(words: Iterable[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} or {last}" if others else last


def wrong_dtype(subject: str, dtype: DataType, accepted: Collection[DataType]) -> str:
    names = (element.name for each, element in ELEMENTS.items() if each in accepted)
    return f"{subject} is {ELEMENTS[dtype].name}, and must be {either(names)}"
