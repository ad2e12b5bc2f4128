"""Results as words for people, shared by the command line and the language server."""
