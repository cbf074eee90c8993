"""Whether a function touches the same memory after a pass as before it.

`traces` lists what one version does, and `usage` folds that into the elements that it writes and those
whose first values it reads. `functions` compares two versions, and `versions` pairs them by name.
"""
