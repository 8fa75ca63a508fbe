"""Runs a workload through the daemon's own scheduler, in virtual time."""
