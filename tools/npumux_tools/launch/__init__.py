"""Starts programs under the shim, and the daemons that they need."""
