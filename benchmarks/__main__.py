"""Usage: python -m benchmarks [MEASURE...]"""

import click
from rich import box
from rich.console import Console
from rich.progress import track
from rich.table import Table

from . import crowd, endurance, fusion, idle, overhead, sharing, workloads

MEASURES = {
    "sharing": sharing.measure,
    "round-trip": overhead.round_trip,
    "sustained": overhead.sustained,
    "chain": overhead.chain,
    "super-kernel": fusion.super_kernel,
    "cache": fusion.cache,
    "decoder": fusion.decoder,
    "urgent": workloads.urgent,
    "shares": workloads.shares,
    "levels": workloads.levels,
    "agreement": workloads.agreement,
    "simulator": workloads.simulator,
    "idle": idle.measure,
    "crowd": crowd.measure,
    "endurance": endurance.measure,
}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(MEASURES)))
def main(names: tuple[str, ...]) -> None:
    table = Table("Measure", "Result", "Rounds", "Control", "Reach", "Behind it", box=box.MARKDOWN)
    # A bar that redraws by itself would take a core from what is measured.
    for name in track(
        names or MEASURES, "measuring", auto_refresh=False, console=Console(stderr=True)
    ):
        for row in MEASURES[name]():
            table.add_row(*row)
    Console(width=200).print(table)


main()
