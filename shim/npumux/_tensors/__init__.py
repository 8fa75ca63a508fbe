"""Tensors: their shapes and dtypes, and copies to and from the host."""
