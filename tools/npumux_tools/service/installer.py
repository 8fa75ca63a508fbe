"""Installs and removes the systemd service, saying each thing that it does."""

import os
import shlex
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import click

from . import files, reach

ACCOUNT = "npumux"
_UNIT = "npumuxd.service"


@dataclass(frozen=True)
class Service:
    """The system's service or the user's own, on this machine or in the tree under `root`."""

    is_user: bool
    root: Path | None

    def install(self) -> None:
        if not self.is_user:
            reach.check_reach(reach.installation_paths())
        shipped = files.shipped(f"{self._scope}/{_UNIT}")
        unit, example = files.unit(shipped, sys.executable), self._example()
        with self._explaining():
            if not self.is_user:
                _write(self._sysusers, files.shipped("sysusers.conf"))
                self._make_account()
            if self._is_edited(example):
                click.echo(f"Kept {self._config}, which differs from the example.")
            else:
                _write(self._config, example)
            _write(self._unit, unit)
            if self._is_live():
                _run(*self._systemctl, "daemon-reload")
        self._say_what_is_next()

    def uninstall(self) -> None:
        ours = [self._unit] if self.is_user else [self._unit, self._sysusers]
        with self._explaining():
            if not any(map(os.path.lexists, [*ours, self._config])):
                click.echo(f"No {self._scope} service is installed in {self._etc}.")
                return
            is_loaded = self._is_live() and self._unit.exists()
            if is_loaded:
                _run(*self._systemctl, "disable", "--now", _UNIT)
            links = [folder / _UNIT for folder in self._unit.parent.glob("*.wants")]
            for path in (*links, *ours):
                _remove(path)
            if self._is_edited(self._example()):
                click.echo(f"Kept {self._config}, which differs from the example.")
            else:
                _remove(self._config)
                with suppress(OSError):
                    self._config.parent.rmdir()
            if (overrides := self._unit.with_name(f"{_UNIT}.d")).exists():
                click.echo(f"Kept your overrides in {overrides}.")
            if is_loaded:
                _run(*self._systemctl, "daemon-reload")
        if not self.is_user:
            click.echo(f"Kept the account and group {ACCOUNT}, which userdel and groupdel remove.")

    @property
    def _scope(self) -> str:
        return "user" if self.is_user else "system"

    @property
    def _etc(self) -> Path:
        folder = _config_home() if self.is_user else Path("/etc")
        return self.root / folder.relative_to("/") if self.root else folder

    @property
    def _unit(self) -> Path:
        return self._etc / "systemd" / self._scope / _UNIT

    @property
    def _config(self) -> Path:
        return self._etc / "npumux" / "npumuxd.toml"

    @property
    def _sysusers(self) -> Path:
        return self._etc / "sysusers.d" / "npumux.conf"

    @property
    def _systemctl(self) -> tuple[str, ...]:
        return ("systemctl", "--user") if self.is_user else ("systemctl",)

    def _example(self) -> str:
        example = files.shipped("npumuxd.toml")
        return files.without_rules(example) if self.is_user else example

    def _is_edited(self, example: str) -> bool:
        if self._config.is_symlink():
            return True
        return self._config.exists() and self._config.read_bytes() != example.encode()

    def _is_live(self) -> bool:
        """Whether a running systemd reads these files."""
        if self.root:
            return False
        if not self.is_user:
            return Path("/run/systemd/system").is_dir()
        runtime = os.environ.get("XDG_RUNTIME_DIR")
        return bool(runtime and Path(runtime, "systemd", "private").exists())

    def _make_account(self) -> None:
        # systemd-sysusers looks a bare file name up under the root.
        _run("systemd-sysusers", *[f"--root={self.root}"] * bool(self.root), self._sysusers.name)
        click.echo(f"The account and group {ACCOUNT} exist.")

    def _say_what_is_next(self) -> None:
        systemctl = shlex.join(self._systemctl)
        steps = {f"{systemctl} enable --now npumuxd": "start it, now and from now on"}
        if self.is_user:
            steps["loginctl enable-linger"] = "keep it running while you are logged out"
        else:
            steps[f"usermod -aG {ACCOUNT} USER"] = "admit USER, from their next login"
        steps[f"{systemctl} restart npumuxd"] = "if it was running already"
        click.echo("\nNext:" if self._is_live() else "\nNext, where systemd is running:")
        for command, purpose in steps.items():
            click.echo(f"  {command:{max(map(len, steps))}}  # {purpose}")

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            needs_root = isinstance(error, PermissionError) and not self.is_user
            remedy = " (run this as root, or use --user)" * needs_root
            message = f"cannot change {error.filename or self._etc}: {error.strerror}{remedy}"
            raise click.ClickException(message) from None


def _config_home() -> Path:
    """The user's config folder. As in systemd, a relative XDG_CONFIG_HOME is ignored."""
    named = Path(os.environ.get("XDG_CONFIG_HOME", ""))
    return named if named.is_absolute() else Path.home() / ".config"


def _write(path: Path, text: str) -> None:
    """Write a file atomically, and readable to the service's account whatever the umask."""
    draft = path.with_name(f".{path.name}.new")
    umask = os.umask(0o022)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.is_file() and path.read_bytes() == text.encode():
            click.echo(f"Kept {path}, which is up to date.")
            return
        draft.write_bytes(text.encode())
        draft.replace(path)
    finally:
        os.umask(umask)
        with suppress(OSError):
            draft.unlink()
    click.echo(f"Wrote {path}.")


def _remove(path: Path) -> None:
    with suppress(FileNotFoundError):
        path.unlink()
        click.echo(f"Removed {path}.")


def _run(*command: str) -> None:
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    except FileNotFoundError:
        raise click.ClickException(f"{command[0]} is not on PATH (install systemd)") from None
    if done.returncode:
        raise click.ClickException(f"{shlex.join(command)} failed: {done.stderr.strip()}")
    click.echo(f"Ran {shlex.join(command)}.")
