"""The process that owns every workspace of one user and `UNTURN_HOME`."""
