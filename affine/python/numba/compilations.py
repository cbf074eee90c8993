"""Which functions of a file are compiled, and how: under a decorator, by a call, or as part of a class."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from ..source.binders import FunctionSyntax, parameters_of, statements
from ..source.memos import once_for_each_definition
from ..source.scopes import Class, Definition, Scope, Unresolved
from ..source.syntax import walk
from .decorators import (
    SIGNATURE_KEYWORDS,
    Decorator,
    Role,
    application,
    calls_in,
    decorator,
    merged,
    numba_role,
    subjects,
)
from .doubts import may_compile_its_argument

Place = tuple[int, int]

_SIGNATURE = re.compile("sig(s|nature|\\b|_)|spec|type", re.I)


@dataclass
class Compilations:
    """What a file compiles other than by a decorator on the function itself."""

    #: By the position of the function, which a rewritten copy of it keeps.
    ways: dict[Place, list[Decorator]] = field(default_factory=dict)
    #: The class of each `jitclass` method.
    classes: dict[Place, ast.ClassDef] = field(default_factory=dict)
    lambdas: list[Definition] = field(default_factory=list)
    #: Functions and classes of other files, with the expression that names each here.
    foreign: list[tuple[ast.expr, Definition | Class, Decorator]] = field(default_factory=list)
    #: What is compiled, but has no source in view.
    unseen: list[ast.expr] = field(default_factory=list)
    #: Functions that may be compiled, with the expression that may do it.
    doubtful: list[tuple[ast.expr, Definition]] = field(default_factory=list)
    #: The expressions of other files that have been found to compile something of this one.
    heeded: set[tuple[str, Place]] = field(default_factory=set)


def place_of(node: FunctionSyntax | ast.expr) -> Place:
    return node.lineno, node.col_offset


def compilations(scope: Scope) -> Compilations:
    """Those of the file that a scope is in, with what the other checked files compile of it."""
    module = scope.module
    if module.home is None:
        return Compilations()
    if compilations not in module.home.cache:
        found = module.home.cache[compilations] = _written_in(module)
        plain = [s.name for s in module.node.body if isinstance(s, FunctionSyntax | ast.ClassDef)]
        for other in module.home.project.passing(plain, module):
            for node, subject, way in list(_written_in(other).foreign):
                if subject.scope.module == module:
                    _Search(module, found).note(node, subject, way)
                    found.heeded.add((other.text.source.path, place_of(node)))
    known: Compilations = module.home.cache[compilations]
    return known


def _written_in(module: Scope) -> Compilations:
    assert module.home is not None
    if _written_in not in module.home.cache:
        module.home.cache[_written_in] = Compilations()
        _Search(module, module.home.cache[_written_in]).search(module)
    found: Compilations = module.home.cache[_written_in]
    return found


@once_for_each_definition
def written_decorators(definition: Definition | Class) -> list[Decorator | None]:
    """For each decorator, what it is if it makes a kernel."""
    return [decorator(node, definition.scope) for node in definition.node.decorator_list]


@once_for_each_definition
def decorators(definition: Definition) -> list[Decorator | None]:
    """Those that are written, after one that stands for all other ways in which it is compiled."""
    written = written_decorators(definition)
    ways = compilations(definition.scope).ways.get(place_of(definition.node))
    if not ways:
        return written
    own = [way for way in written if way]
    return [merged(own + ways), *(way for way in written if not way)]


def is_known_compiled(subject: Definition | Class) -> bool:
    """Whether its own file knows that some call compiles it, or its methods."""
    ways = compilations(subject.scope).ways
    functions = _methods(subject) if isinstance(subject, Class) else [subject]
    return all(place_of(function.node) in ways for function in functions)


def is_heeded(node: ast.expr, module: Scope, subject: Definition | Class) -> bool:
    """Whether the file of `subject` knows that this expression of another `module` compiles it, and how."""
    return (module.text.source.path, place_of(node)) in compilations(subject.scope).heeded


@once_for_each_definition
def role_of(definition: Definition) -> Role | None:
    roles = [way.role for way in decorators(definition) if way]
    return next((role for role in roles if role is not Role.MARKED), Role.MARKED) if roles else None


def compiled_function(call: ast.Call, scope: Scope) -> Definition | None:
    """The function that runs when the result of a call such as `njit(f)` is called."""
    found = subjects(call.args[0], scope) if call.args else []
    if len(found) != 1 or not isinstance(found[0], Definition):
        return None
    way = application(call, scope)
    return found[0] if way and way.is_transparent and role_of(found[0]) is way.role else None


class _Search:
    def __init__(self, module: Scope, found: Compilations) -> None:
        self.module = module
        self.found = found

    def search(self, scope: Scope) -> None:
        called = {call.func for call in calls_in(scope)}
        for call in calls_in(scope):
            self._call(call, scope, call in called)
        for subject in _defined_in(scope.node.body, scope):
            ways = [way for way in written_decorators(subject) if way]
            for way in ways:
                if isinstance(subject, Class) or way.role is Role.OVERLOAD:
                    self.note(subject.node.decorator_list[0], subject, way)
            is_compiled = any(way.role is not Role.OVERLOAD for way in ways)
            if isinstance(subject, Definition) and not is_compiled:
                self.search(subject.inner)
            elif isinstance(subject, Class):
                self._class_body(subject)

    def _class_body(self, owner: Class) -> None:
        """There a name may be a method, as in `step = staticmethod(njit(step))`."""
        scope, methods = owner.scope, {method.node.name: method for method in _methods(owner)}
        values = (s.value for s in statements(owner.node.body) if isinstance(s, ast.Assign))
        calls = [node for value in values for node in walk(value) if isinstance(node, ast.Call)]
        for call in calls:
            method = methods.get(getattr(call.args[0], "id", "")) if call.args else None
            if method is None:
                self._call(call, scope, any(other.func is call for other in calls))
            elif way := decorator(call.func, scope):
                self.note(call.args[0], method, way._replace(keywords=(*way.keywords, *_words(call, scope))))

    def _call(self, call: ast.Call, scope: Scope, is_called: bool) -> None:
        """The result of one that `is_called` at once is most likely a decorator, as in `njit(s)(f)`."""
        if not call.args:
            if numba_role(scope.path(call.func)) is Role.MODULE:
                self._whole_module(call)
            for word in call.keywords:
                if word.arg in SIGNATURE_KEYWORDS and subjects(word.value, scope):
                    others = [other for other in call.keywords if other is not word]
                    self._call(ast.Call(call.func, [word.value], others), scope, is_called)
            return
        first, inner = call.args[0], decorator(call.func, scope)
        if inner and (way := application(call, scope)):
            is_result = isinstance(call.func, ast.Name) and any(
                _is_open(each, way.scope) for each in way.arguments
            )
            if subjects(first, scope) or not is_result:  # After `g = njit(f)`, `g(x)` compiles nothing.
                self._give(first, scope, way)
        elif len(call.args) > 1 and scope.path(call.func) == "builtins.map" and decorator(first, scope):
            self.found.unseen += call.args[1:2]
        elif not is_called and inner and _is_open(first, scope):
            self._give(first, scope, inner)
        elif isinstance(first, ast.Name | ast.Attribute):
            given = [each for each in subjects(first, scope) if isinstance(each, Definition)]
            if given and may_compile_its_argument(call.func, scope):
                self.found.doubtful += [(call.func, each) for each in given]

    def _give(self, node: ast.expr, scope: Scope, way: Decorator) -> None:
        found = subjects(node, scope)
        for subject in found:
            self.note(node, subject, way)
        if not found and not _is_handed_in(node, scope):
            self.found.unseen.append(node)

    def _whole_module(self, call: ast.Call) -> None:
        way = Decorator(Role.COMPILED, [], self.module, _words(call, self.module))
        for statement in statements(self.module.node.body):
            if isinstance(statement, FunctionSyntax) and statement.lineno < call.lineno:
                definition = Definition(statement, self.module)
                if not any(written_decorators(definition)):
                    self.note(call, definition, way)

    def note(self, node: ast.expr, subject: Definition | Class, way: Decorator) -> None:
        """Note that `subject`, which `node` names, is given to a decorator."""
        if subject.scope.module != self.module:
            self.found.foreign.append((node, subject, way))
        elif isinstance(subject, Class):
            for method in _methods(subject) if way.role is Role.CLASS else ():
                self.found.ways[place_of(method.node)] = [way]
                self.found.classes[place_of(method.node)] = subject.node
            for base, inherited in _inherited(subject) if way.role is Role.CLASS else ():
                if inherited.scope.module == self.module:
                    self.found.ways.setdefault(place_of(inherited.node), [way])
                else:
                    self.found.doubtful.append((base, inherited))
        else:
            self.found.ways.setdefault(place_of(subject.node), []).append(way)
            if subject.node.name == "lambda" and subject not in self.found.lambdas:
                self.found.lambdas.append(subject)
            if way.role is Role.OVERLOAD:
                self._implementations(subject, way)

    def _implementations(self, chooser: Definition, way: Decorator) -> None:
        """What an `overload` returns is compiled, with its `jit_options`."""
        options = [(ast.keyword(None, w.value), s) for w, s in way.keywords if w.arg == "jit_options"]
        options += [(word, scope) for word, scope in way.keywords if word.arg == "inline"]
        inner = chooser.inner
        for statement in statements(chooser.node.body):
            value = statement.value if isinstance(statement, ast.Return) else None
            if value and not isinstance(value, ast.Constant):
                self._give(value, inner, Decorator(Role.COMPILED, [], inner, tuple(options)))


def _defined_in(body: list[ast.stmt], scope: Scope) -> Iterator[Definition | Class]:
    for statement in statements(body):
        if isinstance(statement, FunctionSyntax):
            yield Definition(statement, scope)
        elif isinstance(statement, ast.ClassDef):
            yield Class(statement, scope)
            yield from _defined_in(statement.body, scope)


def _words(call: ast.Call, scope: Scope) -> tuple[tuple[ast.keyword, Scope], ...]:
    return tuple((word, scope) for word in call.keywords)


def _methods(owner: Class) -> list[Definition]:
    return [Definition(s, owner.scope) for s in statements(owner.node.body) if isinstance(s, FunctionSyntax)]


def _inherited(heir: Class) -> Iterator[tuple[ast.expr, Definition]]:
    """The methods of its bases and of theirs, each with the base through which it comes."""
    for node in heir.node.bases:
        bases = [each for each in subjects(node, heir.scope) if isinstance(each, Class)]
        for base in bases:
            yield from ((node, method) for method in _methods(base))
            further = (each for inner in base.node.bases for each in subjects(inner, base.scope))
            bases += [each for each in further if isinstance(each, Class) and each not in bases]


def _is_open(node: ast.expr, scope: Scope) -> bool:
    """Whether an argument of a decorator may be a function that the source does not fix."""
    if not isinstance(node, ast.Name | ast.Attribute | ast.Subscript):
        return False
    return isinstance(scope.lookup(node), Unresolved) and not _SIGNATURE.search(ast.unparse(node))


def _is_handed_in(node: ast.expr, scope: Scope) -> bool:
    """Whether it is the first parameter of a wrapper, whose uses show what is compiled."""
    if isinstance(scope.node, ast.Module) or not isinstance(node, ast.Name):
        return False
    return node.id in [argument.arg for argument in parameters_of(scope.node.args)][:1]
