"""Users' text, made safe to show."""


def printable(text: str) -> str:
    """A tenant chooses its name, and must not be able to steer the terminal with it."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
