"""A rule for each kind of expression."""
