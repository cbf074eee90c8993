"""Kernels that are not read: those of other frameworks, and those that Numba gets in another way."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterator

from ..tree import Omission
from .source.scopes import Assigned, Definition, Scope, statements

#: For each framework, the full names of the decorators and functions that make a kernel.
_MAKERS = {
    "Numba CUDA": r"(numba(_cuda)?\.)?cuda\.(decorators\.)?(jit|reduce)",
    "Numba": r"numba\.(\w+\.)*(n?jit|(gu)?vectorize|stencil|cfunc|jitclass|jit_module|register_jitable)"
    r"|numba\.(\w+\.)*(generated_jit|intrinsic|overload(_method|_attribute|_classmethod)?)",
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
    "jit|jitable|jitclass|jit_module|vectorize|stencil|func|reduce|[kK]ernel|Module|Program|pallas_call"
)
_MAX_ALIASES = 8


def _maker(node: ast.expr, scope: Scope, depth: int = 0) -> tuple[str, str] | None:
    """The framework and the full name of what an expression names, or gives options to."""
    if isinstance(node, ast.Call):
        is_partial = node.args and scope.path(node.func) == "functools.partial"
        return _maker(node.args[0] if is_partial else node.func, scope, depth)
    path = scope.path(node) or _as_written(node, scope)
    if found := _MAKER.fullmatch(path):
        return next(name for k, name in enumerate(_MAKERS) if found[f"_{k}"]), path
    binding = scope.resolve(node.id) if isinstance(node, ast.Name) else None
    if isinstance(binding, Assigned) and depth < _MAX_ALIASES:
        return _maker(binding.node, binding.scope, depth + 1)
    return None


def _as_written(node: ast.expr, scope: Scope) -> str:
    """`ti.kernel` tells enough where `ti` is not simply imported."""
    return scope.text.segment(node) if isinstance(node, ast.Attribute) else ""


def unread_kernels(module: Scope, is_read: Callable[[Definition], bool]) -> Iterator[Omission]:
    """Those that are made anywhere in a module."""
    aliases = [re.escape(name) for name in module.binders if _maker(ast.Name(name), module)]
    hint = re.compile(rf"@|(?:{'|'.join([_ENDINGS, *aliases])})\s*\(")
    pending = [(statement, module) for statement in statements(module.node.body)]
    for statement, scope in pending:
        has_hint = hint.search(module.text.source.text, *module.text.span(statement))
        if not isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            if has_hint and (value := getattr(statement, "value", None)):
                yield from _made_by_calls(value, scope, is_read)
        elif found := _decorated(statement, scope, is_read):
            yield found
        elif has_hint:
            inner = scope if isinstance(statement, ast.ClassDef) else Scope(statement, scope.text, scope)
            pending += [(part, inner) for part in statements(statement.body)]


def _decorated(
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef,
    scope: Scope,
    is_read: Callable[[Definition], bool],
) -> Omission | None:
    for decorator in node.decorator_list:
        framework, path = _maker(decorator, scope) or ("", "")
        # Another framework's kernel has accesses that a reading as plain Python does not see.
        is_covered = (
            framework == "Numba" and not isinstance(node, ast.ClassDef) and is_read(Definition(node, scope))
        )
        if framework and not is_covered:
            message = f"{node.name} is a {framework} kernel (@{path}), and is not checked"
            return Omission(*scope.text.span(decorator), message, node.name)
    return None


def _made_by_calls(
    value: ast.expr, scope: Scope, is_read: Callable[[Definition], bool]
) -> Iterator[Omission]:
    for call in ast.walk(value):
        if not (isinstance(call, ast.Call) and (maker := _maker(call.func, scope))):
            continue
        framework, path = maker
        first = call.args[0] if call.args else None
        binding = scope.resolve(first.id) if isinstance(first, ast.Name) else None
        if isinstance(binding, Definition):
            if framework != "Numba" or not is_read(binding):
                message = f"{binding.node.name} is made a {framework} kernel by a call, and is not checked"
                yield Omission(*scope.text.span(call), message, binding.node.name)
        elif _TAKES_TEXT.search(path) or isinstance(first, ast.Lambda):
            yield Omission(*scope.text.span(call), f"the {framework} kernel that {path} makes is not checked")
