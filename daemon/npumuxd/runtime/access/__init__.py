"""Who may use the daemon, how much each user may have, and what tenants offer to each other."""
