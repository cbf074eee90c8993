"""The change that each iteration makes to a carried value."""

from math import inf

import pytest
from support import function

from polyregion.affine.passes.counters import find_counters
from polyregion.affine.tree.flow import incoming

PLUS = "arith.addi %k, {} : index"
SOMETIMES = "scf.if %flag -> index {{ %a = {} scf.yield %a : index }} else {{ scf.yield %k : index }}"
INNER = """scf.for %j = %c0 to %n step %c1 iter_args(%q = %k) -> index {{
  %a = arith.addi %q, {} : index
  scf.yield %a : index }}"""


def counter(following, before=""):
    body = f"""%r = scf.for %i = %c0 to %n step %c1 iter_args(%k = %c0) -> index {{
      {before}
      %next = {following}
      scf.yield %next : index }}"""
    main = function(body, "%n: index, %flag: i1, %m: memref<?xf32>")
    (found,) = find_counters(main.loops[0].op, incoming(main))
    return found


@pytest.mark.parametrize(
    ("following", "before", "step"),
    [
        (PLUS.format("%c2"), "", (2, 2)),
        (PLUS.format("%c0"), "", (0, 0)),
        ("arith.subi %k, %c3 : index", "", (-3, -3)),
        (SOMETIMES.format(PLUS.format("%c1")), "", (0, 1)),
        (PLUS.format("%d"), "%d = arith.select %flag, %cm1, %c4 : index", (-1, 4)),
        (PLUS.format("%d"), "%d = arith.index_castui %flag : i1 to index", (0, 1)),
        (PLUS.format("%d"), "%d = memref.dim %m, %c0 : memref<?xf32>", (0, inf)),
        (PLUS.format("%d"), "%d = arith.maxsi %n, %c1 : index", (1, inf)),
        (INNER.format("%c1"), "", (0, inf)),
        (INNER.format("%cm2"), "", (-inf, 0)),
        (PLUS.format("%n"), "", (-inf, inf)),
        (PLUS.format("%k"), "", (-inf, inf)),
        ("arith.subi %c1, %k : index", "", (-inf, inf)),
        (SOMETIMES.format("arith.constant 0 : index"), "", (-inf, inf)),
    ],
)
def test_step(following, before, step):
    assert counter(following, before).step == step


def test_a_search_takes_positions():
    assert counter("arith.select %flag, %i, %k : index").is_position
    assert not counter("arith.select %flag, %n, %k : index").is_position
    assert not counter(PLUS.format("%c1")).is_position
