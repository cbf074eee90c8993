"""The table of NumPy's functions and methods: the shape of each result, and the range of its values.

A size that depends on the data is an unknown integer within its range. Arguments that an entry does not
name, such as `keepdims` or `out`, make the call an unknown one. Importing a part of the table enters it.
"""

from . import elementwise, joining, matrices, random, reductions, searches, sequences

PARTS = (elementwise, joining, matrices, random, reductions, searches, sequences)
