"""`unturn setup`: install into agents and editors, and keep all that is theirs."""
