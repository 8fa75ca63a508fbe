"""The npumux daemon. Its interface is the `npumuxd` command: these modules are private."""
