"""Turns the frames of a call stack into lines of source, and tells the user's from libraries'."""

import os
import re
import subprocess
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from npumux_protocol.findings import Frame
from npumux_protocol.locations import without_toolkit

_LIBRARY = re.compile(
    r"^/(usr/)?lib(64)?/|^/usr/(local/)?include/|^<frozen "
    r"|/(site-packages|dist-packages|npumux_toolkit|include/c\+\+|lib/gcc|lib/python3\.\d+)/"
)
_SOURCE_LINE = re.compile(r"(?P<file>.+):(?P<line>[1-9]\d*)( \(discriminator \d+\))?")
_ADDR2LINE_SECONDS = 120


class Place(NamedTuple):
    """A line of source or, for native code with no debug information, an address in a binary."""

    file: str
    line: int
    """Zero if only the address is known."""
    address: int = 0

    @property
    def is_in_library(self) -> bool:
        """Whether it is in a system header or an installed package, which the user cannot mend."""
        return bool(_LIBRARY.search(self.file))


def resolve(frames: Iterable[Frame]) -> dict[Frame, list[Place]]:
    """Find each frame's places. A native frame has several if calls were inlined into it."""
    places: dict[Frame, list[Place]] = {}
    native: defaultdict[str, list[Frame]] = defaultdict(list)
    for frame in set(frames):
        place = Place(os.fsdecode(frame.file), frame.line, frame.address)
        places[frame] = [place]
        if not frame.line and not _is_system_library(place):
            native[place.file].append(frame)
    for binary, its_frames in native.items():
        lines = _source_lines(binary, [frame.address for frame in its_frames])
        places |= {frame: lines[frame.address] for frame in its_frames if frame.address in lines}
    return places


def is_own_tool(stack: Sequence[Place]) -> bool:
    """Whether one of npumux's tools, such as `atc`, made the call. No line of it is the user's."""
    return bool(stack) and Path(stack[0].file).is_relative_to(Path(__file__).parents[1])


def users_part(stack: Sequence[Place]) -> list[Place]:
    """The places that are worth showing, innermost first: the user's own lines, if it has any."""
    own = [place for place in stack if not place.is_in_library]
    return [place for place in own if place.line] or own[:1] or [*stack[:1]]


def _is_system_library(binary: Place) -> bool:
    """Where such a library has debug information, its paths would pass for the user's."""
    return binary.is_in_library and ".so" in os.path.basename(binary.file)


def _source_lines(binary: str, addresses: Iterable[int]) -> dict[int, list[Place]]:
    """Ask binutils for the lines at these addresses. Those that it cannot tell are left out."""
    try:
        output = subprocess.run(
            ["addr2line", "--addresses", "--inlines", f"--exe={binary}"],
            input="\n".join(map(hex, addresses)).encode() + b"\n",
            env=without_toolkit(os.environ),
            capture_output=True,
            timeout=_ADDR2LINE_SECONDS,
        ).stdout
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return {}
    lines: dict[int, list[Place]] = {}
    address = 0
    for row in os.fsdecode(output).split("\n"):
        if re.fullmatch("0x[0-9a-f]+", row):
            address = int(row, 16)
        elif (match := _SOURCE_LINE.fullmatch(row)) and match["file"] != "??":
            place = Place(os.path.normpath(match["file"]), int(match["line"]))
            lines.setdefault(address, []).append(place)
    return lines
