"""How the vendor's names are spelled in Python, and in the names of headers."""

import re


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
