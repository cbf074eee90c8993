"""The conversions that the tree's classes offer as methods, but that are built on the tree.

The package `polyregion.affine` supplies them, so that the tree imports nothing above itself.
"""

from collections.abc import Callable
from typing import Any

to_mlir: Callable[[Any], str]
to_html: Callable[[Any], str]
parse_memref_type: Callable[[str], Any]
