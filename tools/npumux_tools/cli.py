"""The `npumux` command. Each subcommand imports what it needs, so that `run` starts quickly."""

import errno
import os
import signal
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from npumux_protocol import settings
from npumux_protocol.chip import Chip, parse_chip
from npumux_protocol.durations import parse_duration
from npumux_protocol.sizes import parse_size

from .client import connect
from .launch.devices import Choice, parse_choice
from .outputs import check_writable
from .text import printable
from .toolkit import shim_variables

F = TypeVar("F", bound=Callable[..., None])

_OUTPUT = click.Path(dir_okay=False, path_type=Path)


class _Commands(click.Group):
    """Reports what the host refuses, such as disk space or memory, without a traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except MemoryError:
            raise click.ClickException("this process ran out of memory") from None
        except OSError as error:
            if error.errno == errno.EPIPE:
                raise  # The reader has had enough, and click exits quietly.
            raise click.ClickException(printable(str(error))) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="npumux")
@click.pass_context
def npumux(context: click.Context) -> None:
    """Ascend NPUs for machines that have none, shared among processes by priority."""
    # If our parent left SIGCHLD ignored, every child would seem to exit with 0. `run` passes it on.
    if context.invoked_subcommand != "run":
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)


def _as_typed(parse: Callable[[str], object]) -> Callable[[str], str]:
    """Make an option type that checks a value with `parse`, but keeps its text for the daemon."""

    def check(text: str) -> str:
        parse(text)
        return text

    return check


def _hints(command: F) -> F:
    for name, metavar, text in (
        ("deadline", "TIME", "How soon its work is due once it is ready, such as 20ms, or none."),
        ("cap", "PERCENT", "The most of each device that it may have, or none."),
        ("weight", "N", "Its claim under the share policy. It starts at 1."),
        ("priority", "N", "From -255 to 255. Larger is more urgent. It starts at 0."),
    ):
        parse = _as_typed(settings.HINTS[name].parse)
        command = click.option(f"--{name}", type=parse, metavar=metavar, help=text)(command)
    return command


def _job_flag(command: F) -> F:
    text = "TENANT stands for a whole job: it is the job's name, or one of its tenants' ids."
    return click.option("--job", is_flag=True, help=text)(command)


def _order(verb: str, tenant: str = "", job: bool = False, **values: object) -> None:
    if job and not tenant:
        raise click.UsageError("--job needs a job's name")
    with connect() as client:
        client.order(verb, tenant, job=job or None, **values)


def _program_options(command: F) -> F:
    """Add what `run` and `check` share."""
    options = (
        click.option(
            "--name",
            type=settings.parse_name,
            metavar="NAME",
            help="What npumux ps calls it.  [default: the name of the program or script]",
        ),
        click.option(
            "--job",
            type=settings.parse_job,
            metavar="NAME",
            help="Your processes in this job share one weight, cap and memory quota. "
            "Without a job, each process has its own.",
        ),
        click.option(
            "--device",
            "devices",
            type=parse_choice,
            metavar="LIST",
            help="The devices that it sees, such as 1 or 0,2-3, "
            "or auto for the least loaded one that has room. A private daemon gets all of them.",
        ),
        click.option(
            "--memory",
            type=parse_size,
            metavar="SIZE",
            help="The most device and pinned memory for each process or job, such as 4G.",
        ),
        click.option("--strict", is_flag=True, help="Refuse the calls that the chip would refuse."),
        click.option("--private", is_flag=True, help="Give this run a daemon to itself."),
        click.option(
            "--chip",
            type=parse_chip,
            metavar="NAME",
            help="What a private daemon simulates, such as Ascend310P3.",
        ),
        click.argument("command", nargs=-1, required=True),
    )
    for option in reversed(options):
        command = option(command)
    return _hints(command)


def _environment(
    name: str | None, job: str | None, memory: int | None, strict: bool, **hints: str | None
) -> dict[str, str]:
    given = {
        settings.NAME: name,
        settings.JOB: job,
        settings.MEMORY: memory,
        settings.STRICT: 1 if strict else None,
    }
    given |= {settings.HINTS[hint].variable: text for hint, text in hints.items()}
    environment = {**os.environ, **shim_variables(os.environ)}
    return environment | {key: str(value) for key, value in given.items() if value is not None}


def _daemon_flags(chip: Chip | None, devices: Choice | None) -> list[str]:
    """A private daemon has as many devices as the program is to see."""
    flags = [] if chip is None else ["--chip", chip.name]
    return [*flags, "--devices", str(max(devices) + 1)] if isinstance(devices, tuple) else flags


@npumux.command(context_settings={"allow_interspersed_args": False})
@_program_options
def run(
    private: bool,
    devices: Choice | None,
    chip: Chip | None,
    command: tuple[str, ...],
    **options: Any,
) -> None:
    """Run COMMAND on the simulated NPUs."""
    if private:
        from .launch.run_private import run_private

        run_private(command, _environment(**options), devices, _daemon_flags(chip, devices))
    if chip is not None:
        raise click.UsageError("--chip needs --private, as a shared daemon's chip is already set")
    from .launch.run import run

    run(command, _environment(**options), devices)


@npumux.command(context_settings={"allow_interspersed_args": False})
@click.option("--report", type=_OUTPUT, help="Also write the findings to this file, as JSON.")
@click.option("--overflow", is_flag=True, help="Also find finite inputs that give inf or NaN.")
@click.option(
    "--suppress",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Silence the findings that this file lists, one a line, such as: race train.py:41",
)
@_program_options
def check(
    report: Path | None,
    overflow: bool,
    suppress: Path | None,
    private: bool,
    devices: Choice | None,
    chip: Chip | None,
    command: tuple[str, ...],
    **options: Any,
) -> None:
    """Run COMMAND, and list what would go wrong on a chip.

    It finds races, early reads and writes, uninitialised and freed memory, and calls that the chip
    would refuse. The daemon is always private. The exit status is COMMAND's, or 1 if that is 0
    and there are findings.
    """
    from .check.command import check, checking_variables

    environment = _environment(**options)
    environment |= checking_variables(environment, overflow)
    check(command, environment, devices, _daemon_flags(chip, devices), report, suppress)


@npumux.command()
def env() -> None:
    """Print the shim's environment, for eval "$(npumux env)"."""
    import shlex

    for name, value in shim_variables(os.environ).items():
        click.echo(f"export {name}={shlex.quote(value)}")


@npumux.command()
@click.argument("tenant", default="")
@_job_flag
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with memory in bytes.")
def ps(tenant: str, job: bool, as_json: bool) -> None:
    """Show devices, tenants and jobs. TENANT narrows it to one tenant or job."""
    import json

    from .monitor import ps
    from .monitor.jobs import Selection

    with connect() as client:
        devices, tenants, cache = client.inspect()
    selection = Selection(tenant, job)
    tenants = selection.of(tenants)
    if as_json:
        click.echo(json.dumps(ps.as_json(devices, tenants, cache), indent=2))
    else:
        ps.show(devices, tenants, selection.absence)


@npumux.command("set")
@click.argument("tenant")
@_job_flag
@_hints
def set_hints(tenant: str, job: bool, **hints: str | None) -> None:
    """Change the hints of TENANT, which is a tenant's id or name, or a job's name."""
    if not any(hints.values()):
        raise click.UsageError("give at least one of --priority, --weight, --cap and --deadline")
    _order("set", tenant, job, **hints)


@npumux.command()
@click.argument("name", required=False)
@click.option("--device", type=click.IntRange(0), metavar="N", help="Only this device.")
@click.option("--preempt", type=click.IntRange(1, 3), metavar="LEVEL", help="1, 2 or 3.")
@click.option(
    "--floor",
    type=_as_typed(settings.parse_floor),
    metavar="PERCENT",
    help="Under priority, the share of a saturated device that less urgent tenants keep.",
)
def policy(name: str | None, device: int | None, preempt: int | None, floor: str | None) -> None:
    """Show each device's policy, or change it to NAME. What you leave out stays as it is.

    NAME may end in a preemption level, as in share/2. It is an installed policy, or one of these:

    \b
    priority  The most urgent work runs.
    share     Device time is divided by weight.
    deadline  The earliest deadline runs.
    feedback  Short bursts come before long ones.
    none      Streams run one command each, in rotation.
    """
    from .monitor.ps import policy_of

    _order("policy", name=name, device=device, preempt=preempt, floor=floor)
    with connect() as client:
        for each in client.status()[0]:
            if device in (None, each.id):
                click.echo(f"device {each.id}: {policy_of(each)}, preemption level {each.preempt}")


@npumux.command()
@click.argument("tenant")
@_job_flag
def suspend(tenant: str, job: bool) -> None:
    """Keep the work of TENANT, a tenant or a job, off every device until it is resumed."""
    _order("suspend", tenant, job)


@npumux.command()
@click.argument("tenant")
@_job_flag
def resume(tenant: str, job: bool) -> None:
    """Let the work of TENANT, a tenant or a job, go on."""
    _order("resume", tenant, job)


@npumux.command()
@click.argument("tenant")
@_job_flag
def evict(tenant: str, job: bool) -> None:
    """Drop the work and memory of TENANT, a tenant or a job. It lives on, and its calls fail."""
    _order("evict", tenant, job)


@npumux.command()
@click.argument("fault")
@click.argument("tenant", default="")
@click.option("--device", type=click.IntRange(0), metavar="N", help="Aim at this device.")
@click.option(
    "--at", type=click.IntRange(1), metavar="N", help="At the Nth command from now, not at once."
)
@_job_flag
def inject(fault: str, tenant: str, job: bool, device: int | None, at: int | None) -> None:
    """Make TENANT, each tenant of a job, or a whole device meet FAULT.

    \b
    kernel  A command fails.
    ecc     The memory has an error, and all work fails.
    hang    A command never ends.
    oom     Allocations fail.
    lost    The device is gone.
    reset   Heals them all.
    """
    _order("inject", tenant, job, fault=fault, device=device, at=at)


@npumux.command()
@click.argument("tenant", default="")
@_job_flag
@click.option(
    "--interval",
    type=parse_duration,
    default="1s",
    metavar="TIME",
    help="Between frames.  [default: 1s]",
)
@click.option("--once", is_flag=True, help="Print one frame, as when the output is no terminal.")
def top(tenant: str, job: bool, interval: int, once: bool) -> None:
    """Watch who has each device, and who waits. TENANT narrows it to one tenant or job."""
    from .monitor.jobs import Selection
    from .monitor.top import watch

    watch(Selection(tenant, job), max(interval / 1e9, 0.05), once)


@npumux.command()
@click.argument("file", type=_OUTPUT, default="npumux-trace.json")
@click.option(
    "--duration",
    type=parse_duration,
    default="5s",
    metavar="TIME",
    help="Ctrl-C ends it sooner.  [default: 5s]",
)
@click.option(
    "--limit",
    type=click.IntRange(1, 10_000_000),
    default=1_000_000,
    show_default=True,
    help="The most slices.",
)
def trace(file: Path, duration: int, limit: int) -> None:
    """Record a timeline into FILE, for ui.perfetto.dev or chrome://tracing."""
    from .monitor.trace import Recording, write_trace

    check_writable(file)
    with connect() as client:
        recording = Recording(client, limit)
        click.echo("Recording.", err=True)
        recording.follow(duration / 1e9)
        recording.finish()
    write_trace(file, {"": recording.spans})
    lost = f", and left out {recording.dropped:,}" * bool(recording.dropped)
    click.echo(f"Wrote {len(recording.spans):,} slices to {file}{lost}.", err=True)


@npumux.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=9464, show_default=True)
def metrics(host: str, port: int) -> None:
    """Serve Prometheus metrics, until interrupted."""
    from .monitor.metrics import serve

    serve(host, port)


@npumux.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--simulate", is_flag=True, help="Run stated durations in virtual time.")
@click.option(
    "--policy", "policies", metavar="A,B,...", help="Compare these. priority/2 sets the level too."
)
@click.option("--seed", type=int, help="In place of the file's.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON in place of the table.")
@click.option("--plot", type=_OUTPUT, help="Draw latencies, shares and a timeline.")
@click.option("--trace", type=_OUTPUT, help="Save the timeline for Perfetto.")
def workload(file: Path, **options: Any) -> None:
    """Run the tenants that FILE describes, and exit with 1 if an expectation fails."""
    from .workloads.command import run_file

    raise SystemExit(0 if run_file(file, **options) else 1)


@npumux.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print JSON in place of the table.")
@click.option("--plot", type=_OUTPUT, help="Draw latency against load.")
def plan(file: Path, **options: Any) -> None:
    """Find the fewest devices and the highest rate that meet FILE's expectations."""
    from .workloads.planner.command import plan_file

    raise SystemExit(0 if plan_file(file, **options) else 1)


@npumux.command()
def doctor() -> None:
    """Check the installation, the environment and the daemon."""
    from .launch.doctor import examine

    raise SystemExit(0 if examine() else 1)


@npumux.group()
def service() -> None:
    """Install or remove npumuxd as a systemd service."""


def _service_options(command: F) -> F:
    command = click.option(
        "--root",
        type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
        metavar="DIR",
        help="Change the tree under DIR, such as an image, and not this machine.",
    )(command)
    text = "Your own service, not the system's."
    return click.option("--user", "is_user", is_flag=True, help=text)(command)


@service.command()
@_service_options
def install(is_user: bool, root: Path | None) -> None:
    """Install the unit, an example config and the service's account."""
    from .service.installer import Service

    Service(is_user, root).install()


@service.command()
@_service_options
def uninstall(is_user: bool, root: Path | None) -> None:
    """Stop the service and remove its files. An edited config and the account stay."""
    from .service.installer import Service

    Service(is_user, root).uninstall()


@npumux.command(
    hidden=True, add_help_option=False, context_settings={"ignore_unknown_options": True}
)
@click.argument("flags", nargs=-1, type=click.UNPROCESSED)
def atc(flags: tuple[str, ...]) -> None:
    """What the toolkit folder's atc runs."""
    from .atc.command import atc

    atc(flags, "atc")


@npumux.command(
    hidden=True, add_help_option=False, context_settings={"ignore_unknown_options": True}
)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def npu_smi(arguments: tuple[str, ...]) -> None:
    """What the toolkit folder's npu-smi runs."""
    from .monitor.npu_smi.command import npu_smi

    npu_smi(arguments, "npu-smi")


@npumux.command(
    hidden=True, add_help_option=False, context_settings={"ignore_unknown_options": True}
)
@click.argument("flags", nargs=-1, type=click.UNPROCESSED)
def msprof(flags: tuple[str, ...]) -> None:
    """What the toolkit folder's msprof runs."""
    from .monitor.msprof.command import msprof

    msprof(flags, "msprof")


@npumux.command()
@click.option("--plot", type=_OUTPUT, help="Draw it too.")
def demo(plot: Path | None) -> None:
    """Show an urgent service sharing a device with a batch job."""
    from .workloads.command import DEMO, DEMO_POLICIES, run_file

    run_file(DEMO, DEMO_POLICIES, plot=plot)
