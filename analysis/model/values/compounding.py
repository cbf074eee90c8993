"""Values that a loop multiplies round after round, as in `k = 3 * k`. They wrap with no extreme input.

Arithmetic in a map is otherwise taken to fit, by which `k * k` would never be negative.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from polyregion.affine.algebra.expressions import Expr
from polyregion.affine.tree import Apply, Node, Value

Phis = Mapping[Value, Sequence[Value]]


def is_compounded(value: Value, phis: Phis) -> bool:
    """Whether it comes from a multiplication that is fed with its own result."""
    products = (source for source in _sources([value], phis) if _multiplies(source.owner))
    return any(product in _sources(_inputs(product, phis), phis) for product in products)


def _sources(values: Iterable[Value], phis: Phis) -> set[Value]:
    """These, and all that they are computed from by maps."""
    reached = set(values)
    pending = list(reached)
    while pending:
        new = set(_inputs(pending.pop(), phis)) - reached
        reached |= new
        pending += new
    return reached


def _inputs(value: Value, phis: Phis) -> Sequence[Value]:
    return value.owner.operands if isinstance(value.owner, Apply) else phis.get(value, ())


def _multiplies(op: Node | None) -> bool:
    return isinstance(op, Apply) and any(map(_is_multiple, op.map.results))


def _is_multiple(expr: Expr) -> bool:
    """A quotient or a remainder is none, whatever it divides."""
    if expr.is_Add:
        return any(map(_is_multiple, expr.args))
    return bool((expr.is_Mul or expr.is_Pow) and not (-expr).is_Symbol)
