"""Linear invariants of the integers that loops move, such as the two cursors of a merge.

Many inequalities are guessed, and those that some edge of control may break are dropped until the rest keep
each other true. This is the Houdini algorithm. What is left is proved by induction.
"""
