"""Which expressions compile a function: Numba's decorators, their aliases and wrappers, and the user's."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from ..source.binders import own_expressions, parameters_of, statements
from ..source.scopes import Assigned, Binding, Class, Definition, Reference, Scope, Unresolved, choices_of
from ..source.syntax import walk


class Role(Enum):
    """What a decorator makes of a function."""

    MARKED = auto()  # Nothing: it only asks for a check.
    COMPILED = auto()
    GPU = auto()  # A kernel or a device function of `cuda.jit`.
    UFUNC = auto()
    GUFUNC = auto()
    STENCIL = auto()
    OVERLOAD = auto()  # The function picks an implementation, and that is compiled.
    CLASS = auto()
    MODULE = auto()  # `jit_module`, which compiles the functions above it.


_ROLES = {
    **dict.fromkeys(("njit", "jit", "cfunc", "register_jitable"), Role.COMPILED),
    **dict.fromkeys(("overload", "overload_method", "overload_attribute"), Role.OVERLOAD),
    **dict.fromkeys(("overload_classmethod", "generated_jit"), Role.OVERLOAD),
    "vectorize": Role.UFUNC,
    "guvectorize": Role.GUFUNC,
    "stencil": Role.STENCIL,
    "jitclass": Role.CLASS,
    "jit_module": Role.MODULE,
}
_OF_NUMBA = re.compile(
    r"numba\.(?:(?:core|np|ufunc|decorators|extending|experimental|stencils?|jitclass)\.)*(\w+)"
)
_MARKER = re.compile(r"polyregion\.affine\.(?:python\.)?kernel")
SIGNATURE_KEYWORDS = (
    "signature_or_function",
    "signature",
    "func_or_sig",
    "ftylist_or_function",
    "sig",
    "spec",
)
_MAX_DEPTH = 12
#: As `**options` of which nothing is known.
_UNSEEN_OPTIONS = ast.keyword(None, ast.Constant(None))


class Decorator(NamedTuple):
    """Something that makes a kernel of a function, with the arguments that it has been given."""

    role: Role
    arguments: list[ast.expr]
    #: That of the `arguments`.
    scope: Scope
    #: Each with the scope that it is written in. A later one overrides an earlier one.
    keywords: tuple[tuple[ast.keyword, Scope], ...] = ()
    #: Whether it has had its options, so that the next call gives it the function.
    has_options: bool = False
    #: Whether it is the user's own, whose arguments need not be Numba's.
    is_wrapper: bool = False
    #: Whether a call of the result is known to be a call of the function, with the same arguments.
    is_transparent: bool = True
    #: Whether an exception in the function may not reach its caller.
    hides_errors: bool = False


@lru_cache(maxsize=4096)
def numba_role(path: str) -> Role | None:
    if path in ("numba.cuda.jit", "numba.cuda.decorators.jit"):
        return Role.GPU
    found = _OF_NUMBA.fullmatch(path)
    return _ROLES.get(found[1]) if found else None


def decorator(node: ast.expr, scope: Scope, depth: int = 0) -> Decorator | None:
    """What an expression is, if it makes kernels."""
    if depth > _MAX_DEPTH:
        return None
    if isinstance(node, ast.Call):
        return _called(node, scope, depth)
    if isinstance(node, ast.IfExp):
        return _one_of([decorator(arm, scope, depth + 1) for arm in (node.body, node.orelse)])
    if isinstance(node, ast.Lambda):
        return _wrapper(Definition(scope.text.as_def(node), scope), depth)
    if not isinstance(node, ast.Name | ast.Attribute):
        return None
    found = _one_of([_bound(choice, scope, depth) for choice in choices_of(scope.lookup(node))])
    if found is None and scope.home and _is_configured(node, scope, scope.home.project.kernel_decorators):
        keywords = ((_UNSEEN_OPTIONS, scope),)
        return Decorator(Role.COMPILED, [], scope, keywords, is_wrapper=True)
    return found


def _bound(binding: Binding | Class, scope: Scope, depth: int) -> Decorator | None:
    if isinstance(binding, Assigned):
        return decorator(binding.node, binding.scope, depth + 1)
    if isinstance(binding, Definition):
        return _wrapper(binding, depth)
    if not isinstance(binding, Reference):
        return None
    role = Role.MARKED if _MARKER.fullmatch(binding.path) else numba_role(binding.path)
    hides_errors = role is Role.GUFUNC or binding.path.endswith(".cfunc")
    return Decorator(role, [], scope, hides_errors=hides_errors) if role else None


def _one_of(choices: list[Decorator | None]) -> Decorator | None:
    """A choice that does not compile is taken to stand in for Numba where that is switched off."""
    found = [choice for choice in choices if choice]
    return merged(found) if found else None


def merged(choices: list[Decorator]) -> Decorator:
    """What holds of a function that is compiled in each of several ways."""
    first = choices[0]
    if len(choices) == 1:
        return first
    columns = zip(*(choice.arguments for choice in choices), strict=False)
    arguments = [_either(column, is_signature=k == 0) for k, column in enumerate(columns)]
    written = [{word.arg: ast.dump(word.value) for word, _ in choice.keywords} for choice in choices]
    keywords = []
    for word, scope in (pair for choice in choices for pair in choice.keywords):
        is_shared = all(each.get(word.arg) == ast.dump(word.value) for each in written)
        keywords.append((word if is_shared else ast.keyword(word.arg, ast.Tuple([])), scope))
    # One compilation with threads is enough for a race.
    keywords += [pair for choice in choices for pair in choice.keywords if _asks_for_threads(pair[0])]
    is_transparent = all(choice.is_transparent and choice.role is first.role for choice in choices)
    first = first._replace(hides_errors=any(choice.hides_errors for choice in choices))
    return first._replace(arguments=arguments, keywords=tuple(keywords), is_transparent=is_transparent)


def _either(nodes: tuple[ast.expr, ...], is_signature: bool) -> ast.expr:
    if len(set(map(ast.dump, nodes))) == 1:
        return nodes[0]
    return ast.List(list(nodes)) if is_signature else ast.Constant(None)


def _asks_for_threads(word: ast.keyword) -> bool:
    return word.arg == "parallel" and isinstance(word.value, ast.Constant) and word.value.value is True


def _is_configured(node: ast.expr, scope: Scope, names: Sequence[str]) -> bool:
    """Whether `kernel-decorators` names it, or the object that it is an attribute of."""
    if not names or not isinstance(node, ast.Name | ast.Attribute):
        return False
    spellings = [ast.unparse(node), scope.imported_path(node)]
    if any(f".{spelling}".endswith(f".{name}") for spelling in spellings for name in names):
        return True
    meanings = [choice for choice in choices_of(scope.lookup(node)) if not isinstance(choice, Unresolved)]
    if any(choice in meanings for name in names for choice in choices_of(scope.follow(Reference(name)))):
        return True
    if not isinstance(node, ast.Attribute):
        return False
    return _is_configured(node.value, scope, [name.removesuffix(f".{node.attr}") for name in names])


def _called(node: ast.Call, scope: Scope, depth: int) -> Decorator | None:
    """`njit(...)`, `partial(njit, ...)`, `getattr(numba, "njit")` or `cc.export(name, signature)`."""
    function, arguments, path = node.func, node.args, scope.path(node.func)
    match node:
        case ast.Call(args=[owner, ast.Constant(str(name)), *_]) if path == "builtins.getattr":
            return decorator(ast.Attribute(owner, name), scope, depth + 1)
        case ast.Call(ast.Attribute(owner, "export"), [_, signature]) if _is_ahead_of_time(owner, scope):
            return Decorator(Role.COMPILED, [signature], scope, has_options=True)
    if arguments and path == "functools.partial":
        inner = decorator(arguments[0], scope, depth + 1)
        return inner and _given(inner, arguments[1:], node.keywords, scope)
    inner = decorator(function, scope, depth + 1)
    if inner is None or _is_applied(inner, node, scope):
        return None
    return _given(inner, arguments, node.keywords, scope)._replace(has_options=True)


def _is_ahead_of_time(node: ast.expr, scope: Scope) -> bool:
    made = scope.lookup(node)
    if not (isinstance(made, Assigned) and isinstance(made.node, ast.Call)):
        return False
    return made.scope.path(made.node.func) in ("numba.pycc.CC", "numba.pycc.cc.CC")


def _given(inner: Decorator, arguments: list[ast.expr], words: list[ast.keyword], scope: Scope) -> Decorator:
    if inner.is_wrapper:
        words = [word for word in words if _is_forwarded(word, inner)]
        if [type(argument) for argument in inner.arguments] == [ast.Starred]:
            inner = inner._replace(arguments=[])
        else:
            arguments = []
    arguments = [*arguments, *(word.value for word in words if word.arg in SIGNATURE_KEYWORDS)]
    if arguments:
        inner = inner._replace(arguments=[*inner.arguments, *arguments], scope=scope)
    return inner._replace(keywords=(*inner.keywords, *((word, scope) for word in words)))


def _is_forwarded(word: ast.keyword, wrapper: Decorator) -> bool:
    """Whether a wrapper hands a keyword on to Numba, as `parallel=parallel` or in `**options`."""
    return any(
        own.arg is None or own.arg == word.arg == getattr(own.value, "id", None)
        for own, _ in wrapper.keywords
    )


def _is_applied(inner: Decorator, call: ast.Call, scope: Scope) -> bool:
    """Whether a call gives a decorator its function, and not options."""
    if not call.args:
        return False
    return inner.has_options or (inner.role is not Role.OVERLOAD and bool(subjects(call.args[0], scope)))


def application(call: ast.Call, scope: Scope, depth: int = 0) -> Decorator | None:
    """How the first argument is compiled by a call such as `njit(f)` or `njit(...)(f)`."""
    inner = decorator(call.func, scope, depth + 1) if call.args else None
    if inner is None or not _is_applied(inner, call, scope):
        return None
    return _given(inner, call.args[1:], call.keywords, scope)


def subjects(node: ast.expr, scope: Scope, depth: int = 0) -> list[Definition | Class]:
    """The functions and classes that an expression may be."""
    if depth > _MAX_DEPTH:
        return []
    if isinstance(node, ast.Lambda):
        return [Definition(scope.text.as_def(node), scope)]
    if isinstance(node, ast.IfExp):
        return subjects(node.body, scope, depth + 1) + subjects(node.orelse, scope, depth + 1)
    if isinstance(node, ast.Attribute) and node.attr == "py_func":
        return subjects(node.value, scope, depth + 1)
    if isinstance(node, ast.Call):
        return _made_by(scope.lookup(node.func), depth)
    found: list[Definition | Class] = []
    for choice in choices_of(scope.lookup(node)):
        if isinstance(choice, Definition | Class):
            found.append(choice)
        elif isinstance(choice, Assigned):
            found += subjects(choice.node, choice.scope, depth + 4)
    return found


def _made_by(factory: Binding, depth: int) -> list[Definition | Class]:
    """What a plain function returns, if that is always a function of the project that is not compiled yet."""
    if not isinstance(factory, Definition) or factory.node.decorator_list:
        return []
    inner = factory.inner
    returned = [s.value for s in statements(factory.node.body) if isinstance(s, ast.Return) and s.value]
    found = [subjects(value, inner, depth + 4) for value in returned]
    made = [subject for some in found for subject in some]
    return made if all(found) and not any(subject.node.decorator_list for subject in made) else []


def calls_in(scope: Scope) -> list[ast.Call]:
    """Those in the statements of one scope."""
    known = scope.home.cache if scope.home else {}
    if (calls_in, scope.node) not in known:
        nodes = (node for statement in statements(scope.node.body) for node in own_expressions(statement))
        parts = (part for node in nodes for part in walk(node))
        known[calls_in, scope.node] = [part for part in parts if isinstance(part, ast.Call)]
    calls: list[ast.Call] = known[calls_in, scope.node]
    return calls


def _wrapper(definition: Definition, depth: int) -> Decorator | None:
    """A function of the user's that compiles its first argument, or returns something that does."""
    home, key = definition.scope.home, (_wrapper, definition.node)
    if home is None:
        return None
    if key not in home.cache:
        home.cache[key] = None
        found = _wrapped(definition, definition.inner, depth)
        home.cache[key] = found and found._replace(is_wrapper=True, has_options=False)
    wrapper: Decorator | None = home.cache[key]
    return wrapper


def _wrapped(definition: Definition, inner: Scope, depth: int) -> Decorator | None:
    first = [argument.arg for argument in parameters_of(definition.node.args)][:1]
    returned = [s.value for s in statements(definition.node.body) if isinstance(s, ast.Return) and s.value]
    compiling: dict[ast.expr, Decorator] = {}
    for call in calls_in(inner):
        if call.args and [getattr(call.args[0], "id", None)] == first and _takes_function(call, returned):
            found = decorator(call.func, inner, depth + 1)
            if found and found.role is not Role.OVERLOAD:
                compiling[call] = _given(found, call.args[1:], call.keywords, inner)
    makers = {node: decorator(node, inner, depth + 1) for node in returned if node not in compiling}
    found = _one_of([*compiling.values(), *makers.values()])
    if found is None:
        return None
    results = [_assigned(node, inner) for node in returned if not makers.get(node)]
    is_plain = all(node in compiling or [getattr(node, "id", None)] == first for node in results)
    is_plain &= bool(returned) and all(len(inner.binders[name]) == 1 for name in first)
    return found._replace(is_transparent=found.is_transparent and is_plain)


def _takes_function(call: ast.Call, returned: list[ast.expr]) -> bool:
    """In `def fast(signature): return njit(signature)`, the parameter is no function."""
    name = getattr(call.args[0], "id", "")
    return call not in returned or isinstance(call.func, ast.Call) or not name.startswith(("sig", "spec"))


def _assigned(node: ast.expr, scope: Scope) -> ast.expr:
    binding = scope.lookup(node)
    return binding.node if isinstance(binding, Assigned) else node
