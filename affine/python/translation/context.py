"""The state of one pass over one function, and the tables that send each piece of syntax to its rule."""

from __future__ import annotations

import ast
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple, Protocol, TypeVar

from ...tree import Exit, Function, Node, Omission, Value
from ...tree.emitter import InsertionPoint
from ...tree.types import Type
from ..source.own_lists import OwnList
from ..source.scopes import Definition, Reference, Scope
from ..source.text import Syntax
from .emitter import SyntaxEmitter
from .facts import Facts
from .integer_types import IntegerType, unify
from .values import Certainty, Flag, Item, Linear, Rounding, Variables

Rule = TypeVar("Rule", bound=Callable[..., object])

_RULES: dict[type[ast.AST], Callable[[Context, Any], Any]] = {}
_TESTS: dict[type[ast.AST], Callable[[Context, Any], Flag]] = {}


def _registrar(table: dict[type[ast.AST], Any]) -> Callable[..., Callable[[Rule], Rule]]:
    def for_syntax(*kinds: type[ast.AST]) -> Callable[[Rule], Rule]:
        def register(rule: Rule) -> Rule:
            table.update(dict.fromkeys(kinds, rule))
            return rule

        return register

    return for_syntax


#: Register the rule for a kind of statement or expression. `ast.stmt` and `ast.expr` stand for the rest.
translates = _registrar(_RULES)
#: Register the rule for an expression of which only the truth is wanted.
tests = _registrar(_TESTS)


#: What the members of a library are that stand for values, such as `numba.cuda.laneid`.
MEMBERS: dict[str, Callable[[Context], Item]] = {}


class Implicit(NamedTuple):
    """An argument that the source does not list. If a caller has it to give, `supply` finds it there."""

    value: Value
    supply: Callable[[Context], Item] | None
    #: The least and greatest value of an integer.
    limits: tuple[int, float] | None = None


class Capture(NamedTuple):
    """An argument that stands for a field or an item of the argument `owner`, or else for a free variable."""

    value: Value
    item: Item
    owner: str | None
    #: The name of the field, or the position of the item. None for the flag `owner is None`.
    key: str | int | None = ""


class Kernel(NamedTuple):
    """A translated function, with what its callers need to know."""

    function: Function
    arguments: dict[str, Item]
    facts: Facts
    #: The type of what it returns, if that is always an integer.
    result: IntegerType | None
    omissions: list[Omission]
    #: A value of the form that every `return` gives, if there is one.
    form: Item | None = None
    #: The function's further arguments, after those in `arguments`.
    implicit: Sequence[Implicit] = ()
    #: Those of `arguments` that its header does not list.
    captures: Mapping[str, Capture] = {}
    #: The arguments that it rounds, and so takes as integers.
    rounding: Mapping[Value, Rounding] = {}


class Passed(NamedTuple):
    """By name, what a call shows of the arguments that its callee has taken for something else."""

    #: Those of integers, and of the elements of arrays.
    types: tuple[tuple[str, IntegerType], ...] = ()
    elements: tuple[tuple[str, IntegerType], ...] = ()
    ranks: tuple[tuple[str, int], ...] = ()
    #: Of the arrays whose rank is open, and those that it may have taken for numbers.
    least_ranks: tuple[tuple[str, int], ...] = ()
    #: The lists that it has taken for arrays.
    lists: tuple[str, ...] = ()
    #: The lengths of the tuples of sizes that it has taken for shorter.
    shapes: tuple[tuple[str, int], ...] = ()


class Linker(Protocol):
    """What a function can ask about the program around it."""

    def is_kernel(self, definition: Definition) -> bool: ...

    def is_called(self, definition: Definition) -> bool: ...

    def compiled(self, call: ast.Call, scope: Scope) -> Definition | None: ...

    def callee(self, definition: Definition, is_for_host: bool) -> Kernel | None: ...

    def specialized(self, definition: Definition, passed: Passed) -> Kernel | None: ...

    def constant(self, node: ast.expr, scope: Scope) -> Item | None: ...

    def storage(self, identity: object, value: Value) -> Node: ...


class Departure(NamedTuple):
    """A `break` or `continue`: the op, a gap before it, and the variables at that point."""

    op: Exit
    gap: InsertionPoint
    variables: Variables
    #: Those that a `finally` may still assign on the way out.
    unsettled: Collection[str]


class FrameKind(Enum):
    LOOP = auto()
    CATCH = auto()  # A `try` or a `with`.
    MATCH = auto()
    FUNCTION = auto()


@dataclass(eq=False)
class Frame:
    """A loop, a `try` or `with` (which may catch), or an inner function, that is being translated."""

    op: Node
    kind: FrameKind
    departures: list[Departure] = field(default_factory=list)
    #: The statements within it that bind each variable, and a loop's own variables.
    assigned: Mapping[str, Sequence[ast.stmt | None]] = field(default_factory=dict)
    targets: Collection[str] = ()
    #: Whether a `break` statement ends it, which skips its `else`.
    has_break = False
    #: The variable that then says so, if it has an `else`.
    break_flag: str | None = None
    #: Whether Numba makes a parfor of it, given the `parallel_option`. An inner one runs serially.
    is_parfor = Certainty.NO
    has_threads = Certainty.NO

    def rebinds(self, name: str) -> bool:
        """Whether the loop binds a variable other than by `+=` and the like."""
        return name in self.targets or not all(
            isinstance(s, ast.AugAssign) for s in self.assigned.get(name, ())
        )


class Context(SyntaxEmitter):
    """Translates syntax in the order in which it runs, keeping the value of each variable."""

    def __init__(
        self, scope: Scope, here: Syntax, facts: Facts, linker: Linker, passed: Passed | None = None
    ) -> None:
        super().__init__(scope.text, here)
        self.scope = scope
        self.facts = facts
        self.linker = linker
        self.passed = passed or Passed()
        self.function: Function | None = None
        self.takes_captures = False
        #: Whether this is inside a `with pytest.raises(...)` or the like.
        self.expects_failure = False
        #: The element at each position of the arrays and lists that stay as they were written out or counted.
        self.elements: dict[Value, Callable[[Sequence[Linear]], Item]] = {}
        #: The sizes of arrays that kernels return, where they follow from the arguments.
        self.returned_sizes: dict[Value, Linear] = {}
        self.own_lists: Mapping[str, OwnList] = {}
        #: The name of each new list that is one of those.
        self.followed_lists: dict[Value, str] = {}
        self.captures: dict[str, Capture] = {}
        self.variables: Variables = {}
        self.locals: frozenset[str] = frozenset()
        self.parameters: frozenset[str] = frozenset()
        #: The integer arguments that only their uses show to be integers.
        self.untyped: set[Value] = set()
        self.volatile: frozenset[str] = frozenset()
        #: The variables that the inner functions so far use. They see whatever these are given later.
        self.captured: set[str] = set()
        #: Names from outside, which are read once, at `entry`.
        self.outside: dict[str, Item] = {}
        self.entry = InsertionPoint()
        self.frames: list[Frame] = []
        #: Whether it is compiled for a GPU, and whether it is a kernel there and no device function.
        self.is_on_gpu = self.is_launched = False
        #: The ids, sizes and memory that it has asked its launch for.
        self.provided: dict[Hashable, Item] = {}
        self.implicit: list[Implicit] = []
        #: Whether the function is compiled with `parallel=True`.
        self.parallel_option = Certainty.MAYBE
        #: Whether its integers are Numba's, and not Python's and NumPy's.
        self.is_compiled = False
        #: Whether it is read only for its calls of kernels, as each function within it is on its own.
        self.is_host = False
        #: Whether a subscript that is out of bounds is known to raise nothing.
        self.has_unchecked_subscripts = False
        #: The types that `locals=` gives to variables, and a `jitclass` to its fields.
        self.local_types: Mapping[str, Type] = {}
        #: The type that a signature casts its result to.
        self.result_type: IntegerType | None = None
        #: What each `return` gives.
        self.returned: list[Item] = []
        #: What is taken for granted of a value, as a sentence with `{}` for its name.
        self.premises: list[tuple[Value, str]] = []
        self.omissions: list[Omission] = []
        #: Whether control cannot reach this point.
        self.is_dead = False
        #: How each argument of unknown type is rounded when it is compared with an integer.
        self.rounding: dict[Value, Rounding] = {}
        #: Those that are compared with an integer that is no constant, as the end of a loop is.
        self.limits: set[Value] = set()
        #: Those whose rounding `int()` or a callee has chosen.
        self.offered_rounding: set[Value] = set()
        #: The generator expressions that are used up by the call that they stand in.
        self.consumed: set[ast.expr] = set()
        #: The helpers that refer to it and to themselves.
        self.helpers: list[object] = []
        #: Work that needs the whole function to have been seen.
        self.later: list[Callable[[], None]] = []
        #: Work on the finished tree.
        self.finishing: list[Callable[[], None]] = []

    def evaluate(self, node: ast.expr) -> Item:
        outer, self.here = self.here, node
        item: Item = (_RULES.get(type(node)) or _RULES[ast.expr])(self, node)
        if type(item) is Reference and item.path in MEMBERS:
            item = MEMBERS[item.path](self)
        self.here = outer
        return item

    def test(self, node: ast.expr) -> Flag:
        outer, self.here = self.here, node
        flag = (_TESTS.get(type(node)) or _TESTS[ast.expr])(self, node)
        self.here = outer
        return flag

    def run(self, statements: Iterable[ast.stmt]) -> None:
        outer = self.here
        for statement in statements:
            self.here = statement
            (_RULES.get(type(statement)) or _RULES[ast.stmt])(self, statement)
        self.here = outer

    def innermost(self, *kinds: FrameKind) -> Frame | None:
        return next((frame for frame in reversed(self.frames) if frame.kind in kinds), None)

    def common_type(self, first: IntegerType, *others: IntegerType) -> IntegerType | None:
        """The type of a value that is one of several. In Python each keeps its own, so they must agree."""
        if self.is_compiled or all(type.is_signed and type.bits >= 32 for type in (first, *others)):
            return unify(first, *others)
        is_shared = all((type.bits, type.is_signed) == (first.bits, first.is_signed) for type in others)
        return unify(first, *others) if is_shared else None

    def omit(self, node: Syntax, message: str) -> None:
        """Note something in the function that no check covers."""
        self.omissions.append(
            Omission(*self.text.span(node), message, getattr(self.scope.node, "name", None))
        )

    def dissolve(self) -> None:
        """End the pass. Without cycles it is freed at once, though the collector is held off."""
        for part in (*self.helpers, self):
            vars(part).clear()

    def catch_up(self) -> None:
        while self.later:
            self.later.pop()()
