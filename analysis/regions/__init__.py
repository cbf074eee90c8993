"""Regions: which elements an access, a loop or a function touches, and how many."""
