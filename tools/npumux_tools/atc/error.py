"""The error that ends `atc`, worded as the vendor's scripts expect."""

from typing import Any

import click

from ..text import printable


class AtcError(click.ClickException):
    def show(self, file: Any = None) -> None:
        click.echo(f"ATC run failed: {printable(self.message)}", err=True)
