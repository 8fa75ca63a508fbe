"""The command line of `msprof`."""

import time
from pathlib import Path

import click

from .collected import read_tasks
from .exports import write_summary, write_timeline

_SWITCH = click.Choice(["on", "off"])

_LINGER_SECONDS = 0.6
"""How long the command stays after an export.

torch_npu looks for the summary every 0.1 s. If the exporter ends between two looks, torch_npu stops
waiting, and writes no `kernel_details.csv`.
"""


@click.command()
@click.option("--export", type=_SWITCH, default="off", help="Write the summary and the timeline.")
@click.option("--analyze", type=_SWITCH, default="off", help="npumux has no links to analyse.")
@click.option(
    "--output",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    required=True,
    help="A PROF_ folder, or the folder that holds some.",
)
def msprof(export: str, analyze: str, output: Path) -> None:
    """npumux's msprof. It exports a profile that a program has collected, and starts none."""
    if "on" not in (export, analyze):
        raise click.UsageError("give --export=on")
    folders = [output] if (output / "host").is_dir() else sorted(output.glob("PROF_*"))
    if not folders:
        raise click.ClickException(f"{output} holds no PROF_ folder")
    if analyze == "on":
        click.echo("There is no communication to analyse: npumux simulates no links.")
    if export == "on":
        for folder in folders:
            _export(folder)
        time.sleep(_LINGER_SECONDS)


def _export(folder: Path) -> None:
    target = folder / "mindstudio_profiler_output"
    try:
        pid, tasks = read_tasks(folder)
        target.mkdir(exist_ok=True)
        # torch_npu reads the timeline as soon as it sees a summary.
        write_timeline(target / "msprof_1.json", pid, tasks)
        write_summary(target / "op_summary_1.csv", tasks)
    except OSError as error:
        raise click.ClickException(f"{error.filename}: {error.strerror}") from None
    except (ValueError, TypeError, KeyError):
        raise click.ClickException(f"{folder} is damaged, or npumux did not collect it") from None
    click.echo(f"Exported {len(tasks)} tasks to {target}")
