"""The commands, each joining history, worktree and store for one workspace."""
