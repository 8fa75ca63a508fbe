"""Checks operators, graphs and super kernels, and turns them into kernels. It computes nothing."""
