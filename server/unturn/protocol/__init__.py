"""What clients and the daemon say to each other. Imports must stay cheap."""
