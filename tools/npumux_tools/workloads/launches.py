"""How a live tenant launches the steps of its requests on one device."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

import npumux

from .instructions import Instructions
from .spec import Step

DRAIN_SECONDS = 10

Launch = Callable[[], object]


class Products:
    """A chain of matrix products whose result can be checked.

    Each product rotates the columns by one, so a lost or repeated one shows in the result.
    """

    def __init__(self, size: int) -> None:
        self._order = np.roll(np.arange(size), 1)
        self._start = np.random.default_rng(0).random((size, size), np.float32)
        self._factor = npumux.tensor(np.eye(size, dtype=np.float32)[:, self._order])
        self._turns = deque(npumux.tensor(self._start) for _ in range(2))
        self._product = npumux.Operator("MatMul")
        self._count = 0

    def __call__(self) -> None:
        self._product.run([self._turns[0], self._factor], [self._turns[1]])
        self._turns.rotate()
        self._count += 1

    def verify(self) -> None:
        if not np.array_equal(self._turns[0].numpy(), np.roll(self._start, self._count, 1)):
            raise SystemExit(f"a chain of {self._count} products differs from NumPy's")


class Side(NamedTuple):
    """A second stream for steps with their own priority, and the events that order its work."""

    stream: npumux.Stream
    begun: npumux.Event
    done: npumux.Event


class Launcher:
    """Launches on the stream that is current when it is made, or on a step's own."""

    def __init__(self, instructions: Instructions) -> None:
        self.main = npumux.current_stream()
        self._instructions = instructions
        self._steps = instructions.member.tenant.steps
        self._sides: dict[int | None, Side] = {}
        self._launches = [*map(self._prepare, self._steps)]

    def launch(self, position: int, duration: int, repeat: int) -> None:
        """Launch the step at that position. The duration is for one that names no other work."""
        launch = self._launches[position] or delay(duration)
        with self._stream_for(self._steps[position]):
            for _ in range(repeat):
                launch()

    def verify(self) -> None:
        products = [each for each in self._launches if isinstance(each, Products)]
        with self.main:
            if products and npumux.Event().record().synchronize(DRAIN_SECONDS):
                for each in products:
                    each.verify()

    @contextmanager
    def _stream_for(self, step: Step) -> Iterator[None]:
        if side := self._sides.get(step.priority):
            side.stream.wait(side.begun.record(self.main))
            with side.stream, side.done:
                yield
            self.main.wait(side.done)
        else:
            with self.main:
                yield

    def _prepare(self, step: Step) -> Launch | None:
        if step.priority is not None and step.priority not in self._sides:
            self._sides[step.priority] = Side(npumux.Stream(), npumux.Event(), npumux.Event())
            self._sides[step.priority].stream.set_hints(priority=step.priority)
        if step.operator is not None:
            operator = npumux.Operator(step.operator, **step.attributes)
            inputs = [_operand(*each) for each in step.inputs]
            return partial(operator.run, inputs, operator.run(inputs))
        if step.model is not None:
            model = npumux.Model(self._instructions.folder / step.model)
            inputs = [_operand(*each) for each in step.inputs or _fixed_inputs(model)]
            model.run(inputs)
            return partial(model.run, inputs)
        if not isinstance(step.duration, int):
            return None
        if side := self._instructions.sides.get(step.duration):
            products = Products(side)
            products()
            return products
        return delay(step.duration)


def delay(nanoseconds: int) -> Launch:
    return _delay(round(nanoseconds / 1000))


@lru_cache(4096)
def _delay(microseconds: int) -> Launch:
    operator = npumux.Operator("Delay", microseconds=microseconds)
    operator.infer()
    return partial(operator.run, [])


def _fixed_inputs(model: npumux.Model) -> list[tuple[str, tuple[int, ...]]]:
    for name, spec in model.inputs.items():
        if -1 in spec.shape:
            raise SystemExit(f"input {name!r} of {model.name} is {spec}: give the step its inputs")
    return [(spec.dtype, spec.shape) for spec in model.inputs.values()]


def _operand(dtype: str, shape: tuple[int, ...]) -> npumux.Tensor:
    """Make an input tensor. Integers are 0, which is valid as any index."""
    zeros = npumux.zeros(shape, dtype)
    return npumux.run("Fills", [zeros], [zeros], value=0.5 if "float" in dtype else 0)[0]
