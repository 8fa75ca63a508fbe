"""Tenants and all that they own, under ACL's rules. Pure: it reads no clock and does no I/O."""
