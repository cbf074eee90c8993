"""What an assumption means, in the terms of the model that is being built."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable
from functools import partial

from polyregion.affine.text.conjuncts import conjuncts
from polyregion.affine.tree import Value
from polyregion.affine.tree.parameters import is_truncated
from polyregion.affine.tree.types import MemRefType

from ...presburger.conditions import (
    Condition,
    all_of,
    any_of,
    as_term,
    at_least,
    equal,
    less,
    negation,
    truth,
)
from ...presburger.from_sympy import divide
from ...presburger.terms import Role, Term, Variable, maximum, minimum
from ..builder import ModelBuilder, width
from ..memory.elements import ElementFact
from .syntax import Assumption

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


def meaning(
    assumption: Assumption, builder: ModelBuilder, values: dict[str, Value]
) -> tuple[Condition, list[ElementFact]]:
    """What it says of integers and sizes, and what it says of each element of an array."""
    plain, facts = [], []
    for part in conjuncts(assumption.tree):
        clause = _Clause(assumption, builder, values)
        condition = clause.condition(part)
        if len(clause.elements) > 1:
            raise assumption.error("one comparison may speak of the elements of only one array")
        if not clause.elements:
            plain.append(condition)
        for memref, element in clause.elements.items():
            facts.append(ElementFact(memref, element, condition, f"the assumption {assumption.text} holds"))
    return all_of(plain), facts


class _Clause:
    """Translates one of the parts that `and` joins."""

    def __init__(self, assumption: Assumption, builder: ModelBuilder, values: dict[str, Value]) -> None:
        self._assumption = assumption
        self._builder = builder
        self._values = values
        #: A variable for each array whose elements it names.
        self.elements: dict[Value, Variable] = {}

    def condition(self, tree: ast.expr) -> Condition:
        try:
            return truth(self._term(tree))
        except ArithmeticError as error:
            raise self._assumption.error(f"the assumption {error}") from None

    def _value(self, node: ast.expr) -> Value:
        if not isinstance(node, ast.Name):
            raise self._assumption.error(
                f"expected the name of a value in the assumption `{self._assumption.text}`"
            )
        name = self._assumption.written_name(node)
        if name not in self._values:
            raise self._assumption.error(
                f"the assumption names '{name}', which {self._builder.function.label} lacks there"
            )
        return self._values[name]

    def _size(self, node: ast.expr, position: int | None) -> Term:
        shape = self._builder.buffer(self._value(node)).shape
        if shape is None or position is None or not -len(shape) <= position < len(shape):
            raise self._assumption.error(f"{self._value(node)} has no dimension {position}")
        return shape[position]

    def _element(self, memref: Value) -> Term:
        if memref not in self._builder.function.arguments or not isinstance(memref.type, MemRefType):
            raise self._assumption.error(
                f"an assumption about elements must name an argument's, and {memref} is none"
            )
        return self.elements.setdefault(memref, Variable(Role.LOCAL)).term

    def _term(self, node: ast.expr) -> Term:
        match node:
            case ast.Constant(value=int(number)) if abs(number) < 2**128:
                return Term(int(number))
            case ast.Name() if is_truncated(value := self._value(node)):
                raise self._assumption.error(f"{value} may be a float, so write int({value}) here")
            case ast.Call(ast.Name("int"), [ast.Name() as name], []) if width(self._value(name)):
                return self._builder.term(self._value(name))
            case ast.Name() if width(self._value(node)) or self._value(node).type is None:
                return self._builder.term(self._value(node))
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return -self._term(operand)
            case ast.BinOp(left, operation, right) if type(operation) in _ARITHMETIC:
                return _ARITHMETIC[type(operation)](self._term(left), self._term(right))
            case ast.Call(ast.Name("min" | "max" as name), [_, *_] as arguments, []):
                return (minimum if name == "min" else maximum)(map(self._term, arguments))
            case ast.Call(ast.Name("len"), [memref], []):
                return self._size(memref, 0)
            case ast.Attribute(memref, "size") if (
                len(self._builder.buffer(self._value(memref)).shape or ()) == 1
            ):
                return self._size(memref, 0)
            case ast.Call(ast.Name("dim"), [memref, k], []) | ast.Subscript(
                ast.Attribute(memref, "shape"), k
            ):
                return self._size(memref, self._term(k).value)
            case ast.Subscript(ast.Name() as memref, ast.Slice(None, None, None)):
                return self._element(self._value(memref))
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return as_term(negation(truth(self._term(operand))))
            case ast.BoolOp(joint, parts):
                return as_term(
                    (all_of if isinstance(joint, ast.And) else any_of)(truth(self._term(p)) for p in parts)
                )
            case ast.Compare(left, relations, rest) if all(type(r) in _COMPARISONS for r in relations):
                sides = list(map(self._term, [left, *rest]))
                rows = zip(relations, sides, sides[1:], strict=False)
                return as_term(all_of(_COMPARISONS[type(relation)](a, b) for relation, a, b in rows))
        raise self._assumption.error(
            f"the assumption `{self._assumption.text}` is not a comparison of integers and sizes"
        )
