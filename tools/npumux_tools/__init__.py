"""The `npumux` command. These modules are private."""
