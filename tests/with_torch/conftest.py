import os
import sys
from pathlib import Path

import pytest

# With torch_npu installed, this is how a process that is no tenant gets plain PyTorch.
os.environ["TORCH_DEVICE_BACKEND_AUTOLOAD"] = "0"

EXAMPLES = Path(__file__).parents[2] / "examples" / "models"


@pytest.fixture(scope="session")
def pretrained(shared_daemon, tmp_path_factory):
    """A folder with ResNet-18 and MiniLM, as ONNX and converted."""
    folder = tmp_path_factory.mktemp("pretrained")
    with shared_daemon.start(sys.executable, "-B", EXAMPLES / "prepare.py", folder) as process:
        _, errors = process.communicate()
    assert process.returncode == 0, errors
    return folder
