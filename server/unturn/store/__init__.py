"""What unturn keeps about one workspace: blobs and the journal. Never writes to a project."""
