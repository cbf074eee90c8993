"""NumPy's arrays: their shapes, their subscripts, and the functions that make and read them."""
