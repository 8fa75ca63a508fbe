"""Random numbers, from the same generator as `aclnn`'s."""

from collections.abc import Callable, Sequence
from typing import Any

from ..sampling import FUNCTIONS as DRAWS
from ..sampling import dropped
from ..tensors import Functions, Tensor

Ints = Sequence[int]


def _counted(name: str) -> Callable[..., Tensor]:
    """A standard distribution, whose seed is a key and whose offset ends a counter."""

    def call(_: Ints, key: Tensor, counter: Tensor, __: int, *, out: Tensor) -> Tensor:
        return DRAWS[name](out, 0, 1, key.item(), counter[-1].item(), out=out)

    return call


def bernoulli(_: Ints, chance: Tensor, seed: int, offset: int, *, out: Tensor) -> Tensor:
    return DRAWS["Bernoulli"](out, chance, seed, offset, out=out)


def multinomial(weights: Tensor, seed: int, offset: int, *settings: Any, out: Tensor) -> Tensor:
    return DRAWS["Multinomial"](weights, *settings, seed, offset, out=out)


def dropout_mask(_: Ints, kept: Tensor, seed: int, __: int, offset: Ints, *, out: Tensor) -> Tensor:
    return DRAWS["DropoutGenMask"](1 - kept.item(), seed, offset[-1], out=out)


FUNCTIONS: Functions = {
    "StatelessRandomUniformV2": _counted("Uniform"),
    "StatelessRandomNormalV2": _counted("Normal"),
    "StatelessBernoulli": bernoulli,
    "MultinomialWithReplacement": multinomial,
    "StatelessDropOutGenMask": dropout_mask,
    "DropOutDoMask": lambda x, mask, kept: dropped(x, mask, 1 - kept.item()),
}
