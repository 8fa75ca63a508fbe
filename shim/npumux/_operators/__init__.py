"""Compiling and running single operators and models."""
