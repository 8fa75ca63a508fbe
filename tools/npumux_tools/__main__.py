import gc


def main() -> None:
    # Importing makes many objects and no garbage, and is most of the time that `run` takes.
    gc.disable()
    from .cli import npumux

    gc.freeze()
    gc.enable()
    npumux(prog_name="npumux")


if __name__ == "__main__":
    main()
