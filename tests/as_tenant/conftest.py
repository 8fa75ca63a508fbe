"""Here pytest itself is the tenant, under `npumux run`, as a user's own tests would be."""

import subprocess
import sys

import pytest
import torch
import torch_npu  # noqa: F401

from rig.skips import pytest_make_collect_report, pytest_runtest_makereport  # noqa: F401


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.fixture
def python():
    """Runs a script in a process of its own, for failures that torch_npu does not recover from."""

    def run(script, *arguments):
        command = [sys.executable, "-B", *["-c"] * isinstance(script, str), script, *arguments]
        return subprocess.run(command, capture_output=True, text=True)

    return run
