"""The fast path for a subscript that is a loop's variable plus a constant, against a size.

Difference bounds give its verdict, its condition and its witness. All else that may be asked of it, and
every other op, goes to isl.
"""
