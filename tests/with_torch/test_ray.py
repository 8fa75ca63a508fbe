import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.timeout(400)

# With a process namespace too, nothing outlives the script.
ALONE = ["unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"]
CLUSTER = Path(__file__).with_name("ray_cluster.py")


@pytest.fixture(scope="module")
def seen():
    if subprocess.run([*ALONE, "true"], capture_output=True).returncode:
        pytest.skip("this machine allows no network namespace")
    with tempfile.TemporaryDirectory() as folder:  # Short enough for Ray's sockets.
        quiet = {"RAY_USAGE_STATS_ENABLED": "0", "PYTHONDONTWRITEBYTECODE": "1"}
        places = {"HOME": folder, "RAY_TMPDIR": folder, "PYTHONPATH": str(CLUSTER.parents[1])}
        command = [*ALONE, sys.executable, CLUSTER, folder]
        subprocess.run(command, env=os.environ | quiet | places, check=True, timeout=300)
        return json.loads(Path(folder, "seen.json").read_text())


def place(worker):
    return worker["node"], *worker["used"]


def test_ray_finds_the_devices_of_each_node(seen):
    assert seen["resources"]["NPU"] == 4
    assert "accelerator_type:Ascend910B4" in seen["resources"]


def test_work_spreads_and_lands_on_the_device_that_it_was_given(seen):
    for worker in (*seen["tasks"], *seen["actors"], seen["batch"], seen["urgent"]):
        assert (worker["used"], worker["total"]) == (worker["given"], 9)
    assert {each["node"] for each in seen["tasks"]} == {"a", "b"}
    assert len({*map(place, (*seen["actors"], seen["batch"]))}) == 4


def test_an_urgent_actor_preempts_a_batch_actor(seen):
    assert place(seen["urgent"]) == place(seen["batch"])
    assert (seen["urgent"]["priority"], seen["batch"]["priority"]) == (9, 0)
    assert seen["preemptions"] > 0
    assert seen["unfinished"] > 0
