"""What Numba's decorators and signatures say about a function."""
