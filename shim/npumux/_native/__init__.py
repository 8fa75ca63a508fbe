"""The shim's entry points, and their errors as exceptions."""
