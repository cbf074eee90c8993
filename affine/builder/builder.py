"""Functions, loops and conditions as context managers."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

import sympy

from ..algebra.index import IndexExpr
from ..text.source import ParseError
from ..tree import (
    Alloc,
    Block,
    Call,
    Function,
    If,
    LoopOp,
    Module,
    Node,
    Range,
    Region,
    Value,
    ValueMap,
    View,
)
from ..tree.emitter import Body, locate
from ..tree.nodes import NO_SOURCE
from ..tree.types import BOOL, INDEX, MemRefType, ScalarType
from .blocks import Blocks, Role
from .buffers import Buffer, as_size, static
from .indices import Indices
from .scalars import Scalar, cast, convert
from .sites import Site, caller

_SCALAR = re.compile(r"index|i[1-9]\d{0,2}|f(?:16|32|64)|bf16")
_LOOP_NAMES = "ijklmpqr"


def _type(site: Site, given: object) -> ScalarType | MemRefType:
    if given is int:
        return INDEX
    if given is float:
        return ScalarType("f64")
    if isinstance(given, str) and _SCALAR.fullmatch(given):
        return ScalarType(given)
    if isinstance(given, str) and given.startswith("memref"):
        try:
            given = MemRefType.parse(given)
        except ParseError as error:
            raise site.error(f"in the type {given!r}: {error.message}") from None
    if not isinstance(given, MemRefType) or given.shape is None:
        raise site.error(f"expected a type such as int, 'f32' or 'memref<4x?xf32>', not {given!r}")
    return given


class Builder:
    """Builds functions op by op. The tree is exactly what the calls say, at their own source positions.

    Bounds, subscripts and conditions are integers or sympy expressions. Misuse raises ParseError, with
    the position of the call at fault.
    """

    def __init__(self) -> None:
        self._blocks = Blocks()
        self._functions: dict[str, Function] = {}
        self._module: Module | None = None
        #: The condition that has just ended, and its second block, which no `otherwise` has opened yet.
        self._condition: tuple[If, Body] | None = None

    @property
    def module(self) -> Module:
        """The functions that are complete."""
        if self._module is None:
            functions, part = list(self._functions.values()), Function(None)
            part.source = functions[0].source if functions else NO_SOURCE
            part.adopt(Region([Block((), functions)]))
            self._module = Module(part.source, [part])
        return self._module

    def __str__(self) -> str:
        return str(self.module)

    def function(self, name: str, /, **arguments: object) -> AbstractContextManager[Any]:
        """Open a function. Each keyword is an argument's type: `int`, `"f32"`, `"memref<4x?xf32>"`.

        `as` gives the arguments as a tuple, or the argument itself if there is just one.
        """
        site = caller()
        if not isinstance(name, str) or not name:
            raise site.error(f"expected the name of the function, not {name!r}")
        values = [Value(key, _type(site, type)) for key, type in arguments.items()]
        return self._function(site, locate(Function(name, values), site))

    @contextmanager
    def _function(self, site: Site, function: Function) -> Iterator[Any]:
        if self._blocks.open:
            raise site.error("a function cannot be defined inside another")
        if function.name in self._functions:
            raise site.error(f"a function named {function.name} is already defined")
        body = Body(function.arguments)
        self._blocks.attach(function, body)
        with self._blocks.opened(body, Role.SYMBOL):
            handles = tuple(self._handle(site, argument) for argument in function.arguments)
            yield handles[0] if len(handles) == 1 else handles
            self._blocks.at(site).emit(Node("func.return"))
        self._blocks.take()
        self._functions[function.name or ""], self._module = function, None

    def _handle(self, site: Site, value: Value) -> Buffer | IndexExpr | Scalar:
        if isinstance(value.type, MemRefType):
            return Buffer.measured(self._blocks, site, value)
        return self._blocks.wrap(value) if value.type == INDEX else Scalar(self._blocks, value)

    def loop(
        self,
        start: object,
        stop: object = None,
        step: object = 1,
        *,
        name: str | None = None,
        parallel: bool = False,
    ) -> AbstractContextManager[IndexExpr]:
        """Open a loop over `range(start, stop, step)`, or `range(start)`. `as` gives its variable.

        The step must be positive. `parallel` claims that the iterations are independent.
        """
        site = caller()
        if stop is None:
            start, stop = 0, start
        return self._loop(site, (start, stop, step), name or site.name(""), parallel)

    def loops(self, *stops: object) -> AbstractContextManager[tuple[IndexExpr, ...]]:
        """Open a nest of loops from 0, outermost first. `as` gives their variables."""
        return self._nest(caller(), stops)

    @contextmanager
    def _nest(self, site: Site, stops: Sequence[object]) -> Iterator[tuple[IndexExpr, ...]]:
        names = site if len(site.names) == len(stops) else site._replace(names=())
        with ExitStack() as stack:
            loops = (self._loop(site, (0, stop, 1), names.name("", k), False) for k, stop in enumerate(stops))
            yield tuple(map(stack.enter_context, loops))

    @contextmanager
    def _loop(
        self, site: Site, ends: tuple[object, object, object], name: str, is_parallel: bool
    ) -> Iterator[IndexExpr]:
        taken = {argument.name for block in self._blocks.open for argument in block.arguments}
        iv = Value(name or next((letter for letter in _LOOP_NAMES if letter not in taken), "i"), INDEX)
        op, body = _loop_op(Indices(self._blocks, site), iv, ends, is_parallel), Body([iv])
        self._blocks.at(site).emit(op)
        self._blocks.attach(op, body)
        with self._blocks.opened(body, Role.DIMENSION if op.name.startswith("affine.") else Role.DATA):
            yield self._blocks.wrap(iv)

    def when(self, *conditions: object) -> AbstractContextManager[None]:
        """Open a block that runs where all the conditions hold, such as `i < n` or `sympy.Eq(i, j)`."""
        return self._when(caller(), conditions)

    @contextmanager
    def _when(self, site: Site, conditions: Sequence[object]) -> Iterator[None]:
        indices = Indices(self._blocks, site)
        formula, tests = _split(site, conditions)
        if not tests and (affine := indices.affine_set(formula)):
            op = If("affine.if", affine[1], affine[0])
        else:
            op = If("scf.if", [indices.conjunction(formula, tests)])
        then, otherwise = Body(), Body()
        self._blocks.at(site).emit(op)
        self._blocks.attach(op, then, otherwise)
        try:
            with self._blocks.opened(then, Role.DATA):
                yield
        finally:
            self._condition = op, otherwise

    def otherwise(self) -> AbstractContextManager[None]:
        """Open the block that runs where the `when` just before does not."""
        site = caller()
        if self._condition is None or self._blocks.at(site).point.ops[-1:] != [self._condition[0]]:
            raise site.error("`otherwise` must come right after a `with builder.when(...)` block")
        return self._otherwise(self._condition[1])

    @contextmanager
    def _otherwise(self, body: Body) -> Iterator[None]:
        try:
            with self._blocks.opened(body, Role.DATA):
                yield
        finally:
            self._condition = None

    def require(self, *conditions: object) -> None:
        """Assert conditions. The analyses take them for granted from here on."""
        site = caller()
        test = Indices(self._blocks, site).conjunction(*_split(site, conditions))
        self._blocks.at(site).emit(Node("cf.assert", (test,)))

    def alloc(self, shape: object, element: object = "f32", *, name: str | None = None) -> Buffer:
        """A new buffer. `shape` is a size or a sequence of sizes, and `()` for a single element."""
        site = caller()
        indices = Indices(self._blocks, site)
        exprs = list(map(indices.expression, shape if isinstance(shape, tuple | list) else [shape]))
        if any(expr.is_Integer and expr < 0 for expr in exprs):
            raise site.error("a size cannot be negative")
        sizes = list(map(indices.index, exprs))
        type = MemRefType(tuple(map(static, sizes)), _scalar_type(site, element))
        value = self._blocks.at(site).result(Alloc("memref.alloc", sizes), type, name or site.name("buffer"))
        return Buffer(self._blocks, value, list(map(as_size, exprs)))

    def cast(self, number: object, type: object) -> Scalar:
        """A scalar, number or index expression converted to a type such as `"f64"`."""
        site = caller()
        to = _scalar_type(site, type)
        value = number.value if isinstance(number, Scalar) else convert(self._blocks, site, number, to)
        return Scalar(self._blocks, cast(self._blocks, site, value, to))

    def call(self, name: str, /, *arguments: object) -> None:
        """Call a function that this builder has completed."""
        site = caller()
        if name not in self._functions:
            raise site.error(f"this builder has completed no function named {name!r}")
        callee = self._functions[name]
        if len(arguments) != len(callee.arguments):
            raise site.error(f"{name} takes {len(callee.arguments)} arguments, not {len(arguments)}")
        op = Call(name, [self._passed(site, *pair) for pair in zip(arguments, callee.arguments, strict=True)])
        op.callee = callee
        self._blocks.at(site).emit(op)

    def _passed(self, site: Site, given: object, argument: Value) -> Value:
        wanted = argument.type or INDEX
        if not isinstance(wanted, MemRefType):
            return convert(self._blocks, site, given, wanted)
        if not isinstance(given, Buffer) or not _can_cast(given.type, wanted):
            raise site.error(f"{argument.name} must be a {wanted}, not {getattr(given, 'type', given)}")
        if given.type == wanted:
            return given.value
        return self._blocks.at(site).result(View("memref.cast", given.value), wanted, given.value.name)


def _scalar_type(site: Site, given: object) -> ScalarType:
    type = _type(site, given)
    if not isinstance(type, ScalarType):
        raise site.error(f"expected the type of a number, not {type}")
    return type


def _can_cast(old: MemRefType, new: MemRefType) -> bool:
    """Whether a cast loses nothing but static knowledge, so that it holds at run time."""
    if (old.element, old.memory_space, old.rank) != (new.element, new.memory_space, new.rank):
        return False
    have, want = old.shape or (), new.shape or ()
    if old.layout != new.layout:
        if not (old.is_strided and new.is_strided) or (new.layout is None and not old.is_contiguous):
            return False
        (old_strides, old_offset), (new_strides, new_offset) = (
            old.strides_and_offset(),
            new.strides_and_offset(),
        )
        have, want = (*have, *old_strides, old_offset), (*want, *new_strides, new_offset)
    return all(b in (None, a) for a, b in zip(have, want, strict=True))


def _loop_op(indices: Indices, iv: Value, ends: tuple[object, object, object], is_parallel: bool) -> LoopOp:
    lowers, uppers = indices.bound(ends[0], sympy.Max), indices.bound(ends[1], sympy.Min)
    step = indices.expression(ends[2])
    if step.is_Integer and step <= 0:
        raise indices.site.error("the step must be positive; to count down, use `n - 1 - i` in the body")
    lower, upper = indices.affine(lowers), indices.affine(uppers)
    if lower and upper and step.is_Integer:
        dialect, loop = "affine", Range(iv, lower, upper, int(step))
    else:
        lower, upper = (
            ValueMap.of(indices.extreme("max", lowers)),
            ValueMap.of(indices.extreme("min", uppers)),
        )
        dialect, loop = "scf", Range(iv, lower, upper, indices.value(step))
    op = LoopOp(f"{dialect}.{'parallel' if is_parallel else 'for'}", [loop])
    op.is_parallel = is_parallel
    return op


def _split(site: Site, conditions: Sequence[object]) -> tuple[sympy.Basic, list[Value]]:
    """The conjunction of the conditions on indices, and the conditions on data."""
    for condition in conditions:
        if isinstance(condition, bool):
            raise site.error(
                f"Python has already made this {condition}; for `==` and `!=` use sympy.Eq and sympy.Ne"
            )
        is_test = isinstance(condition, Scalar) and condition.value.type == BOOL
        if not is_test and (not isinstance(condition, sympy.logic.boolalg.Boolean) or condition.is_Symbol):
            raise site.error(f"expected a comparison, not {condition!r}")
    tests = [condition.value for condition in conditions if isinstance(condition, Scalar)]
    return sympy.And(*(condition for condition in conditions if not isinstance(condition, Scalar))), tests
