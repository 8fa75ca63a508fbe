"""Decides which stream holds each device. Pure: it reads no clock and does no I/O."""
