"""Usage: python -m codegen.libzmq OUTPUT_DIRECTORY

Copies the libzmq of pyzmq's wheel, with the libraries that it needs and their licences. A pyzmq
that was built against the system's libzmq has none, and the shim then loads the system's too.
"""

import shutil
import sys
from importlib.metadata import files
from pathlib import Path

target = Path(sys.argv[1])
shutil.rmtree(target, ignore_errors=True)
target.mkdir(parents=True)
for file in files("pyzmq") or ():
    if file.parts[0] == "pyzmq.libs" or file.name.startswith("LICENSE"):
        shutil.copy(str(file.locate()), target)
