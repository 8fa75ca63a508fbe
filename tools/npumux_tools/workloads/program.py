"""The program of a live tenant. It reads its plan and start time, and writes its latencies."""

import pickle
import sys
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

import npumux

from .arrivals import Latencies, Requests
from .plan import Plan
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


class LiveTenant:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._main = npumux.current_stream()
        self._sides: dict[int | None, Side] = {}
        self._steps = [(step, self._prepare(step)) for step in plan.member.tenant.steps]
        self._spare = [
            npumux.Event() for _ in range(min(plan.member.tenant.arrivals.clients or 8, 64))
        ]
        npumux.synchronize()

    def serve(self, origin: int) -> Latencies:
        """Launch each request at its planned time, until the run ends.

        ACL's timeouts are whole milliseconds, so a request behind another may be launched that
        late.
        """
        member, seed, warmup, duration, *_ = self._plan
        requests, events = Requests(member, seed, warmup, duration), deque[npumux.Event]()
        while (now := time.monotonic_ns() - origin) < duration:
            planned = duration if requests.next is None else requests.next
            if planned <= now:
                requests.launched()
                events.append(self._launch())
            elif not events:
                time.sleep((planned - now) / 1e9)
            elif events[0].synchronize((planned - now) / 1e9):
                requests.finished(time.monotonic_ns() - origin)
                self._spare.append(events.popleft())
        return requests.close()

    def verify(self) -> None:
        products = [launch for _, launch in self._steps if isinstance(launch, Products)]
        if products and npumux.Event().record().synchronize(DRAIN_SECONDS):
            for each in products:
                each.verify()

    def _launch(self) -> npumux.Event:
        for step, launch in self._steps:
            if side := self._sides.get(step.priority):
                side.stream.wait(side.begun.record())
                with side.stream, side.done:
                    for _ in range(step.repeat):
                        launch()
                self._main.wait(side.done)
            else:
                for _ in range(step.repeat):
                    launch()
        return (self._spare.pop() if self._spare else npumux.Event()).record()

    def _prepare(self, step: Step) -> Launch:
        if step.priority is not None and step.priority not in self._sides:
            self._sides[step.priority] = Side(npumux.Stream(), npumux.Event(), npumux.Event())
            self._sides[step.priority].stream.set_hints(priority=step.priority)
        if step.operator is not None:
            operator = npumux.Operator(step.operator, **step.attributes)
            inputs = [_operand(*each) for each in step.inputs]
            return partial(operator.run, inputs, operator.run(inputs))
        if step.model is not None:
            model = npumux.Model(self._plan.folder / step.model)
            inputs = [_operand(*each) for each in step.inputs or _fixed_inputs(model)]
            model.run(inputs)
            return partial(model.run, inputs)
        if size := self._plan.sizes.get(step.duration or 0):
            products = Products(size)
            products()
            return products
        delay = npumux.Operator("Delay", microseconds=round((step.duration or 0) / 1000))
        delay.infer()
        return partial(delay.run, [])


def _fixed_inputs(model: npumux.Model) -> list[tuple[str, tuple[int, ...]]]:
    for name, spec in model.inputs.items():
        if -1 in spec.shape:
            raise SystemExit(f"input {name!r} of {model.name} is {spec}: give the step its inputs")
    return [(spec.dtype, spec.shape) for spec in model.inputs.values()]


def _operand(dtype: str, shape: tuple[int, ...]) -> npumux.Tensor:
    """Make an input tensor. Integers are 0, which is valid as any index."""
    zeros = npumux.zeros(shape, dtype)
    return npumux.run("Fills", [zeros], [zeros], value=0.5 if "float" in dtype else 0)[0]


def _say(answer: object) -> None:
    pickle.dump(answer, sys.stdout.buffer)
    sys.stdout.flush()


if __name__ == "__main__":
    try:
        tenant = LiveTenant(pickle.load(sys.stdin.buffer))
        _say("ready")
        latencies = tenant.serve(pickle.load(sys.stdin.buffer))
        tenant.verify()
    except npumux.Error as error:
        raise SystemExit(str(error)) from None
    _say(latencies)
    sys.stdin.read()
