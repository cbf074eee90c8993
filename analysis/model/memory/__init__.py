"""Allocations, the buffers that address them, and the elements that an op touches."""
