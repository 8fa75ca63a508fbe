"""What a program asks about a model's file before loading it."""

from npumux_protocol.model_files import check_start
from npumux_protocol.models import WORK_BYTES

from .caller import Caller
from .dispatch import serves


@serves("check_model_header")
def query_sizes(_: Caller, start: bytes, size: int) -> tuple[int, int]:
    """The bytes of work memory and of weight memory. The latter holds the whole file."""
    check_start(start, size)
    return WORK_BYTES, size
