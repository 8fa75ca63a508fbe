"""Runs a mix of tenants that a file describes, as real processes or in virtual time."""
