"""Data flows one way, the packages are all listed, and the public names are documented."""

import ast
import importlib
import inspect
import tomllib
from importlib.util import resolve_name

import pytest
from support import ROOT

SOURCES = sorted(path for top in ("affine", "analysis") for path in (ROOT / top).rglob("*.py"))
LATER = "analysis.lint", "analysis.notebook"
ANALYSES = "analysis.regions", "analysis.bounds", "analysis.dependences"
FRONT_ENDS = "affine.mlir", "affine.python", "affine.builder"
#: What each part must not import.
FORBIDDEN = {
    "affine": ("analysis", "islpy", "networkx"),
    "affine.tree": (*FRONT_ENDS, "affine.runtime"),
    "affine.mlir": ("affine.python", "affine.runtime", "numpy"),
    "affine.python": ("affine.mlir", "affine.runtime", "numpy"),
    "analysis.model": (*ANALYSES, *LATER, *FRONT_ENDS, "affine.runtime"),
    **dict.fromkeys(ANALYSES, (*LATER, *FRONT_ENDS, "affine.runtime")),
    "analysis.lint": ("analysis.notebook", "matplotlib", "IPython", "ipywidgets"),
}


def imports(path):
    """What a file imports, apart from the display that a notebook asks an object for."""
    package = ".".join(("polyregion", *path.relative_to(ROOT).parts[:-1]))
    pending = [ast.parse(path.read_text())]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)
        elif getattr(node, "name", None) != "_repr_html_":
            pending += ast.iter_child_nodes(node)


@pytest.mark.parametrize("part", FORBIDDEN)
def test_import_directions(part):
    paths = [path for path in SOURCES if ROOT / part.replace(".", "/") in path.parents]
    found = {(path.name, f"{name.removeprefix('polyregion.')}.") for path in paths for name in imports(path)}
    assert found and not {
        pair for pair in found if pair[1].startswith(tuple(f"{name}." for name in FORBIDDEN[part]))
    }


def test_every_package_is_installed():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    assert set(listed) == {".".join(("polyregion", *path.relative_to(ROOT).parts[:-1])) for path in SOURCES}


@pytest.mark.parametrize("package", ["affine", "affine.runtime", "analysis", "analysis.notebook"])
def test_public_names_have_docstrings_and_are_in_the_manual(package):
    module = importlib.import_module(f"polyregion.{package}")
    manual = "".join(path.read_text() for path in (ROOT / "docs").glob("*.md"))
    assert [name for name in module.__all__ if not inspect.getdoc(getattr(module, name))] == []
    assert [name for name in module.__all__ if name not in manual and name != "load_ipython_extension"] == []
