"""Values that a loop multiplies round after round, as in `k = 3 * k`. They wrap with no extreme input.

Arithmetic in a map is otherwise taken to fit, by which `k * k` would never be negative.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial

from polyregion.affine.algebra.expressions import Expr
from polyregion.affine.tree import Apply, Node, Value
from polyregion.affine.tree.flow import backward_slice

Phis = Mapping[Value, Sequence[Value]]


def is_compounded(value: Value, phis: Phis) -> bool:
    """Whether it comes from a multiplication that is fed with its own result."""
    inputs = partial(_inputs, phis=phis)
    products = (source for source in backward_slice([value], inputs) if _multiplies(source.owner))
    return any(product in backward_slice(inputs(product), inputs) for product in products)


def _inputs(value: Value, phis: Phis) -> Sequence[Value]:
    return value.owner.operands if isinstance(value.owner, Apply) else phis.get(value, ())


def _multiplies(op: Node | None) -> bool:
    return isinstance(op, Apply) and any(map(_is_multiple, op.map.results))


def _is_multiple(expr: Expr) -> bool:
    """A quotient or a remainder is none, whatever it divides."""
    if expr.is_Add:
        return any(map(_is_multiple, expr.args))
    return bool((expr.is_Mul or expr.is_Pow) and not (-expr).is_Symbol)
