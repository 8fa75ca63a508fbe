"""The C interface as tables, from which headers, entry points and bindings are generated."""
