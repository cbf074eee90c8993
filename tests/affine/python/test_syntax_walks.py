"""The quick walks over Python's syntax, against those of `ast`."""

import ast
import dataclasses
import inspect
import typing

import pytest

from polyregion.affine.python.source.syntax import children, walk

RARE = """
async def f(a, /, *b: int, c, d=1, **e):
    global g
    match {**e, 1: 2}:
        case {"k": [1, *rest], **others} | Point(x=None, y=y) if (z := -y) < 0 <= y:
            del a[1:, ...]
    async with a as (p, q), b:
        return f"{p!r:>{q}}", [x async for x in await p if x or not q]
"""


def without_marks(nodes):
    marks = ast.expr_context | ast.operator | ast.unaryop | ast.boolop | ast.cmpop
    return [node for node in nodes if not isinstance(node, marks)]


@pytest.mark.parametrize("text", [RARE, *map(inspect.getsource, (dataclasses, typing))], ids=range(3))
def test_they_give_the_same_nodes_in_the_same_order(text):
    tree = ast.parse(text)
    assert walk(tree) == without_marks(ast.walk(tree))
    assert all(children(node) == without_marks(ast.iter_child_nodes(node)) for node in walk(tree))
