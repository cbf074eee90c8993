"""Data flows one way, no analysis knows an op by name, and the public names are documented."""

import ast
import importlib
import inspect
import tomllib
from importlib.util import resolve_name

import networkx as nx
import pytest
from manual import documented_names
from support import ROOT

SOURCES = sorted(path for top in ("affine", "analysis") for path in (ROOT / top).rglob("*.py"))
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path for path in SOURCES
}

FRONT_ENDS = "affine.mlir", "affine.python", "affine.builder", "affine.reading"
ANALYSES = (
    "analysis.regions",
    "analysis.bounds",
    "analysis.dependences",
    "analysis.comparison",
    "analysis.threads",
)
PRESENTATION = "analysis.lint", "analysis.cli", "analysis.notebook"
DISPLAY_LIBRARIES = "matplotlib", "IPython", "ipywidgets"
#: What works on a tree, and so comes after it.
AFTER_TREE = *FRONT_ENDS, "affine.passes", "affine.runtime", "affine.outline", "affine.targets"
#: What no analysis needs: it takes a tree, and gives an answer.
NOT_FOR_ANALYSES = *FRONT_ENDS, "affine.runtime", *PRESENTATION, *DISPLAY_LIBRARIES
#: Each imports only from those before it.
PYTHON_PARTS = [
    f"affine.python.{name}"
    for name in ("source", "translation", "numba", "numpy", "expressions", "statements", "cuda")
]
#: What each part must not import.
FORBIDDEN = {
    "affine": ("analysis", "islpy", "networkx"),
    "affine.text": ("affine.algebra", "affine.tree", *AFTER_TREE),
    "affine.algebra": ("affine.tree", *AFTER_TREE),
    "affine.tree": AFTER_TREE,
    "affine.passes": (*FRONT_ENDS, "affine.runtime"),
    "affine.mlir": ("affine.python", "affine.builder", "affine.runtime", "numpy"),
    "affine.python": ("affine.mlir", "affine.builder", "affine.runtime", "numpy"),
    **{part: PYTHON_PARTS[position + 1 :] for position, part in enumerate(PYTHON_PARTS[:-1])},
    "affine.runtime": ("affine.passes",),  # It runs what was written, so that it can test the passes.
    "analysis.presburger": (
        "affine.tree",
        "affine.passes",
        "analysis.model",
        *ANALYSES,
        "analysis.transforms",
        *NOT_FOR_ANALYSES,
    ),
    "analysis.model": (*ANALYSES, "analysis.transforms", *NOT_FOR_ANALYSES),
    **dict.fromkeys(ANALYSES, ("analysis.transforms", *NOT_FOR_ANALYSES)),
    "analysis.transforms": NOT_FOR_ANALYSES,
    "analysis.lint": ("analysis.cli", "analysis.notebook", *DISPLAY_LIBRARIES),
    "analysis.cli": ("analysis.notebook", *DISPLAY_LIBRARIES),
    "analysis.notebook": ("analysis.cli",),
}
#: `python -m polyregion.analysis.lint` is the command line. Nothing imports it.
ENTRY_POINT = "analysis.lint.__main__"
#: Imported only when an HTML report has an overflow to draw.
PICTURES = "analysis.cli.commands.check", "analysis.notebook.snapshots"


def is_within(module, *parts):
    return any(module == part or module.startswith(f"{part}.") for part in parts)


def executed_nodes(node):
    """All of a syntax tree, functions included, but for what only a type checker reads."""
    yield node
    children = ast.iter_child_nodes(node)
    if isinstance(node, ast.If) and ast.unparse(node.test) in ("TYPE_CHECKING", "typing.TYPE_CHECKING"):
        children = node.orelse
    for child in children:
        yield from executed_nodes(child)


def imported_modules(text, package):
    """`from p import x` imports the module `p.x` if there is one, and otherwise `p`."""
    for node in executed_nodes(ast.parse(text)):
        if isinstance(node, ast.Import):
            yield from (alias.name.removeprefix("polyregion.") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parent = resolve_name("." * node.level + (node.module or ""), f"polyregion.{package}")
            for alias in node.names:
                child = f"{parent}.{alias.name}".removeprefix("polyregion.")
                yield child if child in MODULES else parent.removeprefix("polyregion.")


@pytest.fixture(scope="module")
def imports():
    graph = nx.DiGraph()
    for module, path in MODULES.items():
        package = ".".join(path.relative_to(ROOT).parts[:-1])
        graph.add_edges_from((module, imported) for imported in imported_modules(path.read_text(), package))
    return graph


def test_which_imports_count():
    text = """
from . import rules, NAME
from polyregion import affine
if TYPE_CHECKING:
    from . import baseline
class Shown:
    def _repr_html_(self):
        from ..notebook.magic import name
        import numpy
"""
    wanted = {"analysis.lint.rules", "analysis.lint", "affine", "analysis.notebook.magic", "numpy"}
    assert set(imported_modules(text, "analysis.lint")) == wanted


@pytest.mark.parametrize("part", FORBIDDEN)
def test_import_directions(imports, part):
    edges = [(user, used) for user, used in imports.edges if is_within(user, part) and user != ENTRY_POINT]
    edges = [edge for edge in edges if edge != PICTURES]
    assert edges
    assert [(user, used) for user, used in edges if is_within(used, *FORBIDDEN[part])] == []


def test_presburger_does_not_reach_the_tree_through_the_public_package(imports):
    assert [user for user in imports.predecessors("affine") if is_within(user, "analysis.presburger")] == []


def test_there_is_no_import_cycle(imports):
    tangles = [
        imports.subgraph(group) for group in nx.strongly_connected_components(imports) if len(group) > 1
    ]
    assert [" -> ".join(user for user, _ in nx.find_cycle(tangle)) for tangle in tangles] == []


#: Other things have names too, so an op is known by what its variable or attribute is called.
OP_WORDS = {"op", "node", "access", "parent", "owner", "child", "terminator", "call", "view", "definition"}


def is_op_name(node):
    if not (isinstance(node, ast.Attribute) and node.attr == "name"):
        return False
    last_word = ast.unparse(node.value).replace(".", "_").rpartition("_")[2]
    return last_word in OP_WORDS


def inspected(node):
    """What an expression or statement looks into. Putting a name in a message is not looking into it."""
    match node:
        case ast.Compare(left=left, comparators=comparators):
            return [left, *comparators]
        case ast.Subscript(value=value, slice=key):
            return [value, key]
        case ast.Match(subject=subject):
            return [subject]
        case ast.Call(func=ast.Attribute(attr="get" | "match" | "search" | "fullmatch"), args=arguments):
            return arguments
        case ast.Attribute(value=value):
            return [value]
    return []


def guesses(text):
    """The lines that decide something by an op's name, its syntax or its language."""
    for node in ast.walk(ast.parse(text)):
        asks_origin = isinstance(node, ast.Attribute) and node.attr in ("language", "syntax")
        if asks_origin or any(map(is_op_name, inspected(node))):
            yield node.lineno


@pytest.mark.parametrize(
    "text",
    ['op.name == "a.b"', '"call" in node.name', 'loop.op.name.endswith(".yield")', "op.name[:3]", "RULES[op.name]", "RULES.get(inner_op.name)", "match op.name:\n case 'a': pass", "f.source.language", "op.syntax"],
)  # fmt: skip
def test_a_guess_is_noticed(text):
    assert list(guesses(text)) == [1]


@pytest.mark.parametrize("part", ["analysis.model", *ANALYSES, "analysis.transforms", *PRESENTATION])
def test_no_analysis_asks_for_a_name_or_a_language(part):
    paths = [path for module, path in MODULES.items() if is_within(module, part)]
    assert paths
    assert [f"{path.relative_to(ROOT)}:{line}" for path in paths for line in guesses(path.read_text())] == []


def test_every_package_is_installed():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    assert set(listed) == {".".join(("polyregion", *path.relative_to(ROOT).parts[:-1])) for path in SOURCES}


@pytest.mark.parametrize("package", ["affine", "affine.runtime", "analysis", "analysis.notebook"])
def test_public_names_have_docstrings_and_are_in_the_manual(package):
    module = importlib.import_module(f"polyregion.{package}")
    assert [name for name in module.__all__ if not inspect.getdoc(getattr(module, name))] == []
    # IPython calls `load_ipython_extension`; no user writes it.
    assert set(module.__all__) - documented_names((ROOT / "docs").glob("*.md")) <= {"load_ipython_extension"}
