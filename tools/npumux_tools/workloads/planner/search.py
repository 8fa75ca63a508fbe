"""Finds each option's fewest devices, and then its highest rate on them, for every seed.

Both searches bisect. They take it that more devices, or less traffic, never make things worse.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import ceil, floor, log2

from npumux_protocol.durations import DAY_NS

from ..mix import Mix
from ..placement import DoesNotFitError
from ..runner import Bar
from .pool import Pool
from .trials import Option, Question, Result, Trial

_STEPS_PER_DOUBLING = 48
"""Rates are tried in steps of 1.5%."""
_LEAST_LOAD = 0.02
"""If an expectation fails even at this load, the rate is not the reason."""
_POINTS_ON_A_CURVE = 0.25, 0.5, 0.7, 0.85, 1, 1.1, 1.25
"""As multiples of the highest rate."""


@dataclass
class Answer:
    option: Option
    devices: int
    """The fewest on which every seed passes, or else the most that were allowed."""
    results: list[Result] = field(default_factory=list)
    """Each seed's, on those devices and with the file's traffic."""
    devices_by_seed: list[int] = field(default_factory=list)
    speeds: list[float] = field(default_factory=list)
    """For each seed, the most by which the traffic can be multiplied. It is 0 if none passes."""
    mix: Mix | None = None
    """None if the tenants do not fit."""

    @property
    def failure(self) -> str | None:
        return next((each.failure for each in self.results if each.failure), None)

    @property
    def speed(self) -> float:
        return min(self.speeds, default=0)


class _Bracket:
    """Narrows down on the first trial that passes, among trials that get easier."""

    def __init__(self, trials: Sequence[Trial], is_likely_early: bool = False) -> None:
        self._trials = trials
        self._failed, self._passed = -1, len(trials)
        self._is_likely_early = is_likely_early

    @property
    def found(self) -> Trial | None:
        return self._trials[self._passed] if self._passed < len(self._trials) else None

    @property
    def steps_left(self) -> float:
        return log2(self._passed - self._failed)

    def probes(self, count: int) -> list[Trial]:
        """That many trials, spread evenly over those that are still in doubt."""
        end = self._passed
        if self._is_likely_early and self.found is None:
            end = min(end, 3 * self._failed + 4 + count)
        width = end - self._failed
        positions = {self._failed + width * part // (count + 1) for part in range(1, count + 1)}
        return [self._trials[each] for each in sorted(positions - {self._failed})]

    def learn(self, results: dict[Trial, Result]) -> None:
        for position in range(self._failed + 1, self._passed):
            if (result := results.get(self._trials[position])) is None:
                continue
            if result.failure is None:
                self._passed = position
                return
            self._failed = position


class Search:
    def __init__(self, question: Question, pool: Pool, bar: Bar) -> None:
        self._question, self._pool, self._bar = question, pool, bar

    def answers(self) -> list[Answer]:
        """Every option's answer, the best first."""
        answers = self._fewest_devices(self._question.options())
        if self._question.scaled:
            is_count_given = len(self._question.counts) == 1
            self._highest_rates([a for a in answers if a.mix and (is_count_given or not a.failure)])
        return sorted(answers, key=lambda each: (bool(each.failure), each.devices, -each.speed))

    def curves(self, answers: Sequence[Answer]) -> list[dict[float, list[Result]]]:
        """For each answer, every seed's result at speeds up to a little past its highest."""
        curves = []
        for answer in answers:
            speeds = [(answer.speed or 1) * each for each in _POINTS_ON_A_CURVE]
            slowest = self._speeds(answer)[-1]
            curves.append({each: self._trials(answer, each) for each in speeds if each >= slowest})
        trials = (trial for curve in curves for seeds in curve.values() for trial in seeds)
        self._pool.run(trials, lambda done: self._bar("latency against load", done))
        return [
            {speed: [self._pool.results[each] for each in seeds] for speed, seeds in curve.items()}
            for curve in curves
        ]

    def _fewest_devices(self, options: Sequence[Option]) -> list[Answer]:
        counts, seeds = self._question.counts, self._question.seeds
        brackets = {
            option: [_Bracket([Trial(option, n, 1, seed) for n in counts], True) for seed in seeds]
            for option in options
        }
        self._narrow("the fewest devices", [each for own in brackets.values() for each in own])
        answers = []
        for option, own in brackets.items():
            found = [each.found.devices if each.found else counts[-1] for each in own]
            answers.append(Answer(option, max(found), devices_by_seed=found))
        self._confirm(answers)
        return answers

    def _confirm(self, answers: Sequence[Answer]) -> None:
        """Run every seed on the chosen devices, and add one for as long as any fails."""
        while answers:
            trials = (trial for answer in answers for trial in self._trials(answer, 1))
            self._pool.run(trials, lambda done: self._bar("every seed on those devices", done))
            for answer in answers:
                answer.results = [self._pool.results[each] for each in self._trials(answer, 1)]
                try:
                    answer.mix = self._question.mix(self._trials(answer, 1)[0])
                except DoesNotFitError:
                    answer.mix = None
            answers = [a for a in answers if a.failure and a.devices < self._question.counts[-1]]
            for answer in answers:
                answer.devices += 1

    def _highest_rates(self, answers: Sequence[Answer]) -> None:
        brackets = []
        for answer in answers:
            by_speed = (self._trials(answer, speed) for speed in self._speeds(answer))
            brackets.append([_Bracket(trials) for trials in zip(*by_speed, strict=True)])
        self._narrow("the highest rate", [each for own in brackets for each in own])
        for answer, own in zip(answers, brackets, strict=True):
            answer.speeds = [each.found.speed if each.found else 0 for each in own]

    def _speeds(self, answer: Answer) -> list[float]:
        """From the one that saturates a replica, down to one that leaves it nearly idle."""
        assert answer.mix is not None
        mix, scaled = answer.mix, self._question.scaled
        loads = (
            max(load.busy, load.length / member.tenant.in_flight) / member.replicas
            for member in mix.members
            if member.tenant.name in scaled and (load := mix.loads[member.tenant.name])
        )
        heaviest = max(loads) or 1
        slowest = _LEAST_LOAD / heaviest
        if any(each.log is not None for each in mix.demands):
            slowest = max(slowest, mix.workload.duration / DAY_NS)
        top = ceil(log2(1 / heaviest) * _STEPS_PER_DOUBLING)
        bottom = min(floor(log2(slowest) * _STEPS_PER_DOUBLING) + 1, 0, top)
        return [2 ** (step / _STEPS_PER_DOUBLING) for step in range(top, bottom - 1, -1)]

    def _trials(self, answer: Answer, speed: float) -> list[Trial]:
        return [Trial(answer.option, answer.devices, speed, each) for each in self._question.seeds]

    def _narrow(self, name: str, brackets: Sequence[_Bracket]) -> None:
        """Narrow all brackets in rounds. Spare cores try more points of each."""
        for bracket in brackets:
            bracket.learn(self._pool.results)
        total = sum(each.steps_left for each in brackets)
        while brackets := [each for each in brackets if each.steps_left]:
            left, count = sum(each.steps_left for each in brackets), len(brackets)

            def progress(done: float, left: float = left, count: int = count) -> None:
                self._bar(name, min(1 - (left - done * count) / total, 1))

            progress(0)
            points = max(self._pool.cores // count, 1)
            self._pool.run((trial for each in brackets for trial in each.probes(points)), progress)
            for bracket in brackets:
                bracket.learn(self._pool.results)
