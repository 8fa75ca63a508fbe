"""The toolkit's `msprof`, which exports what `aclprof` has collected in the vendor's formats."""
