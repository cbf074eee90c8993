"""A region in words: its constraints in the source's names, and its size."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import islpy as isl
import sympy

from polyregion.affine.algebra.expressions import Expr, to_text
from polyregion.affine.algebra.maps import Constraint
from polyregion.affine.tree import plain_name

from ..presburger import sets
from ..presburger.counting import CountError
from ..presburger.from_isl import constraint_text, pieces
from ..regions.region import MemRefRegion
from .values import bytes_text, spellings


def _names(region: MemRefRegion) -> dict[Expr, str]:
    symbols = dict(zip(region.symbol_names, region.symbols, strict=True))
    return {sympy.Symbol(name): label for name, label in spellings(region.parameters, symbols).items()}


def constraint_lines(region: MemRefRegion) -> list[str]:
    """`A[d0, d1] with`, a line for each piece of the set, and the values for which it is not empty."""
    names = _names(region)
    taken = {*names.values(), *map(str, names)}
    dims = [sympy.Symbol(plain_name(f"d{k}", taken)) for k in range(region.rank)]
    element = f"{region.memref}[{', '.join(map(str, dims))}]"
    try:
        with sets.budget():
            if region.is_empty:
                return [f"no element of {region.memref}"]
            context = region.set.params().coalesce()
            cells = _alternatives(region.set.gist_params(context).coalesce(), dims, names)
            conditions = _alternatives(context, (), names)
    except sets.TooHard:
        return [str(region.set)]
    lines = [f"{'or' if k else element + ' with':>{len(element) + 5}} {text}" for k, text in enumerate(cells)]
    lines = lines or [element]
    lines += [f"{'or' if k else 'if':>{len(element) + 5}} {text}" for k, text in enumerate(conditions)]
    if region._model.function.source.language == "python":
        return [line.replace(" floordiv ", " // ").replace(" mod ", " % ") for line in lines]
    return lines


def _alternatives(points: isl.Set, dims: Sequence[Expr], names: Mapping[Expr, str]) -> list[str]:
    """A conjunction for each piece of a set, or none if it is everything."""
    found = [
        _conjunction(piece, [*reversed(dims), *reversed(list(names))], names)
        for piece in pieces(points, dims)
    ]
    return found if all(found) else []


def _conjunction(
    constraints: Sequence[Constraint], subjects: Sequence[Expr], names: Mapping[Expr, str]
) -> str:
    """Each constraint as a bound on the first of `subjects` that it can be solved for."""
    rest, groups = list(constraints), []
    for subject in subjects:
        own = [c for c in rest if abs(c.expr.coeff(subject)) == 1 and not _solved(c, subject).has(subject)]
        rest = [constraint for constraint in rest if constraint not in own]
        name = names.get(subject, str(subject))
        texts = [f"{name} == {to_text(_solved(c, subject), names)}" for c in own if c.is_equality]
        lower, upper = (
            [
                to_text(_solved(c, subject), names)
                for c in own
                if not c.is_equality and c.expr.coeff(subject) == sign
            ]
            for sign in (1, -1)
        )
        if lower or upper:
            left = f"{_extreme('max', lower)} <= " if lower else ""
            texts.append(
                f"{left}{name} <= {_extreme('min', upper)}"
                if upper
                else f"{name} >= {_extreme('max', lower)}"
            )
        groups.append(texts)
    bounds = [text for texts in reversed(groups) for text in texts]
    return " and ".join(bounds + [constraint_text(constraint, names) for constraint in rest])


def _solved(constraint: Constraint, subject: Expr) -> Expr:
    return sympy.expand(subject - constraint.expr * constraint.expr.coeff(subject))


def _extreme(function: str, texts: Sequence[str]) -> str:
    return texts[0] if len(texts) == 1 else f"{function}({', '.join(texts)})"


def size_text(region: MemRefRegion) -> str:
    """The number of elements of `set` where it has any: one formula, or those of its cases."""
    try:
        count = region.count()
    except CountError:
        return "no finite size" if not region.set.is_bounded() else "no formula for its size"
    terms = sympy.Add.make_args(count)
    cases = [term.args[0] if isinstance(term, sympy.Piecewise) else (term, sympy.true) for term in terms]
    if len(cases) > 1:
        return _size_bound(region)
    count, width = cases[0][0], region.memref.memref_type.element_byte_size
    if count.is_Integer:
        return f"{int(count):,} element{'s' * (count != 1)}" + (
            f", {bytes_text(int(count) * width)}" if width else ""
        )
    renamed = count.xreplace({symbol: sympy.Symbol(label) for symbol, label in _names(region).items()})
    return f"{renamed} elements"


def _size_bound(region: MemRefRegion) -> str:
    try:
        with sets.budget():
            shape = region.bounding_shape()
    except sets.TooHard:
        shape = (None,)
    if None in shape:
        return "a size with several cases, which count() gives"
    return f"up to {' x '.join(map(str, shape))} elements"
