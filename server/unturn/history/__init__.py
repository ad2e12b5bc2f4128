"""What was changed, and what taking it back means. No I/O."""
