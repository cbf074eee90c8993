"""What users state: `polyregion: assume ...` comments, and the same text from a flag or from Python.

An assumption compares integer expressions, which may multiply and divide variables, and
joins comparisons by `and`, `or` and `not`.
"""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable, Iterable
from functools import partial

from polyregion.affine import ParseError
from polyregion.affine.text.notation import notation_of
from polyregion.affine.text.source import Source
from polyregion.affine.tree import Function, Value
from polyregion.affine.tree.grids import AXES
from polyregion.affine.tree.types import MemRefType

from ..keywords import strings
from ..presburger.conditions import Condition, all_of, any_of, as_term, at_least, equal, less, negation, truth
from ..presburger.from_sympy import divide
from ..presburger.terms import Role, Term, Variable, maximum, minimum
from .builder import ModelBuilder, width
from .elements import ElementFact

_TOKEN = re.compile(
    r"%(\d+(?:#\d+)?|[A-Za-z_$.][\w$.]*(?:-\d+\b)?(?:#\d+)?)|\b(floordiv|ceildiv|mod)\b|&&|\|\|"
)
_SPELLINGS = {"floordiv": "//", "ceildiv": "@", "mod": "%", "&&": " and ", "||": " or "}
_SCOPED = re.compile(r"\s*@?([\w$.\-]+)\s*:(.*)", re.S)
_MAX_LENGTH = 2000
_CUDA_TRIPLES = ("gridDim", "blockDim", "blockIdx", "threadIdx")
_ARITHMETIC: dict[type[ast.AST], Callable[[Term, Term], Term]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: partial(divide, "floordiv"),
    ast.MatMult: partial(divide, "ceildiv"),
    ast.Mod: partial(divide, "mod"),
}
_COMPARISONS: dict[type[ast.AST], Callable[[Term, Term], Condition]] = {
    ast.Lt: less,
    ast.GtE: at_least,
    ast.Gt: lambda a, b: less(b, a),
    ast.LtE: lambda a, b: at_least(b, a),
    ast.Eq: equal,
    ast.NotEq: lambda a, b: negation(equal(a, b)),
}


class AssumptionError(ParseError):
    """An assumption that cannot be read, names something that is not there, or cannot hold."""


class _Fields(ast.NodeTransformer):
    """`self.data` names an argument of a method of a `jitclass`, and `blockDim.x` one of a GPU kernel."""

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        owner = ast.unparse(node.value).removeprefix("cuda.")
        if owner == "self" or (owner in _CUDA_TRIPLES and node.attr in AXES):
            return ast.Name(f"{owner}.{node.attr}")
        return self.generic_visit(node)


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
            self._tree = ast.parse(
                _TOKEN.sub(self._respell, scoped[2] if scoped else text).strip(), mode="eval"
            ).body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise self.error("cannot read this assumption; write one such as `%n <= dim(%A, 0)`") from None
        self._tree = _Fields().visit(self._tree)
        called = {id(node.func) for node in ast.walk(self._tree) if isinstance(node, ast.Call)}
        bare = (
            node.id for node in ast.walk(self._tree) if isinstance(node, ast.Name) and id(node) not in called
        )
        #: The names of the values that it is about.
        self.names = list(dict.fromkeys(self._names.get(name, name) for name in bare))

    def _respell(self, token: re.Match[str]) -> str:
        if token[1] is None:
            return _SPELLINGS[token[0]]
        if not notation_of(self.source).marks_values:
            return token[0]
        self._names[name := f"_value{len(self._names)}_"] = token[1]
        return name

    def error(self, message: str) -> AssumptionError:
        error = self.source.error(self.offset, message)
        return AssumptionError(error.message, error.location, error.excerpt)

    def fits(self, function: Function) -> bool:
        """Whether an assumption that is not a comment is about this function's arguments."""
        if self.function is not None:
            return self.function == function.name
        return set(self.names) <= {argument.name for argument in function.inputs}

    def meaning(self, builder: ModelBuilder, values: dict[str, Value]) -> tuple[Condition, list[ElementFact]]:
        """What it says of integers and sizes, and what it says of each element of an array."""
        plain, facts = [], []
        for part in _conjuncts(self._tree):
            elements: dict[Value, Variable] = {}
            condition = self._condition(part, builder, values, elements)
            if len(elements) > 1:
                raise self.error("one comparison may speak of the elements of only one array")
            if not elements:
                plain.append(condition)
            for memref, element in elements.items():
                facts.append(ElementFact(memref, element, condition, f"the assumption {self.text} holds"))
        return all_of(plain), facts

    def _condition(
        self, tree: ast.expr, builder: ModelBuilder, values: dict[str, Value], elements: dict[Value, Variable]
    ) -> Condition:
        """`elements` gets a variable for each array whose elements it names."""

        def value(node: ast.expr) -> Value:
            if not isinstance(node, ast.Name):
                raise self.error(f"expected the name of a value in the assumption `{self.text}`")
            name = self._names.get(node.id, node.id)
            if name not in values:
                raise self.error(f"the assumption names '{name}', which {builder.function.label} lacks there")
            return values[name]

        def size(node: ast.expr, position: int | None) -> Term:
            shape = builder.buffer(value(node)).shape
            if shape is None or position is None or not -len(shape) <= position < len(shape):
                raise self.error(f"{value(node)} has no dimension {position}")
            return shape[position]

        def element(memref: Value) -> Term:
            if memref not in builder.function.arguments or not isinstance(memref.type, MemRefType):
                raise self.error(
                    f"an assumption about elements must name an argument's, and {memref} is none"
                )
            return elements.setdefault(memref, Variable(Role.LOCAL)).term

        def term(node: ast.expr) -> Term:
            match node:
                case ast.Constant(value=int(number)) if abs(number) < 2**128:
                    return Term(int(number))
                case ast.Name() if width(value(node)) or value(node).type is None:
                    return builder.term(value(node))
                case ast.UnaryOp(op=ast.USub(), operand=operand):
                    return -term(operand)
                case ast.BinOp(left, operation, right) if type(operation) in _ARITHMETIC:
                    return _ARITHMETIC[type(operation)](term(left), term(right))
                case ast.Call(ast.Name("min" | "max" as name), [_, *_] as arguments, []):
                    return (minimum if name == "min" else maximum)(map(term, arguments))
                case ast.Call(ast.Name("len"), [memref], []):
                    return size(memref, 0)
                case ast.Attribute(memref, "size") if len(builder.buffer(value(memref)).shape or ()) == 1:
                    return size(memref, 0)
                case ast.Call(ast.Name("dim"), [memref, k], []) | ast.Subscript(
                    ast.Attribute(memref, "shape"), k
                ):
                    return size(memref, term(k).value)
                case ast.Subscript(ast.Name() as memref, ast.Slice(None, None, None)):
                    return element(value(memref))
                case ast.UnaryOp(op=ast.Not(), operand=operand):
                    return as_term(negation(truth(term(operand))))
                case ast.BoolOp(joint, parts):
                    return as_term(
                        (all_of if isinstance(joint, ast.And) else any_of)(truth(term(p)) for p in parts)
                    )
                case ast.Compare(left, relations, rest) if all(type(r) in _COMPARISONS for r in relations):
                    sides = list(map(term, [left, *rest]))
                    rows = zip(relations, sides, sides[1:], strict=False)
                    return as_term(all_of(_COMPARISONS[type(relation)](a, b) for relation, a, b in rows))
            raise self.error(f"the assumption `{self.text}` is not a comparison of integers and sizes")

        try:
            return truth(term(tree))
        except ArithmeticError as error:
            raise self.error(f"the assumption {error}") from None


def _conjuncts(tree: ast.expr) -> list[ast.expr]:
    if isinstance(tree, ast.BoolOp) and isinstance(tree.op, ast.And):
        return [part for value in tree.values for part in _conjuncts(value)]
    return [tree]


def as_assumptions(texts: str | Iterable[str], functions: Iterable[Function]) -> list[Assumption]:
    """Assumptions given from Python. Each must be about at least one of `functions`."""
    assumptions = [Assumption(text) for text in strings("assume", texts)]
    for assumption in assumptions:
        if not any(map(assumption.fits, functions)):
            raise assumption.error("no function has all the arguments that this assumption names")
    return assumptions
