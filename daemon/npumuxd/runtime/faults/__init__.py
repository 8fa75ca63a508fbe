"""Faults on demand: what `npumux inject` does to devices and tenants."""
