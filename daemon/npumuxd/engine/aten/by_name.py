"""Passes arguments by name, for operators with many of them, or with several versions."""

import inspect
import re
from collections.abc import Callable
from typing import Any

import torch

from npumux_protocol.operators.aten import ATEN
from npumux_protocol.operators.signature import Output, Signature, Support

from .tensors import Functions, Tensor

_SIGNATURES = {each.name: each for each in ATEN}


def by_name(function: Callable[..., Any], names: str) -> Functions:
    """Maps each of the operators in `names` to `function`, which takes keywords in snake case.

    An optional tensor that is empty arrives as None, and is left out of a list. If the function
    returns a dict, that holds the results by their parameters' names, and may hold more than this
    version has.
    """
    signatures = (_SIGNATURES[name] for name in names.split())
    return {each.function: _adapted(function, each) for each in signatures}


def _adapted(function: Callable[..., Any], signature: Signature) -> Callable[..., Any]:
    used = [each for each in signature.parameters if each.support is Support.USED]
    given = [(_keyword(x.name), x.optional) for x in used if not isinstance(x, Output)]
    wanted = {"out", "outputs"} & inspect.signature(function).parameters.keys()

    def call(*arguments: Any, out: Tensor, outputs: dict[str, Tensor]) -> Any:
        keywords = {
            name: _unless_empty(value) if is_optional else value
            for (name, is_optional), value in zip(given, arguments, strict=True)
        }
        offered = {"out": out, "outputs": outputs}
        results = function(**keywords, **{name: offered[name] for name in wanted})
        if not isinstance(results, dict):
            return results
        ordered = [results[name] for name in outputs]
        return ordered if len(ordered) > 1 else ordered[0]

    return call


def _keyword(name: str) -> str:
    return re.sub("(?=[A-Z])", "_", name).lower()


def _unless_empty(value: Any) -> Any:
    if isinstance(value, list):
        return [each for each in value if each.numel()]
    return None if torch.is_tensor(value) and not value.numel() else value
