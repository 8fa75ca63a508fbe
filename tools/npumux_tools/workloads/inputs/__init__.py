"""Reads the request logs and the profiles that a workload names."""
