import ctypes
import os
import re
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from npumux_protocol.c_api.headers import UNDECLARED
from npumux_protocol.c_api.profiling import MSPTI
from npumux_tools.toolkit import toolkit_folder
from rig.native import Native
from rig.processes import NPUMUX, npumux

PROGRAMS = Path(__file__).with_name("programs")
EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize("libraries", [("ascendcl",), ("acl_rt", "acl_mdl", "acl_op_executor")])
def test_threads_in_c(daemon, native, libraries):
    program = native.build(PROGRAMS / "threads.c", libraries)
    assert native.run(daemon, program) == "all sums are right\n"


def test_threads_share_a_stream_that_has_a_lane(daemon, native):
    assert native.run(daemon, native.build(PROGRAMS / "lane.c")) == "all sums are right\n"


def test_a_watcher_sees_streams_come_and_go(daemon, native):
    assert native.run(daemon, native.build(PROGRAMS / "stream_watcher.c")) == "saw 1 3\nsaw 2 3\n"


def test_overloads_and_optional_arguments(daemon, native):
    assert native.run(daemon, native.build(PROGRAMS / "overloads.cpp")) == "copied 41 42\n"


def test_the_aclnn_base(daemon, native):
    program = native.build(PROGRAMS / "aclnn_base.cpp")
    assert native.run(daemon, program) == "all is as the vendor says\n"


@pytest.mark.parametrize(
    ("name", "output"),
    [("add.c", "21 42 63 84\n"), ("replay.c", "replay 1: 4\nreplay 2: 16\nreplay 3: 256\n")],
)
def test_the_c_examples(daemon, native, name, output):
    assert native.run(daemon, native.build(EXAMPLES / name)) == output


@pytest.mark.parametrize(
    ("name", "output"),
    [
        ("matmul.py", "[[19. 22.]\n [43. 50.]]\n"),
        ("two_processes.py", "the child wrote [7, 7, 7, 7]\n"),
    ],
)
def test_the_python_examples(daemon, name, output):
    assert daemon.npumux("run", sys.executable, EXAMPLES / name).stdout == output


def test_a_million_launches_leak_nothing(daemon, tmp_path):
    with subprocess.Popen(
        [NPUMUX, "run", Native(tmp_path, sanitizer=None).build(PROGRAMS / "million.c")],
        env={**os.environ, "NPUMUX_DIR": str(daemon.directory)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as program:

        def launch(count):
            print(count, file=program.stdin, flush=True)
            total, heap = map(int, program.stdout.readline().split())
            others = (psutil.Process(daemon.process.pid), *daemon.engines())
            return total, [heap, *(each.memory_info().rss for each in others)]

        (_, before), (total, after) = launch(100_000), launch(1_000_000)
    assert total == 1_100_000
    growth = [late - early for early, late in zip(before, after, strict=True)]
    assert growth[0] < 300_000
    assert max(growth) < 4_000_000


def test_the_libraries_export_only_acl_and_our_prefix():
    exceptions = {"libascendcl.so": UNDECLARED["ascendcl"], "libascend_hal.so": ["drvGetDevNum"]}
    exceptions["libmspti.so"] = [each.name for each in MSPTI]
    for library in (toolkit_folder() / "lib64").iterdir():
        symbols = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
        others = {*re.findall(r" [A-Za-z] (?![Aa]cl|Hccl|npumux_)(\S+)", symbols)}
        if library.name == "libnpumux_check.so":  # It stands in front of the C library.
            assert all(hasattr(ctypes.CDLL("libc.so.6"), name) for name in others)
        else:
            assert others == {*exceptions.get(library.name, ())}


def test_the_library_is_inert_until_the_first_call(tmp_path):
    script = (
        "import acl, os; print(len(os.listdir('/proc/self/task')), os.listdir('/proc/self/fd'))"
    )
    done = npumux("run", sys.executable, "-S", "-c", script, NPUMUX_DIR=tmp_path)
    assert done.stdout == "1 ['0', '1', '2', '3']\n"


def test_acl_is_seen_only_where_it_is_asked_for():
    done = subprocess.run(
        [sys.executable, "-I", "-c", "import acl"], capture_output=True, text=True
    )
    assert "No module named 'acl'" in done.stderr


def test_the_toolkit_folder_alone_is_enough(daemon):
    program = "import acl; assert acl.init() == 0"
    script = f". {toolkit_folder()}/set_env.sh; {sys.executable} -S -c '{program}'"
    subprocess.run(["bash", "-c", script], env={"NPUMUX_DIR": daemon.directory}, check=True)
