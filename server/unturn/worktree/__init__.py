"""The files of a project: scan, watch, ignore, write. Knows nothing of turns or sessions."""
