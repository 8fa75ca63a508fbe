"""Programs for the pytest plugin's daemons to start."""

import sys

from .processes import eventually

DELAYS = """
import sys, npumux
for line in sys.stdin:
    try:
        for microseconds in line.split():
            npumux.run("Delay", [], microseconds=int(microseconds))
        npumux.synchronize()
        print("done", flush=True)
    except npumux.Error as error:
        print(error, flush=True)
"""


def python(daemon, program, **options):
    """What it printed."""
    done = daemon.run(sys.executable, "-c", program, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


class Delayer:
    """A tenant that holds a device for as long as it is told to."""

    def __init__(self, daemon, **options):
        self._daemon = daemon
        self.process = daemon.start(sys.executable, "-c", DELAYS, **options)
        assert self.hold(1).answer() == "done"

    def hold(self, *microseconds):
        print(*microseconds, file=self.process.stdin, flush=True)
        return self

    def hog(self):
        before = self.row.device_seconds
        self.hold(3_600_000_000)
        eventually(lambda: self.row.device_seconds > before)
        return self

    def answer(self):
        return self.process.stdout.readline().strip()

    @property
    def row(self):
        return self._daemon.tenants()[self.process.pid]
