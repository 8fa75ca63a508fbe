"""Real daemons, real tenants, and the real command."""

import multiprocessing
import os
import subprocess
import sys
import time
import traceback
from contextlib import suppress
from pathlib import Path

import click
import psutil

from npumux_tools.client import Client, NoDaemonError
from npumux_tools.launch import tenancy

PATIENCE_SECONDS = 60
NPUMUX = Path(sys.executable).with_name("npumux")
NPUMUXD = Path(sys.executable).with_name("npumuxd")


def eventually(condition, within=PATIENCE_SECONDS):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + within
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {within} s"
        time.sleep(0.005)
    return value


def is_gone(process):
    """A process shows as a zombie before its other threads have ended and closed its files."""
    try:
        is_zombie = process.status() == psutil.STATUS_ZOMBIE
        return not process.is_running() or (is_zombie and process.num_threads() <= 1)
    except psutil.NoSuchProcess:
        return True


def npumux(*arguments, **variables):
    return subprocess.run(
        [NPUMUX, *map(str, arguments)],
        env={**os.environ, **{name: str(value) for name, value in variables.items()}},
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
    )


class Tenant:
    """Runs `program(pipe)` in a forked process. Keywords become `NPUMUX_*` variables."""

    def __init__(self, program, **settings):
        context = multiprocessing.get_context("fork")
        self._pipe, theirs = context.Pipe()

        def main():
            os.environ.update(
                {f"NPUMUX_{key.upper()}": str(each) for key, each in settings.items()}
            )
            try:
                theirs.send(_Outcome(program(theirs), None))
            except BaseException:
                theirs.send(_Outcome(None, traceback.format_exc()))

        self._process = context.Process(target=main)
        self._process.start()
        theirs.close()
        self.pid = self._process.pid

    def send(self, message=None):
        self._pipe.send(message)

    def has_spoken(self):
        return self._pipe.poll()

    def recv(self, within=PATIENCE_SECONDS):
        assert self._pipe.poll(within), f"the tenant said nothing for {within} s"
        message = self._pipe.recv()
        if isinstance(message, _Outcome) and message.failure:
            raise AssertionError(f"in the tenant:\n{message.failure}")
        return message

    def result(self, within=PATIENCE_SECONDS):
        outcome = self.recv(within)
        assert self.exit_code(within) == 0
        return outcome.value

    def exit_code(self, within=PATIENCE_SECONDS):
        self._process.join(within)
        return self._process.exitcode

    def kill(self):
        self._process.kill()
        eventually(lambda: not self._process.is_alive())


class _Outcome:
    def __init__(self, value, failure):
        self.value, self.failure = value, failure


class Daemon(tenancy.Daemon):
    """The pytest plugin's, with forked tenants, and a process that tests may harm."""

    def __init__(self, directory, *flags, command=(NPUMUXD,), **options):
        super().__init__(directory)
        self.process = subprocess.Popen([*command, "--dir", directory, *flags], **options)
        self._tenants = []

    def __enter__(self):
        def answers():
            assert self.process.poll() is None, "the daemon did not start"
            try:
                self.devices()
            except NoDaemonError:
                return False
            except click.ClickException:
                pass
            return True

        eventually(answers)
        return self

    def __exit__(self, *_):
        super().__exit__()
        for tenant in self._tenants:
            tenant.kill()
        if self.process.poll() is None:
            self.process.terminate()
            assert self.process.wait(PATIENCE_SECONDS) == 0

    def tenant(self, program, **settings):
        self._tenants.append(Tenant(program, dir=self.directory, **settings))
        return self._tenants[-1]

    def npumux(self, *arguments, **variables):
        return npumux(*arguments, NPUMUX_DIR=self.directory, **variables)

    def clear(self):
        super().__exit__()
        while self._tenants:
            self._tenants.pop().kill()
        eventually(lambda: not self.tenants() and not self.engines())

    def cache(self):
        with Client(self.directory) as client:
            return client.inspect()[2]

    def row(self, tenant):
        return eventually(lambda: self.tenants().get(tenant.pid))

    def family(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def engines(self):
        return self.named("npumux-engine")

    def named(self, name):
        found = []
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                if process.name() == name:
                    found.append(process)
        return found
