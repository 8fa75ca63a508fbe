"""Finds the bugs in a program that a chip would show only now and then. It is pure."""
