"""What the daemon and the compile process say to each other. Each job gets one outcome."""

from typing import NamedTuple

from npumux_protocol.messages import KernelSpec, Refused
from npumux_protocol.wire import Codec

from .kernel import Blueprint


class Fuse(NamedTuple):
    normal_form: bytes


class LargeCall(NamedTuple):
    """A call with so many operands that checking it would hold up the daemon's loop."""

    spec: KernelSpec
    chip_name: str


Job = Fuse | LargeCall | KernelSpec
"""A `KernelSpec` here is a call of an operator that another package has added."""
Outcome = Blueprint | Refused

JOBS: Codec[Job] = Codec([Fuse, LargeCall, KernelSpec])
OUTCOMES: Codec[Outcome] = Codec([Blueprint, Refused])
