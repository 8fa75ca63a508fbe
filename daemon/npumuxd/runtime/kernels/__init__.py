"""Compiled kernels: the cache that tenants share, and the table that each of them holds."""
