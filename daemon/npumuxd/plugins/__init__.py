"""Finds the operators and scheduling policies that other installed packages add."""
