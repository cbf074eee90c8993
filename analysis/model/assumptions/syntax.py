"""What users state: `polyregion: assume ...` comments, and the same text from a flag or from Python.

An assumption compares integer expressions, which may multiply and divide variables, and
joins comparisons by `and`, `or` and `not`.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable

from polyregion.affine import ParseError
from polyregion.affine.text.notation import notation_of
from polyregion.affine.text.source import Source
from polyregion.affine.tree import Function

from ...keywords import strings

_TOKEN = re.compile(
    r"%(\d+(?:#\d+)?|[A-Za-z_$.][\w$.]*(?:-\d+\b)?(?:#\d+)?)|\b(floordiv|ceildiv|mod)\b|&&|\|\|"
)
_SPELLINGS = {"floordiv": "//", "ceildiv": "@", "mod": "%", "&&": " and ", "||": " or "}
_SCOPED = re.compile(r"\s*@?([\w$.\-]+)\s*:(.*)", re.S)
_MAX_LENGTH = 2000
_PATH = re.compile(r"\w+(\.\w+|(?<!\.shape)\[\d+\])+")


class AssumptionError(ParseError):
    """An assumption that cannot be read, names something that is not there, or cannot hold."""


class _Fields(ast.NodeTransformer):
    """`tree.parent` and `bounds[0]` name arguments that stand for parts of another. So does `blockDim.x`."""

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        is_own = node.attr in ("shape", "size") and ast.unparse(node.value) != "self"
        return self.generic_visit(node) if is_own else self._as_name(node)

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        return self._as_name(node)

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        """`out is None` names one too."""
        match node:
            case ast.Compare(left, [ast.Is() | ast.IsNot() as test], [ast.Constant(None)]):
                flag = ast.Name(f"{ast.unparse(left)} is None")
                return flag if isinstance(test, ast.Is) else ast.UnaryOp(ast.Not(), flag)
        return self.generic_visit(node)

    def _as_name(self, node: ast.expr) -> ast.AST:
        name = ast.unparse(node)
        return ast.Name(name.removeprefix("cuda.")) if _PATH.fullmatch(name) else self.generic_visit(node)


class Assumption:
    """The syntax of one assumption, which lies at `offset` in `source`."""

    def __init__(self, text: str, source: Source | None = None, offset: int = 0) -> None:
        self.text, self.source, self.offset = text.strip(), source or Source(text, "<assumption>"), offset
        scoped = None if source else _SCOPED.fullmatch(text)
        #: The one function that it is about, if it starts with `@name:`.
        self.function = scoped[1] if scoped else None
        self._names: dict[str, str] = {}
        try:
            if len(text) > _MAX_LENGTH:
                raise SyntaxError
            words = _TOKEN.sub(self._respell, scoped[2] if scoped else text).split()
            self.tree = ast.parse(" ".join(words), mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            notation = notation_of(self.source)
            example = f"{notation.value('n')} <= {notation.size(notation.value('A'), 0, 1)}"
            raise self.error(f"cannot read this assumption; write one such as `{example}`") from None
        self.tree = _Fields().visit(self.tree)
        called = {id(node.func) for node in ast.walk(self.tree) if isinstance(node, ast.Call)}
        bare = (node for node in ast.walk(self.tree) if isinstance(node, ast.Name) and id(node) not in called)
        #: The names of the values that it is about.
        self.names = list(dict.fromkeys(map(self.written_name, bare)))

    def _respell(self, token: re.Match[str]) -> str:
        if token[1] is None:
            return _SPELLINGS[token[0]]
        if not notation_of(self.source).marks_values:
            return token[0]
        self._names[name := f"_value{len(self._names)}_"] = token[1]
        return name

    def written_name(self, node: ast.Name) -> str:
        """The value that a name in `tree` stands for, since `%0` is no name to Python."""
        return self._names.get(node.id, node.id)

    def error(self, message: str) -> AssumptionError:
        error = self.source.error(self.offset, message)
        return AssumptionError(error.message, error.location, error.excerpt)

    def fits(self, function: Function) -> bool:
        """Whether an assumption that is not a comment is about this function's arguments."""
        if self.function is not None:
            return self.function == function.name
        return set(self.names) <= {argument.name for argument in function.inputs}


def as_assumptions(texts: str | Iterable[str], functions: Iterable[Function]) -> list[Assumption]:
    """Assumptions given from Python. Each must be about at least one of `functions`."""
    assumptions = [Assumption(text) for text in strings("assume", texts)]
    for assumption in assumptions:
        if not any(map(assumption.fits, functions)):
            raise assumption.error("no function has all the arguments that this assumption names")
    return assumptions
