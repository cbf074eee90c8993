"""A rule for each kind of statement."""
