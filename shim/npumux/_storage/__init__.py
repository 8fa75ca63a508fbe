"""Streams, events, and the device memory that they use."""
