"""The command line of `npu-smi`."""

from collections.abc import Iterable

import click

from ...client import connect
from .queries import QUERIES, cards, mapping, query
from .readings import read_devices
from .table import table


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(
    None, "-v", "--version", package_name="npumux", message="npu-smi version: %(version)s"
)
def npu_smi() -> None:
    """npumux's npu-smi. It has only the info command."""


@npu_smi.command()
@click.option("-l", "lists_cards", is_flag=True, help="List the devices.")
@click.option("-m", "lists_mapping", is_flag=True, help="List the devices' ids and chips.")
@click.option("-t", "kind", type=click.Choice([*QUERIES]), help="Show this about one device.")
@click.option("-i", "card", type=click.IntRange(0), metavar="ID", help="The device for -t.")
@click.option("-c", "chip", type=click.IntRange(0, 0), metavar="0", help="Its one chip.")
def info(
    lists_cards: bool, lists_mapping: bool, kind: str | None, card: int | None, chip: int | None
) -> None:
    """Show devices and processes."""
    if lists_cards + lists_mapping + (kind is not None) > 1:
        raise click.UsageError("give only one of -l, -m and -t")
    if (kind is None) != (card is None) or (kind is None and chip is not None):
        raise click.UsageError("-t and -i go together, as in npu-smi info -t board -i 0 [-c 0]")
    with connect() as client:
        devices = read_devices(client)
    lines: Iterable[str]
    if kind is None or card is None:
        lines = (cards if lists_cards else mapping if lists_mapping else table)(devices)
    elif card < len(devices):
        lines = query(kind, devices[card], is_of_chip=chip is not None)
    else:
        raise click.UsageError(f"-i is {card}, and the devices go from 0 to {len(devices) - 1}")
    click.echo("\n".join(lines))
