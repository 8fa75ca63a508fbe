"""Contexts and streams, and what orders their work: events, callbacks, captures and waits."""
