"""What isl cannot do: conditions with products and quotients of variables.

`prover` shows that one cannot hold and `projection` finds where it does, both by Fourier-Motzkin
elimination on polynomials. `slices` finds points at which it holds. All are bounded by counts of steps.
"""
