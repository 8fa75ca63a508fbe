"""Checks `--soc_version`. A name that the vendor's `atc` would refuse is by default a warning."""

import ctypes
import os
from difflib import get_close_matches

import click

from npumux_protocol.chip import CHIPS, VENDOR_CHIP_NAMES
from npumux_protocol.findings import FindingKind
from npumux_protocol.settings import STRICT

from ..text import printable
from ..toolkit import toolkit_folder
from .error import AtcError


def check_chip_name(name: str) -> None:
    if name in VENDOR_CHIP_NAMES:
        return
    message = f"--soc_version={printable(name):.80} names no chip, so the vendor's atc refuses it"
    example = get_close_matches(name, sorted(CHIPS), n=1, cutoff=0)[0]
    advice = f"Give the name that aclrtGetSocName returns on the target, such as {example}"
    shim = ctypes.CDLL(str(toolkit_folder() / "lib64" / "libnpumux.so"))
    if shim.npumux_is_checked():
        texts = FindingKind.UNSUPPORTED, "atc", message, advice
        shim.npumux_complain(*(each.encode(errors="replace") for each in texts))
    if os.environ.get(STRICT) == "1":
        raise AtcError(f"{message}. {advice}")
    click.echo(f"ATC warning: {message}. {advice}", err=True)
