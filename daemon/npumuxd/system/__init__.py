"""What all of the daemon's processes need from Linux: system calls, packets and a log."""
