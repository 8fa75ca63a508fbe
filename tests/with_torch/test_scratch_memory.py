"""An ATen operator that needs more than its scratch memory says which limit to raise."""

import numpy as np

import acl
from rig.aclnn import execute, prepare, view
from rig.pyacl import fails, ok, start


def test_the_limit_is_named(start_daemon, tmp_path):
    def program(_):
        start()
        x = view(np.zeros(20 << 20), "float16")  # It is widened to 80 MiB.
        ok(execute("Mish", ok(prepare("Mish", x, x))))
        fails(acl.rt.synchronize_stream(0), 507015, "Mish ran out of scratch memory", "[limits]")

    (config := tmp_path / "config.toml").write_text('version = 1\n[limits]\nscratch = "64M"\n')
    start_daemon("--config", config).tenant(program).result()
