"""The operating system as the daemon's processes use it: system calls, packets and output."""
