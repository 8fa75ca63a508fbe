"""What only an engine can notice about a command, since it alone sees values and models."""

from typing import NamedTuple


class Remark(NamedTuple):
    kind: str
    """A `FindingKind`, or empty for a line that only goes to the program's standard error."""
    subject: str
    """What tells it apart from other findings about the same call, such as a model's node."""
    message: str
    advice: str = ""
