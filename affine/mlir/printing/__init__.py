"""The printers of known ops, a file for each family. Importing them registers them."""

from . import control, memory, scalars

__all__ = ["control", "memory", "scalars"]
