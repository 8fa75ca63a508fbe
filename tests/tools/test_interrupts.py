import signal
import subprocess
import sys

PROGRAM = """
import signal, time
from npumux_tools.interrupts import unwind_on_sigterm

class Finalized:
    def __del__(self):
        signal.raise_signal(signal.SIGTERM)

unwind_on_sigterm()
Finalized()
time.sleep(3600)
"""


def test_a_sigterm_that_falls_in_a_finalizer_still_ends_the_program():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (128 + signal.SIGTERM, b"")
