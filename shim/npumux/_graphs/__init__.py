"""Graphs and super kernels, which fuse operators into one kernel."""
