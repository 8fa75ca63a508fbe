"""Calls that our `acl` accepts and the vendor's does not. It decides at import, so scripts run."""

import sys

from rig.findings import all_findings, lines_of

OURS_ALONE = {
    "acl.rt.malloc(size=64, policy=0)": "takes no keyword arguments",
    "acl.rt.synchronize_stream(None)": "takes int for stream, not None",
    "acl.rt.malloc(np.prod([8, 8]), 0)": "takes int for size, not numpy.int64",
    "acl.create_tensor_desc(0, (2, 3), 2)": "takes list for dims, not tuple",
    "acl.create_tensor_desc(0, list(np.arange(2)), 2)": "items of type int in dims",
    "acl.util.ptr_to_numpy(array.ctypes.data, [4], 11)": "takes tuple for shape, not list",
    "acl.rt.set_stream_attribute(stream, 1, 1)": "takes dict for value, not int",
    "acl.rt.stream_get_priority(stream)": "acl.rt.stream_get_priority does not exist",
    "acl.mdl_ri.capture_get_info(stream)": "does not exist",
}
BOTH = [
    "acl.rt.malloc(64, np.int32(0))",
    "acl.rt.get_device_count('ignored')",
    "acl.op.set_attr_list_int(acl.op.create_attr(), 'axes', np.arange(2))",
    "acl.util.ptr_to_numpy(array.ctypes.data, array.shape, 11)",
    "acl.rt.launch_callback(print, [], 0, stream)",
    "assert npumux.run('Neg', [npumux.tensor(array)])[0].numpy()[0] == -1",
]
START = """import acl, npumux, numpy as np
acl.init(), acl.rt.set_device(0)
stream, array = acl.rt.create_stream()[0], np.ones(4, np.float32)
"""


def run(daemon, folder, **variables):
    """Returns the script's path, and the calls that raised `TypeError`."""
    script = folder / "program.py"
    attempts = (
        f"try:\n    {call}\nexcept TypeError:\n    print({call!r})\n"
        for call in (*OURS_ALONE, *BOTH)
    )
    script.write_text(START + "".join(attempts))
    done = daemon.run(sys.executable, script, env=variables)
    assert (done.returncode, done.stderr) == (0, "")
    return str(script), done.stdout.splitlines()


def test_they_are_findings_at_the_programs_line(daemon, tmp_path):
    known = len(all_findings(daemon))
    script, refused = run(daemon, tmp_path, NPUMUX_CHECK="1")
    found = all_findings(daemon)[known:]
    assert refused == []
    assert [(each.kind, *lines_of(each, script)) for each in found] == [
        ("unsupported", call) for call in OURS_ALONE
    ]
    for finding, words in zip(found, OURS_ALONE.values(), strict=True):
        assert words in finding.message


def test_a_strict_program_gets_type_errors(daemon, tmp_path):
    assert run(daemon, tmp_path, NPUMUX_STRICT="1")[1] == [*OURS_ALONE]


def test_other_programs_get_the_bare_functions(daemon, tmp_path):
    assert run(daemon, tmp_path)[1] == []
    probe = "import acl; print(hasattr(acl.rt.malloc, '__wrapped__'))"
    assert daemon.run(sys.executable, "-c", probe).stdout == "False\n"
