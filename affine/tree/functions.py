"""Functions, calls, and the module that one input becomes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from math import inf
from types import MappingProxyType
from typing import Any, NamedTuple

from ..text.source import ParseError, Source, printable
from . import hooks
from .cache import Cache, per_function
from .control import Loop, LoopOp
from .memory import Access, Compound, Global, accesses_of
from .nodes import Block, Counterparts, Node
from .operands import OperandField
from .sizes import ArrayOp
from .types import MemRefType, Type
from .values import Index, Value, values_among
from .views import View


class Header(NamedTuple):
    """What the printer needs of a function's header besides its name and types, as it was written."""

    #: The words before the name, such as a visibility or a linkage.
    keywords: tuple[str, ...] = ()
    argument_attributes: tuple[str, ...] = ()
    result_attributes: tuple[str, ...] = ()
    is_variadic: bool = False
    #: What follows the signature, such as ` kernel`.
    clauses: str = ""
    #: Whether all of it is in `attribute_text`, as in the generic form.
    is_generic: bool = False


class Function(Node):
    """A function. Unlike other nodes, its `name` is its symbol, without `@`; `op_name` is its op's.

    A declaration has no region. Each `// -----` part of a file is a function too, whose name is None:
    its body holds the part's top-level ops, the named functions among them.
    """

    is_function = True
    name: str | None  # type: ignore[assignment]
    visibility = "public"
    #: Whether something other than a `Call` refers to it, so that not all of its callers are known.
    is_referenced = False
    #: For a kernel, another file of the same run that launches it.
    launched_in: str | None = None
    #: Whether it is plain code that calls kernels, of which only those calls are checked.
    is_host = False
    #: For a part of `--mlir-print-ir-after-all` output, what its header says, such as `"After CSE (cse)"`.
    dump: str | None = None
    #: For a part, the text of each attribute and type alias that it can use.
    aliases: Mapping[str, str] = MappingProxyType({})
    #: For a part, the text of its `{-# ... #-}` sections, which hold the blobs of `dense_resource`.
    resources = ""
    #: For a part, the functions that could not be read. Each is left as a declaration with no arguments.
    broken: tuple[Function, ...] = ()
    #: For a part, the plain functions in its text that call kernels. Each lies in a part of its own.
    hosts: tuple[Function, ...] = ()
    #: For a part, the offsets of the comments in its text that are about functions which it leaves out.
    foreign_comments: frozenset[int] = frozenset()
    header = Header()
    #: What was taken from use and not declared, such as "`a` has rank 1". Its verdicts rest on these.
    premises: tuple[str, ...] = ()
    #: For a GPU kernel, the three sizes of its grid and then those of a block. Each is a constant if it is
    #: declared, a further parameter if the kernel asks for it or for its id, and otherwise None.
    launch_sizes: tuple[Index | None, ...] = ()
    #: For a GPU kernel, the greatest sizes of a block that its hardware allows, if those are known.
    max_block_sizes: tuple[int, ...] = ()
    #: By position, the least and greatest value of each argument that the hardware gives, such as an id.
    argument_ranges: Mapping[int, tuple[int, float]] = MappingProxyType({})
    #: The positions of the arguments that may be floats, and that stand for their integer parts.
    truncated_arguments: frozenset[int] = frozenset()
    #: In the copy of a kernel for one launch, those of its `launch_sizes` that are known, by position.
    given_sizes: Mapping[int, int] = MappingProxyType({})
    #: For a copy that is analysed in its own right, the `Lowering` that made it. Comments are placed by that.
    derivation: Any = None
    #: The functions that are defined inside a named function.
    nested: tuple[Function, ...] = ()
    #: Those of its module's `omissions` that lie in it.
    omissions: tuple[Omission, ...] = ()

    def __init__(
        self,
        name: str | None,
        arguments: Sequence[Value] = (),
        result_types: Sequence[Type] = (),
        op_name: str = "func.func",
    ) -> None:
        self.name = name
        self.operands = ()
        self.arguments = tuple(arguments)
        self.result_types = tuple(result_types)
        self.op_name = op_name
        self.cache = Cache()
        for argument in arguments:
            argument.owner = self

    @property
    def body(self) -> Block:
        """The entry block. A declaration has none."""
        return self.regions[0].entry

    @property
    def inputs(self) -> tuple[Value, ...]:
        """Its arguments, and the sizes that the launch of a kernel passes."""
        return self.arguments + values_among(self.launch_sizes)

    def range_of(self, value: Value) -> tuple[int, float] | None:
        """The least and greatest value of one of its `inputs`, if the hardware limits it."""
        if value in self.launch_sizes:
            position = self.launch_sizes.index(value)
            axis = position - len(self.launch_sizes) // 2
            most = self.max_block_sizes[axis] if self.max_block_sizes and axis >= 0 else inf
            given = self.given_sizes.get(position, 0)
            return (given, given) if 1 <= given <= most else (1, most)
        if self.argument_ranges and value in self.arguments:
            return self.argument_ranges.get(self.arguments.index(value))
        return None

    @property
    def label(self) -> str:
        """Its name as the source spells it."""
        if self.name is None:
            return "the top level"
        return self.notation.symbol(self.name)

    @property
    def accesses(self) -> list[Access]:
        """Its loads and stores of memrefs, in source order."""
        return [access for access in self.all_accesses if not isinstance(access.op, ArrayOp)]

    @property
    def all_accesses(self) -> list[Access]:
        """Its `accesses`, those of tensors, and a read or write for each operand of a linalg op."""
        return [access for op in self.walk() for access in accesses_of(op)]

    @property
    def loops(self) -> tuple[Loop, ...]:
        """The loops in it, in source order: one for each induction variable."""
        return tuple(loop for op in self.walk() if isinstance(op, LoopOp) for loop in op.dimensions)

    @property
    def part(self) -> Function:
        """The `// -----` part that it belongs to."""
        node: Node = self
        while node.parent is not None:
            node = node.parent
        return node._as_function()

    def _as_function(self) -> Function:
        return self

    def _retarget(self, counterparts: Counterparts) -> None:
        super()._retarget(counterparts)
        self.cache = Cache()
        self.arguments = tuple(
            counterparts.setdefault(value, Value(value.name, value.type, self)) for value in self.arguments
        )
        self.nested = tuple(counterparts.get(inner, inner) for inner in self.nested)

    def __str__(self) -> str:
        return hooks.to_mlir(self)

    def __repr__(self) -> str:
        return f"<function {printable(self.label)} at {self.location}>"

    def _repr_html_(self) -> str:
        return hooks.to_html(self)


class Call(Node):
    """A direct call. `callee` is None where the symbol is not declared."""

    callee: Function | None = None
    #: Whether its one result stands for whatever the callee returns, which may be a tuple or a list.
    packs_results = False
    #: Whether it passes what its callee's own checks have not reckoned with, such as a higher rank.
    breaks_premises = False
    #: Whether it may return though an assertion of its callee has failed.
    outlives_errors = False

    def __init__(self, symbol: str, operands: Sequence[Value]) -> None:
        super().__init__("func.call", tuple(operands))
        self.symbol = symbol

    @property
    def arguments(self) -> tuple[Value, ...]:
        """What it passes to the arguments of its callee."""
        return self.operands

    def _retarget(self, counterparts: Counterparts) -> None:
        super()._retarget(counterparts)
        self.callee = counterparts.get(self.callee, self.callee)


class KernelCall(Call):
    """The launch of a GPU kernel. It also passes `sizes`, those of the grid and then of a block."""

    sizes = OperandField[tuple[Value, ...]](())

    def __init__(self, symbol: str, arguments: Sequence[Value], sizes: Sequence[Value]) -> None:
        super().__init__(symbol, arguments)
        self._count = len(arguments)
        self.sizes = tuple(sizes)

    @property
    def arguments(self) -> tuple[Value, ...]:
        return self.operands[: self._count]


class Omission(NamedTuple):
    """Valid code at `start:end` that a front end passed over, such as a kernel of another framework.

    The lint lists it as unchecked, with this `message`. `function` names the function that it is or is in.
    """

    start: int
    end: int
    message: str
    function: str | None = None


class Module:
    """One input. `errors` lists what could not be read, and `omissions` what was not; the rest is here."""

    #: How many dumps of passes were left out, because they only repeat an earlier one.
    num_repeats = 0

    def __init__(
        self,
        source: Source,
        parts: Sequence[Function],
        errors: Sequence[ParseError] = (),
        omissions: Sequence[Omission] = (),
    ) -> None:
        self.source = source
        self.parts = tuple(parts)
        self.errors = tuple(errors)
        self.omissions = tuple(omissions)
        #: The functions with a body, in source order. Ops outside any make up one with no name.
        self.functions = [function for part in parts for function in _functions(part)]
        #: The plain functions that call kernels. They are not among `functions`.
        self.hosts = [host for part in parts for host in part.hosts]
        if omissions:
            for function in self.functions:
                function.omissions = tuple(each for each in omissions if _holds(function, each))

    def __getitem__(self, name: str) -> Function:
        """The one function of that name. Raises KeyError if there is none, or several."""
        found = [function for function in self.functions if function.name == name.removeprefix("@")]
        if not found:
            raise KeyError(f"{self.source.path} defines no function {name!r}")
        if len(found) > 1:
            lines = ", ".join(str(function.location.line) for function in found)
            raise KeyError(f"several functions are named {name!r}, at lines {lines}; use .functions")
        return found[0]

    def __iter__(self) -> Iterator[Function]:
        return iter(self.functions)

    def __contains__(self, name: object) -> bool:
        return any(function.name == name for function in self.functions)

    def __str__(self) -> str:
        return hooks.to_mlir(self)

    def __repr__(self) -> str:
        return f"<module {printable(self.source.path)} with {len(self.functions)} functions>"

    def _repr_html_(self) -> str:
        return hooks.to_html(self)


def _functions(part: Function) -> list[Function]:
    ops = list(part.walk())
    named = [function for op in ops if isinstance(op, Function) for function in _with_nested(op)]
    has_code = any(
        isinstance(op, Access | Compound | ArrayOp | View | LoopOp | Call) or _uses_memref(op) for op in ops
    )
    return [part, *named] if has_code else named


def _holds(function: Function, omission: Omission) -> bool:
    is_named = function.name is not None and function.name == omission.function
    return is_named and function.start <= omission.start < function.end


def _with_nested(function: Function) -> Iterator[Function]:
    if function.regions:
        yield function
    for inner in function.nested:
        yield from _with_nested(inner)


def _uses_memref(op: Node) -> bool:
    return any(isinstance(operand.type, MemRefType) for operand in op.operands)


def globals_beside(function: Function) -> list[Global]:
    """The globals of the module that holds `function`."""
    return list(_globals_in(function.part, function.parent or function))


@per_function
def _globals_in(part: Function, holder: Node) -> list[Global]:
    return [op for op in holder.children() if isinstance(op, Global)]
