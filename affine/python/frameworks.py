"""Kernels that are not read: those of other frameworks, and those of Numba that are out of view."""

from __future__ import annotations

import ast
import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence

from ..tree import Omission
from .numba.compilations import (
    compilations,
    decorators,
    is_heeded,
    is_known_compiled,
    role_of,
    written_decorators,
)
from .numba.decorators import Role, numba_role
from .numba.doubts import has_subscripts, may_compile
from .source.binders import statements
from .source.scopes import Assigned, Class, Definition, Scope
from .source.syntax import walk

#: For each framework, the full names of the decorators and functions that make a kernel.
_MAKERS = {
    "Numba CUDA": r"(numba(_cuda)?\.)?cuda\.(decorators\.)?(jit|reduce)",
    "Numba": r"numba\.(\w+\.)*(n?jit|(gu)?vectorize|stencil|cfunc|jitclass|jit_module|register_jitable)"
    r"|numba\.(\w+\.)*(generated_jit|intrinsic|lower_builtin|overload(_method|_attribute|_classmethod)?)",
    "numba-dpex": r"numba_dpex\.(\w+\.)*(kernel|dpjit|func|device_func)",
    "Triton": r"triton\.(\w+\.)*jit",
    "Taichi": r"(taichi|gstaichi|ti)\.(kernel|func|pyfunc|real_func)",
    "Warp": r"(warp|wp)\.(kernel|func|func_native|func_grad|Kernel)",
    "CuPy": r"cupyx\.jit\.rawkernel|cupy\.(Raw(Kernel|Module)|(Elementwise|Reduction)Kernel)",
    "PyCUDA": r"pycuda\.(\w+\.)*(SourceModule|(Elementwise|Reduction)Kernel)",
    "PyOpenCL": r"pyopencl\.(\w+\.)*(Program|(Elementwise|Reduction)Kernel)",
    "Pallas": r"jax\.experimental\.pallas\.pallas_call",
    "TVM": r"tvm\.script\.(\w+\.)*prim_func",
    "TileLang": r"tilelang\.(\w+\.)*(jit|prim_func)",
    "CuTe": r"cutlass\.cute\.(kernel|jit)",
    "cuTile": r"cuda\.tile\.(kernel|function)",
    "Helion": r"helion\.(kernel|jit)",
    "NKI": r"(neuronxcc\.)?nki\.(jit|baremetal)",
    "MLX": r"mlx\.core\.fast\.(metal|cuda)_kernel",
    "PyKokkos": r"pykokkos\.(workunit|function)",
    "DaCe": r"dace\.(program|method)",
    "Exo": r"exo\.(proc|instr)",
    "Cython": r"cython\.(boundscheck|cfunc|ccall|compile|locals|inline)",
    "Transonic": r"transonic\.(boost|jit)",
}
_MAKER = re.compile("|".join(f"(?P<_{k}>{pattern})" for k, pattern in enumerate(_MAKERS.values())))
#: Makers that are no decorators, so that each call of one makes a kernel.
_TAKES_TEXT = re.compile(r"\.([A-Z]\w*|\w+_kernel|pallas_call|jit_module)$")
#: How the names of the makers that are called end. Other statements need not be searched.
_ENDINGS = (
    *("jit", "jitable", "jitclass", "jit_module", "vectorize", "stencil", "func", "reduce"),
    *("kernel", "Kernel", "Module", "Program", "pallas_call"),
)
_MAX_ALIASES = 8
_WRITTEN_DECORATOR = re.compile(r"^\s*@[\w.]*(jit|jitable|vectorize|stencil)\b", re.M)


def _maker(node: ast.expr, scope: Scope, depth: int = 0) -> tuple[str, str] | None:
    """The framework and the full name of what an expression names, or gives options to."""
    if isinstance(node, ast.Call):
        is_partial = node.args and scope.path(node.func) == "functools.partial"
        return _maker(node.args[0] if is_partial else node.func, scope, depth)
    path = scope.path(node) or _as_written(node, scope)
    if found := _MAKER.fullmatch(path):
        return next(name for k, name in enumerate(_MAKERS) if found[f"_{k}"]), path
    binding = scope.lookup(node)
    if isinstance(binding, Assigned) and depth < _MAX_ALIASES:
        return _maker(binding.node, binding.scope, depth + 1)
    return None


def _as_written(node: ast.expr, scope: Scope) -> str:
    """`ti.kernel` tells enough where `ti` is not simply imported."""
    return scope.text.segment(node) if isinstance(node, ast.Attribute) else ""


def unread_kernels(module: Scope, is_read: Callable[[Definition], bool]) -> Iterator[Omission]:
    """Those that are made anywhere in a module."""
    yield from _out_of_view(module, is_read)
    yield from _in_strings(module)
    aliases = [name for name in module.binders if _maker(ast.Name(name), module)]
    hints = _hints(module.text.source.text, (*_ENDINGS, *aliases))
    pending = [(statement, module) for statement in statements(module.node.body)]
    for statement, scope in pending:
        start, end = module.text.span(statement)
        has_hint = bisect_left(hints, start) < bisect_left(hints, end)
        if not isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            if has_hint and (value := getattr(statement, "value", None)):
                yield from _made_by_calls(value, scope, is_read)
        elif found := _decorated(statement, scope, is_read):
            yield found
        elif has_hint:
            inner = scope if isinstance(statement, ast.ClassDef) else scope.inside(statement)
            pending += [(part, inner) for part in statements(statement.body)]


def _hints(text: str, endings: Sequence[str]) -> list[int]:
    """Where a text has an `@`, or seems to call a name that ends in one of these ways."""
    # A search for each is far quicker than one for any of them.
    patterns = ["@", *(rf"{re.escape(ending)}\s*\(" for ending in endings)]
    return sorted(found.start() for pattern in patterns for found in re.finditer(pattern, text))


def _decorated(
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef,
    scope: Scope,
    is_read: Callable[[Definition], bool],
) -> Omission | None:
    for decorator in node.decorator_list:
        framework, path = _maker(decorator, scope) or ("", "")
        # Another framework's kernel has accesses that a reading as plain Python does not see.
        is_covered = (framework == "Numba" or numba_role(path)) and _is_covered(node, scope, is_read)
        if framework and not is_covered:
            message = f"{node.name} is a {framework} kernel (@{path}), and is not checked"
            return Omission(*scope.text.span(decorator), message, node.name)
    return None if isinstance(node, ast.ClassDef) else _perhaps_compiled(Definition(node, scope), is_read)


def _is_covered(
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef,
    scope: Scope,
    is_read: Callable[[Definition], bool],
) -> bool:
    """Whether what Numba compiles of it is read."""
    if isinstance(node, ast.ClassDef):
        return any(written_decorators(Class(node, scope)))
    return is_read(Definition(node, scope)) or role_of(Definition(node, scope)) is Role.OVERLOAD


def _perhaps_compiled(definition: Definition, is_read: Callable[[Definition], bool]) -> Omission | None:
    node, scope = definition.node, definition.scope
    if is_read(definition) or role_of(definition) is Role.OVERLOAD:
        return None
    if any(decorators(definition)):
        return Omission(
            *scope.text.span(node), f"{node.name} is a Numba kernel, and is not checked", node.name
        )
    if not (node.decorator_list and scope.home and has_subscripts(node)):
        return None
    doubtful = next((each for each in node.decorator_list if may_compile(each, scope)), None)
    if doubtful is None or not scope.home.is_near_numba(scope.text):
        return None
    name = scope.text.quote(*scope.text.span(doubtful.func if isinstance(doubtful, ast.Call) else doubtful))
    message = f"{node.name} is not checked, though @{name} may compile it; see kernel-decorators"
    return Omission(*scope.text.span(doubtful), message, node.name)


def _out_of_view(module: Scope, is_read: Callable[[Definition], bool]) -> Iterator[Omission]:
    """What is compiled here, but has no source or has it in a file that does not check it."""
    found, text = compilations(module), module.text
    unseen = list(found.unseen)
    for node, subject, _ in found.foreign:
        if any(written_decorators(subject)):
            continue
        if module.home is None or not module.home.project.is_checked(subject.scope):
            unseen.append(node)
        elif not is_heeded(node, module, subject):
            span = text.span(node)
            lack = "see compiled in this way" if is_known_compiled(subject) else "take for a kernel"
            yield Omission(*span, f"Numba compiles {text.quote(*span)}, which its own file does not {lack}")
    for span in map(text.span, unseen):
        yield Omission(*span, f"Numba compiles {text.quote(*span)}, whose source is in no checked file")
    for node, definition in found.doubtful:
        if has_subscripts(definition.node) and not is_read(definition):
            span, name = text.span(node), definition.node.name
            yield Omission(*span, f"{name} is not checked, though {text.quote(*span)} may compile it")


def _in_strings(module: Scope) -> Iterator[Omission]:
    """Each `exec` of a file that has the text of a kernel in a string, other than a docstring."""
    if not re.search(r"exec\b", module.text.source.text):
        return
    nodes = list(walk(module.node))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    constants = (node.value for node in nodes if isinstance(node, ast.Constant) and node not in docstrings)
    if not any(isinstance(text, str) and _WRITTEN_DECORATOR.search(text) for text in constants):
        return
    for node in nodes:
        match node:
            case ast.Call(ast.Name("exec")):
                yield Omission(*module.text.span(node), "a kernel that exec makes of a string is not checked")


def _made_by_calls(
    value: ast.expr, scope: Scope, is_read: Callable[[Definition], bool]
) -> Iterator[Omission]:
    for call in walk(value):
        if not (isinstance(call, ast.Call) and (maker := _maker(call.func, scope))):
            continue
        framework, path = maker
        if numba_role(path):
            continue  # Its function is read, or listed where it is defined or is out of view.
        first = call.args[0] if call.args else None
        binding = scope.resolve(first.id) if isinstance(first, ast.Name) else None
        if isinstance(binding, Definition):
            if framework != "Numba" or not is_read(binding):
                message = f"{binding.node.name} is made a {framework} kernel by a call, and is not checked"
                yield Omission(*scope.text.span(call), message, binding.node.name)
        elif _TAKES_TEXT.search(path) or isinstance(first, ast.Lambda):
            yield Omission(*scope.text.span(call), f"the {framework} kernel that {path} makes is not checked")
