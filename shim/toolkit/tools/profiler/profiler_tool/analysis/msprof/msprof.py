"""Runs the toolkit's msprof. torch_npu exports no profile unless it finds this file here."""

import os
import sys
from pathlib import Path

command = Path(__file__).parents[3] / "bin" / "msprof"
os.execv(command, [command, *sys.argv[1:]])
