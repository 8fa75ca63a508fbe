"""Device and pinned memory: allocating it, freeing it safely, and sharing it."""
