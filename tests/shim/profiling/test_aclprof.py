"""The aclprof functions, and the toolkit's msprof on what they collect."""

import csv
import ctypes
import subprocess
import time

import pytest

from npumux_tools.toolkit import toolkit_folder
from rig.pyacl import delay, floats, launch, ok, start, sync

MSPROF = toolkit_folder() / "tools" / "profiler" / "bin" / "msprof"
ALREADY_RUN, NOT_RUN = 100042, 100043


def profiler():
    """The library, and a configuration for device 0."""
    library = ctypes.CDLL(toolkit_folder() / "lib64" / "libmsprofiler.so")
    library.aclprofCreateConfig.restype = ctypes.c_void_p
    config = library.aclprofCreateConfig((ctypes.c_uint32 * 1)(0), 1, 0, None, 2)
    return library, ctypes.c_void_p(config)


def init(library, folder):
    return library.aclprofInit(bytes(folder), len(bytes(folder)))


def export(folder):
    command = [MSPROF, "--export=on", f"--output={folder}"]
    return subprocess.run(command, capture_output=True, text=True)


def test_a_profile_holds_what_ran_between_start_and_stop(daemon, tmp_path):
    def program(_):
        start()
        library, config = profiler()
        x = floats(1, 2, 3)
        ok(init(library, tmp_path))
        ok(launch("Abs", [x], [x]))
        sync()
        ok(library.aclprofStart(config))
        delay(3000)
        for _ in range(300):  # They take several pages.
            ok(launch("Neg", [x], [x]))
        sync()
        ok(library.aclprofStop(config))
        ok(launch("Abs", [x], [x]))
        sync()
        ok(library.aclprofFinalize())

    daemon.tenant(program).result()
    assert "Exported 301 tasks" in export(tmp_path).stdout
    [summary] = tmp_path.glob("PROF_*/mindstudio_profiler_output/op_summary_*.csv")
    assert time.time() - summary.stat().st_mtime > 0.2, "msprof must outlast torch_npu's polling"
    first, *others = csv.DictReader(summary.read_text().splitlines())
    assert (first["Op Name"], first["Task Duration(us)"]) == ("Delay", "3000.000")
    assert {(each["Op Name"], each["Input Shapes"]) for each in others} == {("Neg", '"3"')}


@pytest.mark.tenant
def test_calls_out_of_order_are_refused(tmp_path):
    start()
    library, config = profiler()
    assert library.aclprofStart(config) == library.aclprofFinalize() == NOT_RUN
    (tmp_path / "file").touch()
    assert init(library, tmp_path / "file") == 100000
    assert [init(library, tmp_path), init(library, tmp_path)] == [0, ALREADY_RUN]
    assert library.aclprofStop(config) == NOT_RUN
    assert [library.aclprofStart(config), library.aclprofStart(config)] == [0, ALREADY_RUN]
    assert library.aclprofFinalize() == ALREADY_RUN


def test_msprof_says_what_is_wrong_with_a_folder(tmp_path):
    assert "holds no PROF_ folder" in export(tmp_path).stderr
    (host := tmp_path / "PROF_1_2_3" / "host").mkdir(parents=True)
    assert "start_info: No such file" in export(tmp_path).stderr
    (host / "start_info").write_text("{}")
    assert "is damaged, or npumux did not collect it" in export(tmp_path).stderr
