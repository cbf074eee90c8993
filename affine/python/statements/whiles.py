"""`while` loops: a region that repeats, and starts by leaving if the test fails.

`passes.loop_recovery` finds those that count.
"""

from __future__ import annotations

import ast

from ...text.conjuncts import conjuncts
from ...tree import ExitKind, Node
from ..source.binders import binders, walrus_names
from ..translation.branches import branch, leave_loop
from ..translation.context import Context, translates
from ..translation.integers import negate
from .carried import Repetition
from .loops import run_else


@translates(ast.While)
def _while(cx: Context, node: ast.While) -> None:
    assigned = binders(node.body, cx.text)
    for name in walrus_names(node.test) if cx.text.has_walrus else ():
        assigned.setdefault(name, []).append(None)

    def leave() -> None:
        leave_loop(cx, ExitKind.BREAK)

    def translate() -> None:
        for test in conjuncts(node.test):
            branch(cx, negate(cx, cx.test(test)), leave, lambda: None)
        cx.run(node.body)

    repetition = Repetition(cx, Node("python.while"), cx.body(node.body, node.test), assigned)
    repetition.run(translate)
    run_else(cx, repetition, node.orelse)
