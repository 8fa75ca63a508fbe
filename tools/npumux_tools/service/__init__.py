"""`npumux service`: installs and removes npumuxd as a systemd service."""
