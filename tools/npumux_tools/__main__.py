"""The entry point of the `npumux` command."""

import gc

from npumuxd.system.output import fill_closed_descriptors


def main() -> None:
    fill_closed_descriptors()
    # Imports take most of `run`'s time. They make no garbage, so collecting would be wasted.
    gc.disable()
    from .cli import npumux

    gc.freeze()
    gc.enable()
    npumux(prog_name="npumux")


if __name__ == "__main__":
    main()
