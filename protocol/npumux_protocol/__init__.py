"""The contract between shim, daemon and tools, as data.

Nothing here imports another npumux package. The build reads these tables, so every module
except `wire` needs only the standard library.
"""
