"""Usage: python -m codegen OUTPUT_DIRECTORY"""

import sys
from pathlib import Path

from . import bindings, entries, headers, operators, packages, structs

PARTS = (headers, entries, operators, structs, bindings, packages)

for name, text in (file for part in PARTS for file in part.files()):
    path = Path(sys.argv[1], name)
    if not path.exists() or path.read_text() != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
