"""Unmodified training on several devices gives the losses of one process on the CPU."""

import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from rig.processes import NPUMUX
from with_torch.ranks import parallel

TORCHRUN = Path(sys.executable).with_name("torchrun"), "--standalone", "--local-addr", "127.0.0.1"
ACCELERATE = Path(sys.executable).with_name("accelerate"), "launch"
TRAINER = Path(parallel.__file__).with_name("trainer.py")

pytestmark = pytest.mark.timeout(300)


@pytest.fixture
def launch(start_daemon, tmp_path):
    """Runs a command on a daemon with four devices. Gives its log and each rank's report."""
    daemon = start_daemon("--devices", "4", "--memory", "1G")

    def run(ranks, *command, **variables):
        variables |= {"TORCH_DEVICE_BACKEND_AUTOLOAD": "1", "PYTHONDONTWRITEBYTECODE": "1"}
        variables |= {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path), "TMPDIR": str(tmp_path)}
        options = {"env": variables, "cwd": tmp_path, "stderr": subprocess.STDOUT}
        done = daemon.run(*command, tmp_path, timeout=280, **options)
        assert done.returncode == 0, done.stdout
        files = [tmp_path / f"{rank}.json" for rank in range(ranks)]
        return done.stdout, [json.loads(each.read_text()) for each in files]

    return run


def check_each_way(reports, is_expandable):
    expected = parallel.train_on_batch(*parallel.job("cpu"))
    assert expected[-1] < expected[0] / 2
    ways = dict.fromkeys(
        ("ddp", "fsdp", "tensor_parallel", "pipeline"), pytest.approx(expected, rel=1e-4)
    )
    assert reports == [{**ways, "is_expandable": is_expandable}] * len(reports)


def test_two_ranks_train_in_each_way_and_a_check_finds_nothing(launch):
    command = *TORCHRUN, "--nproc-per-node", "2", parallel.__file__, "npu"
    log, reports = launch(2, NPUMUX, "check", "--", *command)
    check_each_way(reports, is_expandable=False)
    assert "no findings" in log


def test_four_ranks_train_in_each_way_with_expandable_segments(launch):
    command = *TORCHRUN, "--nproc-per-node", "4", parallel.__file__, "npu"
    _, reports = launch(4, *command, PYTORCH_NPU_ALLOC_CONF="expandable_segments:True")
    check_each_way(reports, is_expandable=True)


def test_the_hugging_face_trainer_runs_under_accelerate(launch):
    with socket.create_server(("127.0.0.1", 0)) as vacant:
        port = str(vacant.getsockname()[1])
    address = "--main_process_ip", "127.0.0.1", "--main_process_port", port
    _, (alone,) = launch(1, sys.executable, TRAINER)
    assert alone["device"] == "cpu"
    assert alone["losses"][-1] < 0.95 * alone["losses"][0]
    _, reports = launch(2, *ACCELERATE, "--num_processes", "2", *address, TRAINER)
    losses = pytest.approx(alone["losses"], rel=1e-4)
    assert reports == [{"device": f"npu:{rank}", "losses": losses} for rank in range(2)]
