from .cli import npumux

npumux(prog_name="npumux")
