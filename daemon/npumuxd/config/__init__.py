"""The daemon's configuration, from flags and from its config file."""
