"""What a name outside a kernel stands for."""

from __future__ import annotations

import ast
import builtins
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from .binders import (
    SCOPES,
    FunctionSyntax,
    binders,
    imported_paths,
    paired,
    parameters_of,
    statements,
)
from .syntax import walk
from .text import Text

if TYPE_CHECKING:
    from .files import File


#: What these names mean where nothing binds them, as in one cell of a notebook or after `import *`.
_CUSTOMARY = {"np": "numpy", "numpy": "numpy", "nb": "numba", "numba": "numba", "math": "math"} | {
    name: f"numba.{name}" for name in ("njit", "jit", "guvectorize", "stencil", "cfunc", "prange")
}
_CUSTOMARY |= {
    name: f"numba.{name}"
    for stem in ("int", "uint")
    for name in (*(f"{stem}{width}" for width in (8, 16, 32, 64, "c", "p")), "float32", "float64", "boolean")
}
_CUSTOMARY["cuda"] = "numba.cuda"
#: Some of what `from numba.cuda import *` gives.
_OF_CUDA = re.compile(
    r"jit|grid(size|Dim)?|threadIdx|block(Idx|Dim)|laneid|warpsize|shared|local|const|atomic|cg|sync\w+|\w+_sync"
    r"|threadfence\w*|to_device|(device|pinned|mapped|managed)_array(_like)?"
)

_LIBRARIES = ("numpy", "numba", "cupy")


@dataclass(frozen=True)
class Reference:
    """A module or one of its members, by its full name, such as `numpy.zeros`."""

    path: str
    #: Its names, if it is a module of the project.
    module: Scope | None = None

    @property
    def is_library(self) -> bool:
        """Whether it is part of Python, NumPy, Numba or CuPy, rather than possibly the user's data."""
        package = self.path.partition(".")[0]
        return self.module is None and (package in _LIBRARIES or package in sys.stdlib_module_names)


@dataclass(frozen=True)
class Definition:
    """A `def`, with the scope around it."""

    node: FunctionSyntax
    scope: Scope
    #: Whether it is known to have been given to Numba, whatever its decorators say.
    is_compiled: bool = False
    #: The keywords that it was compiled with, if a running program shows them.
    options: Mapping[str, object] | None = field(default=None, compare=False)
    #: Whether it is no kernel, and is read only for its calls of kernels.
    is_host: bool = False
    #: Whether it stands for the statements at the top of the file that is its `scope`.
    is_top_level: bool = False
    #: Whether it is read as what a kernel calls, though it may be launched elsewhere.
    is_device_function: bool = False

    @property
    def inner(self) -> Scope:
        """The scope of its body."""
        return self.scope.inside(self.node)


@dataclass(frozen=True)
class Class:
    """A `class`, with the scope around it."""

    node: ast.ClassDef
    scope: Scope


@dataclass(frozen=True)
class Assigned:
    """A name that is bound once, to this expression."""

    node: ast.expr
    scope: Scope


@dataclass(frozen=True)
class Live:
    """An object in a running program."""

    value: object


@dataclass(frozen=True)
class Unresolved:
    """A name whose value the source does not fix. A volatile one may change while a kernel runs."""

    is_volatile: bool = False
    #: Some of what it may be.
    choices: tuple[Binding | Class, ...] = field(default=(), compare=False)


Binding: TypeAlias = Reference | Definition | Assigned | Live | Unresolved
_UNRESOLVED = Unresolved()


def choices_of(binding: Binding) -> list[Binding | Class]:
    """What a name may be, as far as that is known."""
    if not (isinstance(binding, Unresolved) and binding.choices):
        return [binding]
    nested = ([each] if isinstance(each, Class) else choices_of(each) for each in binding.choices)
    return [choice for group in nested for choice in group]


def _one_of(meanings: list[Binding]) -> Binding:
    return meanings[0] if len(set(meanings)) == 1 else Unresolved(choices=tuple(meanings))


class _Starred(NamedTuple):
    """What some `import *` may bind a name to, and whether one of them is sure to."""

    meanings: list[Binding]
    is_sure: bool


def imported(statement: ast.Import | ast.ImportFrom) -> dict[str, Reference]:
    """The names that an import binds."""
    return {name: Reference(path) for name, path in imported_paths(statement).items()}


class Scope:
    """The names of a module or function."""

    def __init__(
        self,
        node: ast.Module | FunctionSyntax,
        text: Text,
        outer: Scope | None = None,
        home: File | None = None,
    ) -> None:
        self.node = node
        self.text = text
        self.outer = outer
        #: The file that it is in. A function object has none, since the running program tells more.
        self.home: File | None = outer.home if outer else home
        self._bound: dict[str, Binding] = {}
        self._inner: dict[FunctionSyntax, Scope] = {}

    def inside(self, function: FunctionSyntax) -> Scope:
        """The scope of a function that is defined in this one."""
        if function not in self._inner:
            self._inner[function] = Scope(function, self.text, self)
        return self._inner[function]

    @property
    def module(self) -> Scope:
        return self.outer.module if self.outer else self

    @cached_property
    def binders(self) -> dict[str, list[ast.stmt | None]]:
        """As the function `binders`, with None for a parameter too."""
        found = binders(self.node.body, self.text)
        for argument in () if isinstance(self.node, ast.Module) else parameters_of(self.node.args):
            found.setdefault(argument.arg, []).append(None)
        return found

    @cached_property
    def volatile(self) -> frozenset[str]:
        """The names that are declared `global` or `nonlocal` and assigned, here or in a function within."""
        whole = 0, len(self.text.source.text)
        span = whole if isinstance(self.node, ast.Module) else self.text.span(self.node)
        if not self.text.declares_outer(*span):
            return frozenset()
        found: set[str] = set()
        for inner in walk(self.node):
            if isinstance(inner, SCOPES):
                lists = (s.names for s in statements(inner.body) if isinstance(s, ast.Global | ast.Nonlocal))
                if declared := {name for names in lists for name in names}:
                    found |= declared & binders(inner.body, self.text).keys()
        return frozenset(found)

    def assigns_attribute(self, name: str) -> bool:
        return name in self.module._assigned_attributes

    @cached_property
    def _assigned_attributes(self) -> frozenset[str]:
        """Each `name` in an `owner.name = ...` or a `setattr(owner, "name", ...)`, other than on `self`."""
        found = set()
        for node in walk(self.node):
            match node:
                case ast.Attribute(ctx=ast.Store() | ast.Del()) if getattr(node.value, "id", "") != "self":
                    found.add(node.attr)
                case ast.Call(args=[_, ast.Constant(str(name)), _]) if "setattr" in ast.unparse(node.func):
                    found.add(name)
        return frozenset(found)

    @cached_property
    def declared_global(self) -> frozenset[str]:
        found = (s.names for s in statements(self.node.body) if isinstance(s, ast.Global))
        return frozenset(name for names in found for name in names)

    def __eq__(self, other: object) -> bool:
        return type(other) is Scope and other.node is self.node

    def __hash__(self) -> int:
        return hash(self.node)

    def resolve(self, name: str) -> Binding:
        """What `name` stands for in a function that is defined in this scope."""
        if name in self.volatile:
            return Unresolved(is_volatile=True)
        if name in self.binders:
            if name not in self._bound:
                self._bound[name] = _UNRESOLVED  # For imports that go round in a circle.
                self._bound[name] = self._only_binding(name)
            return self._bound[name]
        if self.outer is None:
            return self._unbound(name)
        scope = self.outer
        while scope.outer is not None and name in self.declared_global:
            scope = scope.outer
        return scope.resolve(name)

    def _only_binding(self, name: str) -> Binding:
        found = self.binders[name]
        if len(found) > 1:
            found = [statement for statement in found if statement not in self._fallbacks] or found
            if not all(isinstance(statement, ast.Import | ast.ImportFrom) for statement in found):
                return Unresolved(choices=tuple(self._meaning(name, statement) for statement in found))
        meanings = [self._meaning(name, statement) for statement in found]
        if "*" not in self.binders:
            return _one_of(meanings)
        # After `import *`, only a later binding that is sure to run tells what a name is.
        line = max((each.lineno for each in found if each and each in self.node.body), default=0)
        later = [star for star in self._star_imports if star.lineno > line]
        if later and not isinstance(found[0], ast.Import | ast.ImportFrom):
            return Unresolved(choices=tuple(meanings))
        return _one_of([*meanings, *self._starred(name, later).meanings])

    @cached_property
    def _fallbacks(self) -> set[ast.stmt]:
        """The statements that stand in for Numba where it is not installed."""
        found: set[ast.stmt] = set()
        for statement in statements(self.node.body):
            if isinstance(statement, ast.Try):
                imports = (s for s in statement.body if isinstance(s, ast.Import | ast.ImportFrom))
                if any(r.path.partition(".")[0] == "numba" for s in imports for r in imported(s).values()):
                    found.update(s for handler in statement.handlers for s in statements(handler.body))
        return found

    def _meaning(self, name: str, statement: ast.stmt | None) -> Binding:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            return self.follow(imported(statement)[name])
        if isinstance(statement, ast.ClassDef):
            return Unresolved(choices=(Class(statement, self),))
        if isinstance(statement, FunctionSyntax):
            return Definition(statement, self)
        if isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value:
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            for target in targets:
                if value := paired(name, target, self._counted(target, statement.value)):
                    return Assigned(value, self)
        return _UNRESOLVED

    def _counted(self, target: ast.expr, value: ast.expr) -> ast.expr:
        """The `range` in `X, Y, Z = range(3)` as a tuple of its items. Any other value stays as it is."""
        match target, value:
            case ast.Tuple(names), ast.Call(ast.Name("range") as called, [ast.Constant(end)]):
                if end == len(names) and self.path(called) == "builtins.range":
                    return ast.Tuple([ast.copy_location(ast.Constant(k), value) for k in range(len(names))])
        return value

    def _unbound(self, name: str) -> Binding:
        stars = self._stars
        if name in ("min", "max") and set(stars) - {"numba.*", "numba.cuda.*", "math.*"}:
            return _UNRESOLVED  # NumPy's take an axis second.
        if starred := self._from_stars(name):
            return starred
        if hasattr(builtins, name):
            return Reference(f"builtins.{name}")
        if "numba.cuda.*" in stars and _OF_CUDA.fullmatch(name):
            return Reference(f"numba.cuda.{name}")
        if name in _CUSTOMARY:
            return Reference(_CUSTOMARY[name])
        return _UNRESOLVED

    def _from_stars(self, name: str) -> Binding | None:
        """What `import *` gives, as far as the project's files tell."""
        if not self._stars or name in self._bound:
            return None
        self._bound[name] = _UNRESOLVED
        try:
            meanings, is_sure = self._starred(name, self._star_imports)
        finally:
            del self._bound[name]
        if meanings and not is_sure and hasattr(builtins, name):
            meanings.append(Reference(f"builtins.{name}"))
        return _one_of(meanings) if meanings else None

    def _starred(self, name: str, stars: list[ast.ImportFrom]) -> _Starred:
        """What each of these may bind `name` to, back to the last that is sure to or is out of view."""
        meanings: list[Binding] = []
        for star in reversed(stars):
            path = imported(star)["*"].path
            module = self.home.module(path.removesuffix(".*")) if self.home else None
            if module is None and not Reference(path).is_library:
                return _Starred([*meanings, _UNRESOLVED] if meanings else [], False)
            if module and module._may_export(name) and (found := module._own(name)):
                meanings.append(found)
                if star in self.node.body and module._surely_exports(name):
                    return _Starred(meanings, True)
        return _Starred(meanings, False)

    def _may_export(self, name: str) -> bool:
        if "__all__" not in self.binders:
            return not name.startswith("_")
        return self._all is None or name in self._all

    def _surely_exports(self, name: str) -> bool:
        """Of a name that it has, and may export."""
        if "__all__" in self.binders:
            return self._all is not None
        if name in self.binders:
            return any(statement in self.node.body for statement in self.binders[name])
        self._bound[name] = _UNRESOLVED
        try:
            return self._starred(name, self._star_imports).is_sure
        finally:
            del self._bound[name]

    @cached_property
    def _all(self) -> set[object] | None:
        """The names in `__all__`, unless it is more than one display that nothing changes."""
        mentions = [node for node in walk(self.node) if isinstance(node, ast.Name) and node.id == "__all__"]
        match mentions, self.binders["__all__"]:
            case [_], [ast.Assign(value=ast.List(parts) | ast.Tuple(parts))]:
                names: set[object] = {part.value for part in parts if isinstance(part, ast.Constant)}
                return names if all(isinstance(part, ast.Constant) for part in parts) else None
        return None

    @cached_property
    def _star_imports(self) -> list[ast.ImportFrom]:
        return [star for star in self.binders.get("*", ()) if isinstance(star, ast.ImportFrom)]

    @cached_property
    def _stars(self) -> list[str]:
        """Such as `numpy.*`."""
        return [imported(star)["*"].path for star in self._star_imports]

    def _own(self, name: str) -> Binding | None:
        if name in self.binders or name in self.volatile:
            return self.resolve(name)
        return self._from_stars(name)

    def member(self, name: str) -> Binding | None:
        """An attribute of this module, if it is seen to have one."""
        found = self._own(name)
        is_open = found is None or (isinstance(found, Unresolved) and not found.choices)
        if is_open and self.home and (module := self.home.submodule(name)):
            return Reference(name, module)
        return found

    def follow(self, reference: Reference) -> Binding:
        """What an import leads to in the project's files, or else the reference itself."""
        owner, _, name = reference.path.rpartition(".")
        module = self.home.module(owner or name) if self.home else None
        if module is None:
            return reference
        return (module.member(name) or reference) if owner else Reference(name, module)

    def lookup(self, node: ast.expr, depth: int = 0) -> Binding:
        """What a name or an attribute of a module stands for."""
        if isinstance(node, ast.Name):
            return self.resolve(node.id)
        if not isinstance(node, ast.Attribute):
            return _UNRESOLVED
        owner = self.reference(node.value, depth)
        if owner is None:
            return _UNRESOLVED
        if owner.module is None:
            return Reference(f"{owner.path}.{node.attr}")
        if self.assigns_attribute(node.attr):
            return _UNRESOLVED
        return owner.module.member(node.attr) or _UNRESOLVED

    def reference(self, node: ast.expr, depth: int = 0) -> Reference | None:
        """The module or member of one that an expression names, through any aliases."""
        match node:
            case ast.Call(ast.Name(name) | ast.Attribute(attr=name), [ast.Constant(str(path)), *_]):
                # As in `import_module("numba")`, and the helpers for optional dependencies.
                return Reference(path) if "import" in name and path == "numba" else None
        binding = self.lookup(node, depth)
        if isinstance(binding, Assigned) and depth < 8:
            return binding.scope.reference(binding.node, depth + 1)
        return binding if isinstance(binding, Reference) else None

    def path(self, node: ast.expr) -> str:
        """The full name of the member of a library that an expression names, or an empty string."""
        found = self.reference(node)
        return found.path if found and found.module is None else ""

    def paths(self, node: ast.expr, depth: int = 0) -> set[str]:
        """The same for each thing that it may be, through branches and conditional expressions."""
        if isinstance(node, ast.IfExp):
            return self.paths(node.body, depth) | self.paths(node.orelse, depth)
        found: set[str] = set()
        for choice in choices_of(self.lookup(node)):
            if isinstance(choice, Assigned) and depth < 4:
                found |= choice.scope.paths(choice.node, depth + 1)
            else:
                found.add(choice.path if isinstance(choice, Reference) and choice.module is None else "")
        return found

    def imported_path(self, node: ast.expr) -> str:
        """The name of an expression as an import spells it, or an empty string."""
        if isinstance(node, ast.Attribute):
            owner = self.imported_path(node.value)
            return owner and f"{owner}.{node.attr}"
        if not isinstance(node, ast.Name):
            return ""
        if node.id not in self.binders and self.outer:
            return self.outer.imported_path(node)
        imports = (s for s in self.binders.get(node.id, ()) if isinstance(s, ast.Import | ast.ImportFrom))
        return next((imported(statement)[node.id].path for statement in imports), "")

    def definitions(self) -> Iterator[Definition]:
        """Every `def` in it, at any depth, in source order."""
        pending = list(statements(self.node.body))[::-1]
        while pending:
            statement = pending.pop()
            if isinstance(statement, ast.ClassDef):
                pending += list(statements(statement.body))[::-1]
            elif isinstance(statement, FunctionSyntax):
                yield Definition(statement, self)
                if self.text.segment(statement).count("def") > 1:
                    yield from self.inside(statement).definitions()
