"""Formats a plan's answers, as text or as JSON."""

from collections.abc import Iterator, Sequence
from typing import Any

from rich.text import Text

from ... import tables
from ...text import printable
from ..report import inputs, placement, verdict_word
from ..verdicts import format_rate
from .search import Answer
from .trials import Question


def per_second(question: Question, answer: Answer) -> float:
    """The requests that the file has arrive for the tenants whose rate is sought."""
    if (mix := answer.mix) is None:
        return 0
    tenants = (each for each in question.workload.tenants if each.name in question.scaled)
    return sum(each.count * mix.loads[each.name].per_second for each in tenants)


def show(question: Question, answers: Sequence[Answer]) -> None:
    console, best = tables.console(), answers[0]

    def say(lines: Sequence[str]) -> None:
        if lines:
            console.print(Text("\n".join(map(printable, lines)) + "\n"))

    say([" ".join(question.workload.about.split())] * bool(question.workload.about))
    say([*inputs(best.mix)] if best.mix else [])
    rows = [_cells(question, each) for each in answers]
    headings = [name for name in rows[0] if any(row[name] for row in rows)]
    console.print(tables.table(headings, ([row[name] for name in headings] for row in rows)))
    console.print()
    say([f"{a.option.label}, on {_devices(a.devices)}: {a.failure}" for a in answers if a.failure])
    say([*_conclusion(question, best)])
    for seeds in zip(*(each.verdicts for each in best.results if each.verdicts), strict=True):
        least, *_, most = sorted([seeds[0], *seeds], key=lambda each: each.value or 0)
        text = str(least) + f" to {most.got}" * (most.got != least.got)
        console.print(verdict_word(all(each.is_met for each in seeds)), Text(printable(text)))
    if (seeds_run := len(question.seeds)) > 1:
        console.print(f"Each answer holds for all of {seeds_run} seeds. Ranges are over the seeds.")
    elif not any(each.is_random for each in question.demands):
        console.print("Nothing in this workload is random, so there is one seed and no range.")


def as_json(question: Question, answers: Sequence[Answer]) -> dict[str, Any]:
    return {
        "passed": not answers[0].failure,
        "seeds": [*question.seeds],
        "rate_of": question.scaled,
        "options": [_fields(question, each) for each in answers],
    }


def _fields(question: Question, answer: Answer) -> dict[str, Any]:
    rates = [speed * per_second(question, answer) for speed in answer.speeds]
    return {
        "policy": answer.option.policy,
        "placement": answer.option.placement,
        "weights": dict(answer.option.weights),
        "failure": answer.failure,
        "devices": answer.devices,
        "devices_by_seed": answer.devices_by_seed,
        "tenants_by_device": answer.mix and answer.mix.residents(),
        "highest_speed": answer.speed or None,
        "highest_per_second": min(rates, default=0) or None,
        "highest_per_second_by_seed": rates,
        "expectations_by_seed": [[v._asdict() for v in each.verdicts] for each in answer.results],
    }


def _cells(question: Question, answer: Answer) -> dict[str, str]:
    devices, rate = str(answer.devices), "none" * bool(answer.speeds)
    if answer.failure and len(question.counts) > 1:
        devices = "none"
    elif (fewest := min(answer.devices_by_seed)) < answer.devices:
        devices += f" ({fewest}-{answer.devices})"
    if answer.speed:
        base = per_second(question, answer)
        least, most = (format_rate(base * each) for each in (answer.speed, max(answer.speeds)))
        rate = least + f" ({least.removesuffix('/s')}-{most})" * (most != least)
    return {
        "POLICY": printable(answer.option.policy),
        "PLACEMENT": answer.option.placement,
        "HINTS": printable(", ".join(f"{who} weight {w:g}" for who, w in answer.option.weights)),
        "DEVICES": devices,
        "HIGHEST RATE": rate,
    }


def _conclusion(question: Question, best: Answer) -> Iterator[str]:
    if best.failure:
        yield "No option meets every expectation with the file's traffic."
    elif len(question.counts) > 1:
        yield f"Fewest devices: {best.devices} ({best.option.label})"
    if best.speed:
        rate = format_rate(best.speed * per_second(question, best))
        yield (
            f"Highest rate on {_devices(best.devices)}: {rate} for {', '.join(question.scaled)}, "
            f"{best.speed:.3g} times the file's ({best.option.label})"
        )
    if best.mix and not best.failure:
        yield from placement(best.mix)


def _devices(count: int) -> str:
    return f"{count} device{'s' * (count > 1)}"
