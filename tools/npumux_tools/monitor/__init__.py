"""The commands that show what a daemon and its tenants are doing."""
