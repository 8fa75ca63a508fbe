"""The `npumux` command and the pytest plugin. These modules are private."""
