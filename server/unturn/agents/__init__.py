"""What differs between coding agents: their events, their answers and their settings."""
