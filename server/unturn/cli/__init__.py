"""The `unturn` command. Imports must stay cheap: they are most of its running time."""
