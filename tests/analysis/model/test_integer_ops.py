"""The model's integer arithmetic, against the interpreter, which is itself held to mlir-runner."""

import random

import islpy as isl
import numpy as np
import pytest
from support import elements, function, seeds, verdicts

from polyregion.affine.runtime import run
from polyregion.affine.tree.arithmetic import INTEGER_PREDICATES
from polyregion.analysis import MemRefRegion, check_bounds, dependence_graph

BY_CONSTANT = [
    "muli",
    "divsi",
    "divui",
    "remsi",
    "remui",
    "floordivsi",
    "ceildivsi",
    "ceildivui",
    "shli",
    "shrsi",
    "shrui",
    "andi",
    "ori",
    "xori",
]
BY_ANYTHING = ["addi", "subi", "minsi", "maxsi", "minui", "maxui"]


def random_arithmetic(seed):
    rng = random.Random(seed)
    type = rng.choice(("i4", "i8", "i8", "i16", "i32", "i64"))
    lines, names = [f"%v0 = arith.index_cast %i : index to {type}"], ["%v0"]
    for k in range(1, rng.randint(2, 4)):
        name, choice, a, b = f"%v{k}", rng.random(), names[-1], rng.choice(names)
        if choice < 0.55:
            op = rng.choice(BY_CONSTANT)
            # In wide types only a product of the result of an unsigned op could overflow.
            op = (
                "shrsi"
                if op in ("muli", "shli") and "ui" in "".join(lines) and type in ("i32", "i64")
                else op
            )
            constant = (
                rng.randint(0, 3) if op.startswith("sh") else rng.choice((1, 2, 3, 5, 6, 7, -2, -4, -7))
            )
            lines += [
                f"%k{k} = arith.constant {constant} : {type}",
                f"{name} = arith.{op} {a}, %k{k} : {type}",
            ]
        elif choice < 0.7:
            op = rng.choice(
                BY_ANYTHING[2:] if "ui" in "".join(lines) and type in ("i32", "i64") else BY_ANYTHING
            )
            lines.append(f"{name} = arith.{op} {a}, {b} : {type}")
        elif choice < 0.9:
            lines.append(f"%k{k} = arith.constant {rng.randint(-3, 3)} : {type}")
            lines += [
                f"%{t}{k} = arith.cmpi {rng.choice(INTEGER_PREDICATES)}, {a}, {x} : {type}"
                for t, x in (("p", b), ("q", f"%k{k}"))
            ]
            logic = rng.choice(
                ("andi", "ori", "xori", "addi", "maxsi", f"cmpi {rng.choice(INTEGER_PREDICATES)},")
            )
            lines += [
                f"%t{k} = arith.{logic} %p{k}, %q{k} : i1",
                f"{name} = arith.select %t{k}, {b}, %k{k} : {type}",
            ]
        else:
            narrow = rng.choice(("i1", "i3"))
            lines.append(f"%t{k} = arith.trunci {a} : {type} to {narrow}")
            lines.append(f"{name} = arith.{rng.choice(('extsi', 'extui'))} %t{k} : {narrow} to {type}")
        names.append(name)
    lines.append(f"%at = arith.{rng.choice(('index_cast', 'index_castui'))} {names[-1]} : {type} to index")
    body = "\n".join(["affine.for %i = -9 to 10 {", *lines, "memref.load %A[%at] : memref<4xf32>", "}"])
    return function(body, "%A: memref<4xf32>")


@pytest.mark.parametrize("seed", seeds(300))
def test_every_value_is_the_one_that_running_gives(seed):
    f = random_arithmetic(seed)
    events = run(f, np.zeros(4, np.float32), trace=True, keep_going=True).trace
    region = MemRefRegion.compute(f.accesses[0], 1)
    pairs = region.set.move_dims(isl.dim_type.set, 0, isl.dim_type.param, 0, 1)
    assert region.is_exact and elements(pairs) == {event.iteration + event.index for event in events}, str(f)


@pytest.mark.parametrize(
    ("ops", "size", "verdict"),
    [
        ("%w = arith.extui %b : i8 to i32 %at = arith.index_cast %w : i32 to index", 256, "safe"),
        ("%w = arith.extui %b : i8 to i32 %at = arith.index_cast %w : i32 to index", 255, "unknown"),
        ("%at = arith.index_cast %b : i8 to index", 256, "unknown"),
        ("%at = arith.remui %k, %c8 : index", 8, "safe"),
        ("%at = arith.remsi %k, %c8 : index", 8, "unknown"),
        ("%at = index.and %k, %c7", 8, "safe"),
        ("%at = affine.apply affine_map<(d0) -> (d0 mod 8)>(%k)", 8, "safe"),
        ("%at = affine.apply affine_map<(d0) -> (d0 mod 8 + 8)>(%k)", 8, "out-of-bounds"),
        ("%lo = arith.maxsi %k, %c0 : index %at = arith.minsi %lo, %c7 : index", 8, "safe"),
        ("%at = arith.subi %k, %k : index", 1, "safe"),
        ("%q = arith.divui %c7, %c0 : index %at = arith.remui %q, %c8 : index", 8, "unknown"),
        ("%at = arith.shli %c0, %c64 : index", 8, "unknown"),
        (
            "%d:2 = affine.delinearize_index %k into (3, 8) : index, index %at = index.add %d#1, %c0",
            8,
            "safe",
        ),
        ("%at = affine.linearize_index [%c2, %c3] by (3, 4) : index", 11, "out-of-bounds"),
        ("%at = affine.linearize_index [%c2, %c3] by (4) : index", 12, "safe"),
    ],
)
def test_subscripts_made_from_loaded_values(ops, size, verdict):
    loads = "%k = memref.load %K[] : memref<index> %b = memref.load %B[] : memref<i8>"
    arguments = f"%K: memref<index>, %B: memref<i8>, %A: memref<{size}xf32>"
    assert verdicts(f"{loads}\n{ops}\nmemref.load %A[%at] : memref<{size}xf32>", arguments)[-1] == verdict


def test_a_witness_that_breaks_the_premise_says_so():
    body = """%large = arith.constant 5000000000000000000 : index
    %huge = arith.cmpi sgt, %n, %large : index
    %twice = arith.addi %n, %n : index
    %positive = arith.cmpi sgt, %twice, %c0 : index
    scf.if %huge {
      scf.if %positive { memref.load %A[%c4] : memref<4xf32> }
    }"""
    last = check_bounds(function(body, "%A: memref<4xf32>, %n: index"))[-1]
    assert any("wraps" in words for words in last.witness.assumes)


def test_the_limits_of_64_bits_bound_no_distance_and_no_region():
    body = """%k = memref.load %K[] : memref<index>
    scf.for %i = %c0 to %n step %c1 {
      %wrapped = arith.shli %i, %c1 : index
      memref.store %wrapped, %A[%k] : memref<?xindex>
    }"""
    f = function(body, "%K: memref<index>, %A: memref<?xindex>, %n: index")
    found = [dependence for *_, dependence in dependence_graph(f).edges(data="dependence")]
    assert [each.distance for each in found if each and each.kind == "output"] == [((1, None),)]
    assert MemRefRegion.compute(f.accesses[1], 0).bounding_shape() == (None,)
