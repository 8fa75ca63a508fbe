"""A tenant that sees only the base system, the daemon's directory and the toolkit folder."""

import shutil
import subprocess
from pathlib import Path

import pytest

from npumux_tools.toolkit import toolkit_folder
from rig.processes import PATIENCE_SECONDS

EXAMPLE = Path(__file__).parents[3] / "examples" / "add.c"
UNSHARE = ["unshare", "--map-root-user", "--mount", "--pid", "--net", "--ipc", "--fork"]

# There is no /proc, /dev or /tmp in it. The mounts end with the namespace.
ENTER = """
root=$1
for base in /usr /lib /lib64; do
    if [ -e $base ]; then mkdir "$root$base"; mount --rbind $base "$root$base"; fi
done
mkdir -p "$root/opt/toolkit" "$root/run/npumux"
mount --bind -o ro "$2" "$root/opt/toolkit"
mount --bind -o ro "$3" "$root/run/npumux"
test $$ = 1
exec env -i LD_LIBRARY_PATH=/opt/toolkit/lib64 "$(command -v chroot)" "$root" /add
"""


def test_two_folders_are_all_that_a_container_needs(daemon, tmp_path):
    trial = [*UNSHARE, "mount", "--bind", tmp_path, tmp_path]
    if not shutil.which("unshare") or subprocess.run(trial, capture_output=True).returncode:
        pytest.skip("this user cannot make namespaces")
    toolkit = toolkit_folder()
    links = [f"-L{toolkit}/lib64", "-lascendcl", "-lnnopbase", "-lopapi"]
    build = ["c++", "-x", "c++", EXAMPLE, f"-I{toolkit}/include", "-o", tmp_path / "add", *links]
    subprocess.run(build, check=True)
    done = subprocess.run(
        [*UNSHARE, "--kill-child", "sh", "-euc", ENTER, "sh", tmp_path, toolkit, daemon.directory],
        env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"},
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
    )
    assert (done.stdout, done.stderr) == ("21 42 63 84\n", "")
