"""Affine expressions, maps, integer sets and layouts, on sympy."""
