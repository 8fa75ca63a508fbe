"""What the administrator chooses, by flags or in a file."""
