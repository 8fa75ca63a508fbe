"""Usage: python busy.py COMMAND... Runs the command while more urgent work takes the device."""

import os
import subprocess
import sys
import time

import acl

with subprocess.Popen(sys.argv[1:]) as program:
    os.environ["NPUMUX_PRIORITY"] = "9"
    assert (acl.init(), acl.rt.set_device(0)) == (0, 0)
    attr = acl.op.create_attr()
    acl.op.set_attr_int(attr, "microseconds", 20_000)
    while program.poll() is None:
        assert acl.op.execute_v2("Delay", [], [], [], [], attr, 0) == 0
        assert acl.rt.synchronize_stream(0) == 0
        time.sleep(0.005)
sys.exit(program.returncode)
