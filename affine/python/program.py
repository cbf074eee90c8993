"""The kernels of one source, the calls between them, and the constants that they share."""

from __future__ import annotations

import ast
from collections.abc import Hashable, Iterable, Mapping

from ..text.limits import building_trees
from ..text.source import ParseError
from ..tree import Access, Block, Function, GetGlobal, Global, Module, Node, Omission, Region, Value
from ..tree.types import INDEX
from .frameworks import unread_kernels
from .functions import translate
from .numba.decorators import decorators
from .source.scopes import Definition, Scope
from .source.text import Text, too_deep
from .translation.context import Context, Kernel
from .translation.facts import Facts
from .translation.integer_types import IntegerType
from .translation.values import Item

EVERY = slice(None)


class Program:
    """Translates each kernel once, when it is first asked for."""

    def __init__(self, all_functions: bool) -> None:
        self.all_functions = all_functions
        self.errors: list[ParseError] = []
        self._kernels: dict[Definition, Kernel | None] = {}
        self._variants: dict[Hashable, Kernel | None] = {}
        self._constants: dict[ast.AST, Item | None] = {}
        self._globals: dict[object, Global] = {}

    def is_kernel(self, definition: Definition) -> bool:
        return self.all_functions or definition.is_compiled or any(decorators(definition))

    def kernel(self, definition: Definition) -> Kernel | None:
        """None if it cannot be read, or is being translated already because it calls itself."""
        node, text = definition.node, definition.scope.text
        if definition not in self._kernels:
            self._kernels[definition] = None
            try:
                self._kernels[definition] = translate(definition, self)
            except ParseError as error:
                self.errors.append(error)
            except RecursionError:
                self.errors.append(too_deep(text.source, text.span(node)[0]))
        return self._kernels[definition]

    def callee(self, definition: Definition) -> Kernel | None:
        """The kernel that a call runs, unless a decorator stands between them or it is a generator."""
        if any(decorator is None or decorator.name == "guvectorize" for decorator in decorators(definition)):
            return None
        is_lazy = isinstance(definition.node, ast.AsyncFunctionDef) or (
            "yield" in definition.scope.text.segment(definition.node)
            and any(isinstance(node, ast.Yield | ast.YieldFrom) for node in ast.walk(definition.node))
        )
        return None if is_lazy else self.kernel(definition)

    def specialized(self, definition: Definition, types: Mapping[str, IntegerType]) -> Kernel | None:
        """A kernel as Numba compiles it for arguments of these types, which mostly makes no difference."""
        general, key = self.kernel(definition), (definition, *types.items())
        if general and key not in self._variants:
            self._variants[key] = None
            variant = translate(definition, self, types)
            is_same = _outline(variant.function) == _outline(general.function)
            self._variants[key] = variant._replace(function=general.function) if is_same else variant
        return self._variants.get(key)

    def constant(self, node: ast.expr, scope: Scope) -> Item | None:
        """What an expression outside a kernel is. Only the constant parts of it may be used."""
        if node not in self._constants:
            self._constants[node] = None
            self._constants[node] = Context(scope, node, Facts(), _Unlinked(self)).evaluate(node)
        return self._constants[node]

    def storage(self, identity: object, value: Value) -> Node:
        """The op that defines `value` as an array of the module. One `identity` is one array."""
        target = self._globals.setdefault(identity, Global(value.name, value.memref_type))
        op = GetGlobal(target.symbol)
        op.target = target
        op.define(value)
        return op

    def module(self, text: Text, definitions: list[Definition], unread: Iterable[Omission] = ()) -> Module:
        """These kernels, as a module that also lists the `unread` ones."""
        kernels = [self.kernel(definition) for definition in definitions]
        functions = [kernel.function for kernel in kernels if kernel]
        part = Function(None)
        part.source, part.end = text.source, len(text.source.text)
        for declaration in self._globals.values():
            declaration.source = text.source
        part.adopt(Region([Block((), [*self._globals.values(), *functions])], 0, part.end))
        omissions = {*unread, *(each for kernel in kernels if kernel for each in kernel.omissions)}
        errors = sorted(self.errors, key=lambda error: error.location)
        return Module(text.source, [part], errors, sorted(omissions, key=lambda each: each[:3]))


def _outline(function: Function) -> list[object]:
    """What its ops compute, apart from the widening of the elements that they load."""
    return [
        (
            op.name,
            op.start,
            op.attributes,
            *(getattr(op, field, None) for field in ("map", "value", "callee")),
        )
        for op in function.walk()
        if not (op.name.startswith("arith.index_cast") and _is_narrow_element(op.operands[0]))
    ]


def _is_narrow_element(value: Value) -> bool:
    return isinstance(value.owner, Access) and value.type != INDEX


class _Unlinked(Program):
    """For constants, in which a call of a kernel is just an unknown call."""

    def __init__(self, program: Program) -> None:
        super().__init__(all_functions=False)
        self._constants = program._constants

    def is_kernel(self, definition: Definition) -> bool:
        return False


def read_tree(
    tree: ast.Module, text: Text, all_functions: bool, errors: list[ParseError], share: slice = EVERY
) -> Module:
    """The kernels of a syntax tree, or a `share` of them. `errors` are those that were met in making it."""
    program = Program(all_functions)
    program.errors += errors
    with building_trees():
        scope = Scope(tree, text)
        kernels = [found for found in scope.definitions() if program.is_kernel(found)]
        return program.module(text, kernels[share], unread_kernels(scope, program.is_kernel))
