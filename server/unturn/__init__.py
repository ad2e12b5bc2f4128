"""Undo and redo for what coding agents do to a project."""

__version__ = "0.3.0"
