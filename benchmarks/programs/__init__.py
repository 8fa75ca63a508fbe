"""What is measured. Each runs in a process of its own."""
