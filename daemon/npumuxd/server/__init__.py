"""All of the daemon's I/O: it feeds the core its inputs, and carries out its effects."""
