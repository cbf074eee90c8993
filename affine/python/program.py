"""The kernels of one source, the calls between them and to other files, and their constants."""

from __future__ import annotations

import ast
import re
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

from ..text.limits import building_trees
from ..text.source import ParseError, Source
from ..tree import Access, Block, Call, Function, GetGlobal, Global, Module, Node, Omission, Region, Value
from ..tree.types import INDEX
from .cuda.uses import note_references, unjudged_launches
from .frameworks import unread_kernels
from .functions import translate
from .numba.classes import with_fields_as_arguments
from .numba.compilations import compilations, compiled_function, decorators, place_of, role_of
from .numba.decorators import Role, calls_in
from .numba.devices import is_for_gpu
from .numba.stencils import as_loop_nest
from .source.binders import FunctionSyntax, is_generator
from .source.comments import comments_of
from .source.newer_syntax import NewerSyntax
from .source.scopes import Assigned, Definition, Scope, choices_of
from .source.scripts import top_level
from .source.text import Text, too_deep
from .translation.context import Context, Kernel, Passed
from .translation.facts import Facts
from .translation.values import OBJECT, Array, Item

EVERY = slice(None)
_INNER_ASSUMPTION = re.compile(r"\A(?=.*\n\s+def\s)(?=.*polyregion:\s*assume)", re.S)
#: A call of these runs the body many times, or another body.
_NOT_CALLED = (Role.UFUNC, Role.STENCIL, Role.CLASS, Role.OVERLOAD)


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
        """Whether it is read as a function of its own."""
        role = role_of(definition)
        if role is Role.STENCIL:
            return self._syntax(definition) is not None
        return self.all_functions or definition.is_compiled or role not in (None, Role.OVERLOAD)

    def is_called(self, definition: Definition) -> bool:
        """Whether a call of it gets a check, and is not just an unknown op."""
        return self.is_kernel(definition) and role_of(definition) not in _NOT_CALLED

    def compiled(self, call: ast.Call, scope: Scope) -> Definition | None:
        return compiled_function(call, scope)

    def _syntax(self, definition: Definition) -> FunctionSyntax | None:
        """The function that Numba makes of it."""
        role = role_of(definition)
        if role is Role.STENCIL:
            return as_loop_nest(definition)
        is_method = role is Role.CLASS and place_of(definition.node) in compilations(definition.scope).classes
        return with_fields_as_arguments(definition) if is_method else definition.node

    def kernel(self, definition: Definition) -> Kernel | None:
        """None if it cannot be read, or is being translated already because it calls itself."""
        node, text = definition.node, definition.scope.text
        if definition not in self._kernels:
            self._kernels[definition] = None
            try:
                rewritten = replace(definition, node=self._syntax(definition) or node)
                self._kernels[definition] = translate(rewritten, self)
            except ParseError as error:
                self.errors.append(error)
            except RecursionError:
                self.errors.append(too_deep(text.source, text.span(node)[0]))
        return self._kernels[definition]

    def _may_call_a_kernel(self, definition: Definition) -> bool:
        scope = definition.scope if definition.is_top_level else definition.inner
        functions = [call.func for call in calls_in(scope)]
        return any(self._is_a_kernel(node, scope) or self._is_a_launch(node, scope) for node in functions)

    def _is_a_launch(self, node: ast.expr, scope: Scope, depth: int = 0) -> bool:
        """Whether it may be a kernel that has been given its grid."""
        match node:
            case ast.Subscript(kernel) | ast.Call(ast.Attribute(kernel, "forall")):
                return self._is_a_kernel(kernel, scope)
            case ast.Name() if depth < 4:
                choices = (each for each in choices_of(scope.lookup(node)) if isinstance(each, Assigned))
                return any(self._is_a_launch(each.node, each.scope, depth + 1) for each in choices)
        return False

    def _is_a_kernel(self, node: ast.expr, scope: Scope, depth: int = 0) -> bool:
        if isinstance(node, ast.Call):
            return self.compiled(node, scope) is not None
        for choice in choices_of(scope.lookup(node)):
            if isinstance(choice, Definition) and self.is_called(choice):
                return True
            if (
                isinstance(choice, Assigned)
                and depth < 4
                and self._is_a_kernel(choice.node, choice.scope, depth + 1)
            ):
                return True
        return False

    def caller(self, definition: Definition) -> Function | None:
        """A plain function that calls kernels. One that cannot be read is no error, as it is no kernel."""
        written = definition.scope.text.segment(definition.node)
        if _INNER_ASSUMPTION.search(written):
            return None  # The comment may belong to the inner function.
        try:
            if not self._may_call_a_kernel(definition):
                return None
            function = translate(replace(definition, is_host=True), self).function
        except (ParseError, RecursionError):
            return None
        return function if any(isinstance(op, Call) and op.callee for op in function.walk()) else None

    def callee(self, definition: Definition, is_for_host: bool) -> Kernel | None:
        """The kernel that a call runs, unless a decorator stands between them or it is a generator.

        A gufunc may run many times, on parts of its arguments. That keeps the bounds, which are all
        that matters in a host, wherever the arguments have the ranks of its layout.
        """
        if role_of(definition) is Role.GUFUNC and not is_for_host:
            return None
        ways = decorators(definition)
        if any(way is None or not way.is_transparent for way in ways):
            return None
        is_lazy = isinstance(definition.node, ast.AsyncFunctionDef) or (
            "yield" in definition.scope.text.segment(definition.node) and is_generator(definition.node)
        )
        return None if is_lazy else self.kernel(definition)

    def specialized(self, definition: Definition, passed: Passed) -> Kernel | None:
        """A kernel as Numba compiles it for arguments of these types, which mostly makes no difference."""
        general, key = self.kernel(definition), (definition, passed)
        if general and key not in self._variants:
            self._variants[key] = None
            variant = translate(definition, self, passed)
            has_same_ops = _outline(variant.function) == _outline(general.function)
            is_same = has_same_ops and _only_narrows(passed, general)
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

    def module(
        self,
        text: Text,
        definitions: list[Definition],
        unread: Iterable[Omission] = (),
        callers: Sequence[Function] = (),
    ) -> Module:
        """These kernels, as a module that also lists the `unread` ones."""
        source = text.source
        kernels = [kernel for definition in definitions if (kernel := self.kernel(definition))]
        functions = [kernel.function for kernel in kernels]
        listed = set(functions)
        for kernel in (*self._kernels.values(), *self._variants.values()):
            if kernel and kernel.function not in listed:
                kernel.function.omissions = tuple(kernel.omissions)
                self._house(kernel.function)
        for caller in callers:
            self._house(caller)
        part = self._part(source, functions, 0, len(source.text))  # The last one keeps the globals.
        for declaration in self._globals.values():
            declaration.source = source
        omissions = {*unread, *(each for kernel in kernels for each in kernel.omissions)}
        errors = [error for error in self.errors if error.location.path == source.path]
        if not (definitions or omissions or callers):
            errors = [error for error in errors if not isinstance(error, NewerSyntax)]
        errors.sort(key=lambda error: error.location)
        part.hosts = tuple(callers)
        return Module(source, [part], errors, sorted(omissions, key=lambda each: each[:3]))

    def _house(self, function: Function) -> None:
        """Give an unlisted function a part of its own, where it finds its comments and the globals."""
        source, line = function.source, function.location.line
        while line > 1 and source.line(line - 1).lstrip()[:1] in ("", "#", "@"):
            line -= 1
        self._part(source, [function], source.offset(line), max(function.end, function.regions[0].end))

    def _part(self, source: Source, functions: list[Function], start: int, end: int) -> Function:
        part = Function(None)
        part.source, part.end = source, end
        part.adopt(Region([Block((), [*self._globals.values(), *functions])], start, end))
        return part


def _only_narrows(passed: Passed, general: Kernel) -> bool:
    """Whether it tells nothing but the types of integers, of which the kernel has known no bounds."""
    arguments = (general.arguments[name] for name, _ in passed.elements)
    elements = {item.value.memref_type.element for item in arguments if isinstance(item, Array)}
    return elements <= {OBJECT} and passed == Passed(passed.types, passed.elements)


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

    def is_called(self, definition: Definition) -> bool:
        return False


def read_scope(scope: Scope, all_functions: bool, share: slice = EVERY) -> Module:
    """The kernels of a file, or a `share` of them."""
    program = Program(all_functions)
    program.errors += scope.home.errors if scope.home else ()
    with building_trees():
        definitions = [*scope.definitions(), *compilations(scope).lambdas]
        definitions.sort(key=lambda definition: place_of(definition.node))
        kernels = [found for found in definitions if program.is_kernel(found)]
        unread = list(unread_kernels(scope, program.is_kernel))
        plain = [found for found in definitions if _is_plain(found, program, unread)]
        plain += filter(None, [top_level(scope)])
        callers = list(filter(None, map(program.caller, plain[share])))
        listed = (kernel.function for kernel in map(program.kernel, kernels[share]) if kernel)
        unread += unjudged_launches(scope, [*listed, *callers])
        module = program.module(scope.text, kernels[share], unread, callers)
        of_any, of_listed = (
            comments_of(scope.text, (each.node for each in group)) for group in (definitions, kernels[share])
        )
        module.parts[0].foreign_comments = of_any - of_listed
        on_gpu = filter(None, map(program.kernel, filter(is_for_gpu, kernels[share])))
        note_references(scope, [each.function for each in on_gpu], [*module.functions, *callers])
        return module


def _is_plain(definition: Definition, program: Program, unread: list[Omission]) -> bool:
    """Whether it is no kernel of any kind, nor inside one."""
    if program.is_kernel(definition) or any(each.function == definition.node.name for each in unread):
        return False
    around = definition.scope
    return (
        around.outer is None
        or isinstance(around.node, ast.Module)
        or _is_plain(Definition(around.node, around.outer), program, unread)
    )
