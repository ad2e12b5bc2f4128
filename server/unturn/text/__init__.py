"""Lines of bytes: compare, merge, print. Knows nothing of turns or files on disk."""
