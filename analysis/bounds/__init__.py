"""The bound checker: can an access, a view or a call leave its buffer?

`obligations` says what must hold, `solver` decides it, and `counterexamples` explains a failure on demand.
"""
