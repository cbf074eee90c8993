"""A `stencil` kernel as the loop nest that Numba makes of it.

With a neighbourhood of `low..high` on an axis, `a[k]` becomes `a[index0 + k]` in
`for index0 in range(-min(low, 0), a.shape[0] - max(high, 0))`.
"""

from __future__ import annotations

import ast
import copy
from typing import TypeAlias

from ..source.binders import FunctionSyntax, binders, mentioned_names, parameters_of
from ..source.scopes import Definition, Scope
from ..source.syntax import walk
from .compilations import decorators
from .decorators import Role
from .types import unquoted

#: For each axis, the least and the greatest offset.
Neighbourhood: TypeAlias = list[tuple[ast.expr, ast.expr]]


def as_loop_nest(definition: Definition) -> FunctionSyntax | None:
    """None where the source does not show the neighbourhood, or the nest cannot say what the kernel does."""
    node = copy.deepcopy(definition.node)
    way = next(way for way in decorators(definition) if way and way.role is Role.STENCIL)
    options = {word.arg: unquoted(word.value, scope) for word, scope in way.keywords}
    absolute = _names(options["standard_indexing"][0]) if "standard_indexing" in options else []
    if None in options or absolute is None or _returns_from_a_loop(node):
        return None
    names = [argument.arg for argument in parameters_of(node.args) if argument.arg not in absolute]
    uses = [use for use in walk(node) if isinstance(use, ast.Subscript) and _array(use) in names]
    arrays = [name for name in names if name in map(_array, uses)]
    if "neighborhood" in options:
        reach = _written(*options["neighborhood"], definition)
    else:
        reach = _inferred(uses, definition.scope)
    if not reach or not names or binders(node.body, definition.scope.text).keys() & set(arrays):
        return None
    if any(len(_offsets(use)) != len(reach) for use in uses):
        return None
    indices = _fresh_names(node, len(reach))
    for use in uses:
        shifted = [_shifted(offset, index) for offset, index in zip(_offsets(use), indices, strict=True)]
        use.slice = ast.copy_location(ast.Tuple(shifted, ast.Load()), use.slice)
    node.body = _nest(_Returns().visit(node).body, names[0], arrays, dict(zip(indices, reach, strict=True)))
    return ast.fix_missing_locations(node)


def _array(use: ast.Subscript) -> str | None:
    return use.value.id if isinstance(use.value, ast.Name) else None


def _offsets(use: ast.Subscript) -> list[ast.expr]:
    return use.slice.elts if isinstance(use.slice, ast.Tuple) else [use.slice]


def _names(node: ast.expr) -> list[object] | None:
    parts = node.elts if isinstance(node, ast.Tuple | ast.List) else [node]
    names: list[object] = [part.value for part in parts if isinstance(part, ast.Constant)]
    return names if len(names) == len(parts) else None


def _returns_from_a_loop(node: FunctionSyntax) -> bool:
    inner = (ast.For, ast.While, ast.FunctionDef)
    holders = [part for statement in node.body for part in walk(statement) if isinstance(part, inner)]
    return any(isinstance(part, ast.Return) for holder in holders for part in walk(holder))


def _written(node: ast.expr, scope: Scope, definition: Definition) -> Neighbourhood | None:
    """The bounds are evaluated in the kernel, so their names must mean the same there."""
    inner = definition.inner
    if not isinstance(node, ast.Tuple | ast.List) or scope.text is not inner.text:
        return None
    if any(
        inner.resolve(name) != scope.resolve(name) or name in inner.binders for name in mentioned_names(node)
    ):
        return None
    pairs = [
        pair.elts for pair in node.elts if isinstance(pair, ast.Tuple | ast.List) and len(pair.elts) == 2
    ]
    return [(low, high) for low, high in pairs] if len(pairs) == len(node.elts) else None


def _inferred(uses: list[ast.Subscript], scope: Scope) -> Neighbourhood | None:
    """Without the option, Numba takes only constant offsets."""
    reach: Neighbourhood = []
    for axis in zip(*map(_offsets, uses), strict=False):
        try:
            offsets = [int(ast.literal_eval(unquoted(offset, scope)[0])) for offset in axis]
        except (ValueError, TypeError, OverflowError):
            return None
        reach.append((ast.Constant(min(offsets)), ast.Constant(max(offsets))))
    return reach


def _fresh_names(node: FunctionSyntax, rank: int) -> list[str]:
    stem, taken = "index", [*mentioned_names(node), *(argument.arg for argument in parameters_of(node.args))]
    while any(name.startswith(stem) for name in taken):
        stem = f"_{stem}"
    return [f"{stem}{axis}" for axis in range(rank)]


def _shifted(offset: ast.expr, index: str) -> ast.expr:
    if isinstance(offset, ast.Slice):
        lower, upper = (end and _shifted(end, index) for end in (offset.lower, offset.upper))
        return ast.copy_location(ast.Slice(lower, upper, offset.step), offset)
    return ast.copy_location(ast.BinOp(ast.Name(index, ast.Load()), ast.Add(), offset), offset)


class _Returns(ast.NodeTransformer):
    """A `return` ends the work on one element."""

    def visit_Return(self, node: ast.Return) -> list[ast.stmt]:
        parts = [ast.Expr(node.value or ast.Constant(None)), ast.Continue()]
        return [ast.copy_location(part, node) for part in parts]


def _nest(
    body: list[ast.stmt], first: str, arrays: list[str], reach: dict[str, tuple[ast.expr, ast.expr]]
) -> list[ast.stmt]:
    """Numba raises an error unless each further array is as large as the first."""
    start, end, checks = body[0], body[-1], []
    for axis, (index, (low, high)) in reversed(list(enumerate(reach.items()))):
        size = f"{first}.shape[{axis}]"
        ends = f"-min({ast.unparse(low)}, 0), {size} - max({ast.unparse(high)}, 0)"
        loop = _statement(f"for {index} in range({ends}): pass", start)
        assert isinstance(loop, ast.For)
        loop.body, loop.end_lineno, loop.end_col_offset = body, end.end_lineno, end.end_col_offset
        body = [loop]
        checks += [f"assert {other}.shape[{axis}] >= {size}" for other in arrays if other != first]
    return [*(_statement(check, start) for check in checks), *body]


def _statement(text: str, place: ast.stmt) -> ast.stmt:
    statement = ast.parse(text).body[0]
    for part in walk(statement):
        ast.copy_location(part, place)
    return statement
