"""The toolkit's headers, for C and C++ alike."""

import re
from collections.abc import Iterator

from npumux_protocol.c_api.declarations import (
    Alias,
    Callback,
    Constants,
    CppOnly,
    Declaration,
    Enumeration,
    Macro,
    Opaque,
    Record,
)
from npumux_protocol.c_api.headers import HEADERS, Header
from npumux_protocol.chip import CANN_VERSION
from npumux_protocol.fingerprint import fingerprint
from npumux_protocol.locations import FINGERPRINT_FILE

from . import BANNER


def files() -> Iterator[tuple[str, str]]:
    for header in HEADERS:
        yield f"toolkit/include/{header.path}", _header(header)
        yield f"toolkit/runtime/include/{header.path}", _header(header)
    # Build scripts and frameworks look for these folders, and read the version there.
    for package in ("compiler", "opp", "runtime", "toolkit"):
        yield f"toolkit/{package}/version.info", f"Version={CANN_VERSION}\n"
    yield f"toolkit/{FINGERPRINT_FILE}", fingerprint()


def _header(header: Header) -> str:
    guard = "NPUMUX_" + re.sub(r"\W", "_", header.path).upper()
    lines = [
        f"/* {BANNER} */",
        f"#ifndef {guard}\n#define {guard}\n",
        "#include <stdbool.h>\n#include <stddef.h>\n#include <stdint.h>",
        *(f'#include "{"../" * header.path.count("/")}{path}"' for path in header.includes),
        '\n#ifdef __cplusplus\nextern "C" {\n#endif\n',
        *map(_declaration, header.declarations),
        *(f"{each.returns} {each.name}({each.c_parameters});" for each in header.functions),
        "\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n",
    ]
    return "\n".join(lines)


def _declaration(declaration: Declaration) -> str:
    match declaration:
        case Alias(name, c_type):
            return f"typedef {c_type} {name};"
        case Opaque(name):
            return f"typedef struct {name} {name};"
        case Record(name, fields, keyword):
            return f"typedef {keyword} {name} {{ {fields} }} {name};"
        case Callback(name, returns, parameters):
            return f"typedef {returns} (*{name})({parameters});"
        case CppOnly(text):
            return f'#ifdef __cplusplus\nextern "C++" {{\n{text}\n}}\n#endif'
        case Macro(name, body):
            return f"#ifndef {name.partition('(')[0]}\n#define {name} {body}\n#endif"
        case Enumeration(name, members, is_scoped):
            body = "".join(f"  {member} = {value},\n" for member, value in members.items())
            plain = f"\ntypedef enum {name} {{\n{body}}} {name};\n"
            scoped = f"\nenum class {name} : uint32_t {{\n{body}}};\n"
            return f"\n#ifdef __cplusplus{scoped}#else{plain}#endif\n" if is_scoped else plain
        case Constants(members, suffix):
            return (
                "".join(f"\n#define {name} {value}{suffix}" for name, value in members.items())
                + "\n"
            )
