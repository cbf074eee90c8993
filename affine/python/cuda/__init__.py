"""numba.cuda: kernels, what their threads ask for, and the host code that launches them."""
