"""Usage: python -m benchmarks [--json] [MEASURE...]"""

import json
from dataclasses import asdict

import click
from rich import box
from rich.console import Console
from rich.progress import track
from rich.table import Table

from . import (
    checking,
    collectives,
    crowd,
    data_parallel,
    decisions,
    endurance,
    fusion,
    idle,
    limits,
    models,
    overhead,
    planning,
    shares,
    sharing,
    workloads,
)

MEASURES = {
    "urgent": sharing.urgent,
    "without-npumux": sharing.without_npumux,
    "start": sharing.start,
    "round-trip": overhead.round_trip,
    "sustained": overhead.sustained,
    "chains": overhead.chains,
    "copies": overhead.copies,
    "decisions": decisions.measure,
    "start-up": overhead.start_up,
    "shares": shares.measure,
    "flat-out": workloads.flat_out,
    "levels": workloads.levels,
    "agreement": workloads.agreement,
    "simulator": workloads.simulator,
    "requests": planning.requests,
    "replays": planning.replays,
    "replay-agreement": planning.agreement,
    "fusion": fusion.measure,
    "onnx": models.onnx,
    "pytorch": models.pytorch,
    "all-reduce": collectives.measure,
    "ddp": data_parallel.measure,
    "service": models.service,
    "idle": idle.measure,
    "limits": limits.measure,
    "checking": checking.measure,
    "crowd": crowd.measure,
    "endurance": endurance.measure,
}


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print the rows as JSON.")
@click.argument("names", nargs=-1, type=click.Choice(list(MEASURES)))
def main(as_json: bool, names: tuple[str, ...]) -> None:
    # A bar that redraws by itself would take a core from what is measured.
    chosen = track(names or MEASURES, "measuring", auto_refresh=False, console=Console(stderr=True))
    rows = [row for name in chosen for row in MEASURES[name]()]
    if as_json:
        click.echo(json.dumps([*map(asdict, rows)], indent=2))
        return
    table = Table("Measure", "Result", "Control", "Target", "Behind it", box=box.MARKDOWN)
    for row in rows:
        table.add_row(row.measure, str(row.result), str(row.control or ""), row.reach, row.detail)
    Console(width=200).print(table)


main()
