"""Affine maps and integer sets: tuples of expressions over `d0, d1, ...` and `s0, s1, ...`."""

from __future__ import annotations

import inspect
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import sympy

from ..text.limits import deep_recursion
from ..text.scanner import Scanner
from ..text.source import Source
from .expressions import Expr, as_expression, dim, evaluate, is_pure_affine, symbol, to_text
from .grammar import ExpressionReader, read_variables
from .index import IndexExpr
from .simplify import simplify


@dataclass(frozen=True)
class _OverVariables:
    """What maps and sets share. Equality and hashing compare structure, not meaning."""

    num_dims: int
    num_symbols: int

    def _expressions(self) -> Sequence[Expr]:
        raise NotImplementedError

    def _rewritten(self, rewrite: Callable[[Expr], Expr], num_dims: int, num_symbols: int) -> Self:
        raise NotImplementedError

    @classmethod
    def _read_body(cls, scanner: Scanner, num_dims: int, num_symbols: int, reader: ExpressionReader) -> Self:
        raise NotImplementedError

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read MLIR's syntax, with or without `affine_map<...>` or `affine_set<...>` around it."""
        scanner = Scanner(Source(text))
        with deep_recursion():
            result = cls._read(scanner)
        scanner.finish()
        return result

    @classmethod
    def _read(cls, scanner: Scanner) -> Self:
        wrapped = scanner.keyword("affine_map", "affine_set")
        if wrapped:
            scanner.expect("<")
        result = cls._read_body(scanner, *read_variables(scanner))
        if wrapped:
            scanner.expect(">")
        return result

    @cached_property
    def variables(self) -> tuple[Expr, ...]:
        """The dimensions and then the symbols, as sympy symbols."""
        return (*map(dim, range(self.num_dims)), *map(symbol, range(self.num_symbols)))

    @property
    def is_pure_affine(self) -> bool:
        """False where a term is semi-affine: a product of variables, or a division by a symbol."""
        return all(map(is_pure_affine, self._expressions()))

    @property
    def used_dims(self) -> tuple[int, ...]:
        """The positions of the dimensions that occur in an expression."""
        return tuple(k for k in range(self.num_dims) if dim(k) in self._free_symbols())

    @property
    def used_symbols(self) -> tuple[int, ...]:
        """The positions of the symbols that occur in an expression."""
        return tuple(k for k in range(self.num_symbols) if symbol(k) in self._free_symbols())

    def simplify(self) -> Self:
        """An exactly equal one with shorter expressions. It is not a normal form."""
        return self._rewritten(simplify, self.num_dims, self.num_symbols)

    def substitute(
        self,
        replacements: Mapping[Expr, object],
        *,
        num_dims: int | None = None,
        num_symbols: int | None = None,
    ) -> Self:
        """Replace variables, all at once and exactly. Keys are sympy symbols or names such as `"s0"`."""
        table = {sympy.Symbol(str(old)): as_expression(new) for old, new in replacements.items()}
        if unknown := table.keys() - set(self.variables):
            raise ValueError(f"{min(map(str, unknown))} is not a variable of {self}")
        return self._rewritten(
            lambda expr: expr.xreplace(table),
            self.num_dims if num_dims is None else num_dims,
            self.num_symbols if num_symbols is None else num_symbols,
        )

    def compose(self, inner: AffineMap) -> Self:
        """This after `inner`, exactly. As in MLIR, the symbols of `inner` are numbered last."""
        if len(inner.results) != self.num_dims:
            raise ValueError(f"{inner} has {len(inner.results)} results, but {self.num_dims} are needed")
        shift = {symbol(k): symbol(self.num_symbols + k) for k in range(inner.num_symbols)}
        table = {dim(k): result.xreplace(shift) for k, result in enumerate(inner.results)}
        num_symbols = self.num_symbols + inner.num_symbols
        return self._rewritten(lambda expr: expr.xreplace(table), inner.num_dims, num_symbols)

    def _free_symbols(self) -> set[Expr]:
        return {variable for expr in self._expressions() for variable in expr.free_symbols}

    def _validate(self) -> None:
        if stray := self._free_symbols() - set(self.variables):
            raise ValueError(f"{min(map(str, stray))} is not among the variables {self._header()}")

    def _values(self, dims: Sequence[int], symbols: Sequence[int]) -> tuple[int, ...]:
        if (len(dims), len(symbols)) != (self.num_dims, self.num_symbols):
            raise ValueError(f"{self} takes {self.num_dims} dimensions and {self.num_symbols} symbols")
        values = dict(zip(self.variables, map(operator.index, (*dims, *symbols)), strict=True))
        return tuple(evaluate(expr, values) for expr in self._expressions())

    def _header(self) -> str:
        dims = ", ".join(f"d{k}" for k in range(self.num_dims))
        symbols = ", ".join(f"s{k}" for k in range(self.num_symbols))
        return f"({dims})[{symbols}]" if symbols else f"({dims})"

    def _latex_header(self) -> str:
        dims, symbols = self.variables[: self.num_dims], self.variables[self.num_dims :]
        return f"({_latex(dims)})" + (f"[{_latex(symbols)}]" if symbols else "")

    def __repr__(self) -> str:
        return f"{type(self).__name__}.parse({str(self)!r})"


@dataclass(frozen=True, repr=False)
class AffineMap(_OverVariables):
    """A map from dimensions and symbols to `results`, which are sympy expressions. All of it is exact."""

    results: tuple[Expr, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "results", tuple(map(as_expression, self.results)))
        self._validate()

    @classmethod
    def identity(cls, rank: int) -> AffineMap:
        """`(d0, ..., dn) -> (d0, ..., dn)`."""
        return cls.permutation(range(rank))

    @classmethod
    def permutation(cls, order: Iterable[int]) -> AffineMap:
        """The map whose result k is dimension `order[k]`."""
        order = list(order)
        if sorted(order) != list(range(len(order))):
            raise ValueError(f"{order} is not a permutation")
        return cls(len(order), 0, tuple(map(dim, order)))

    @classmethod
    def from_callable(cls, function: Callable[..., object], num_symbols: int = 0) -> AffineMap:
        """Trace `lambda i, j: (i // 4, i % 4 + j)`. Its last `num_symbols` arguments are symbols."""
        num_dims = len(inspect.signature(function).parameters) - num_symbols
        if num_dims < 0 or num_symbols < 0:
            raise ValueError(f"the function does not take {num_symbols} symbols")
        results = function(*map(IndexExpr, cls(num_dims, num_symbols, ()).variables))
        return cls(num_dims, num_symbols, tuple(results) if isinstance(results, tuple | list) else (results,))

    @property
    def is_identity(self) -> bool:
        """Whether the results are the dimensions, in order."""
        return self.results == self.variables[: self.num_dims]

    @property
    def is_permutation(self) -> bool:
        """Whether the results are the dimensions, in any order."""
        dims = self.variables[: self.num_dims]
        return len(self.results) == len(dims) and set(self.results) == set(dims)

    @cached_property
    def plain_dims(self) -> tuple[int | None, ...]:
        """For each result, the position of the dimension that it is, or None if it is anything else."""
        positions = {variable: k for k, variable in enumerate(self.variables[: self.num_dims])}
        return tuple(positions.get(result) for result in self.results)

    def inverse_permutation(self) -> AffineMap:
        """The map that undoes this one. Raises ValueError unless every dimension is a result."""
        dims = self.variables[: self.num_dims]
        if not set(dims) <= set(self.results):
            raise ValueError(f"{self} is not a permutation")
        return AffineMap(len(self.results), 0, tuple(dim(self.results.index(d)) for d in dims))

    def evaluate(self, dims: Sequence[int] = (), symbols: Sequence[int] = ()) -> tuple[int, ...]:
        """The exact results at one point, in integers of any size."""
        return self._values(dims, symbols)

    def _expressions(self) -> Sequence[Expr]:
        return self.results

    def _rewritten(self, rewrite: Callable[[Expr], Expr], num_dims: int, num_symbols: int) -> Self:
        results = tuple(map(rewrite, self.results))
        return replace(self, num_dims=num_dims, num_symbols=num_symbols, results=results)

    @classmethod
    def _read_body(cls, scanner: Scanner, num_dims: int, num_symbols: int, reader: ExpressionReader) -> Self:
        scanner.expect("->")
        return cls(num_dims, num_symbols, tuple(scanner.bracketed("(", reader.sum)))

    def __str__(self) -> str:
        return f"{self._header()} -> ({', '.join(map(to_text, self.results))})"

    def _repr_latex_(self) -> str:
        return rf"$\displaystyle {self._latex_header()} \mapsto \left({_latex(self.results)}\right)$"


class Constraint(NamedTuple):
    """`expr == 0` or `expr >= 0`."""

    expr: Expr
    is_equality: bool = False


@dataclass(frozen=True, repr=False)
class IntegerSet(_OverVariables):
    """The integer points that meet every one of `constraints`. All of it is exact."""

    constraints: tuple[Constraint, ...]

    def __post_init__(self) -> None:
        constraints = tuple(Constraint(as_expression(expr), equal) for expr, equal in self.constraints)
        object.__setattr__(self, "constraints", constraints or (Constraint(sympy.S.Zero, True),))
        self._validate()

    def contains(self, dims: Sequence[int] = (), symbols: Sequence[int] = ()) -> bool:
        """Whether a point is in the set."""
        pairs = zip(self._values(dims, symbols), self.constraints, strict=True)
        return all(value == 0 if constraint.is_equality else value >= 0 for value, constraint in pairs)

    def _expressions(self) -> Sequence[Expr]:
        return [constraint.expr for constraint in self.constraints]

    def _rewritten(self, rewrite: Callable[[Expr], Expr], num_dims: int, num_symbols: int) -> Self:
        constraints = tuple(Constraint(rewrite(expr), equal) for expr, equal in self.constraints)
        return replace(self, num_dims=num_dims, num_symbols=num_symbols, constraints=constraints)

    @classmethod
    def _read_body(cls, scanner: Scanner, num_dims: int, num_symbols: int, reader: ExpressionReader) -> Self:
        scanner.expect(":")
        constraints = scanner.bracketed("(", lambda: Constraint(*reader.constraint()))
        return cls(num_dims, num_symbols, tuple(constraints))

    def __str__(self) -> str:
        parts = (f"{to_text(expr)} {'==' if equal else '>='} 0" for expr, equal in self.constraints)
        return f"{self._header()} : ({', '.join(parts)})"

    def _repr_latex_(self) -> str:
        parts = (sympy.latex(expr) + (" = 0" if equal else r" \geq 0") for expr, equal in self.constraints)
        body = r" \land ".join(parts)
        return rf"$\displaystyle \left\{{{self._latex_header()} : {body}\right\}}$"


def _latex(expressions: Iterable[Expr]) -> str:
    return r",\ ".join(map(sympy.latex, expressions))
