"""Users' text, made safe to show."""


def printable(text: str) -> str:
    """Escape control characters, so that a tenant's name cannot send commands to a terminal."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
