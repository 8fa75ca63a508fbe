"""Usage: python fork_each.py [--fixed] SCRIPT... Runs each in a fork, to import PyTorch once."""

import multiprocessing
import runpy
import sys

import torch  # noqa: F401
import torch_npu  # noqa: F401

for script in (each for each in sys.argv[1:] if each.endswith(".py")):
    child = multiprocessing.get_context("fork").Process(target=runpy.run_path, args=(script,))
    child.start()
    child.join()
    print(script, child.exitcode)
