"""`npumux check`: runs a program under the daemon's checker, and reports what it found."""
