"""Small helpers that the tests share."""

import os
import re
import sys
from pathlib import Path

import islpy as isl

from polyregion.affine import parse
from polyregion.analysis import check_bounds

ROOT = Path(__file__).parent.parent
CASES = ROOT / "tests" / "cases"
#: How many times the usual number of random cases to run.
EFFORT = int(os.environ.get("POLYREGION_EFFORT", "1"))


def seeds(count):
    return range(count * EFFORT)


def function(body, arguments="", before=""):
    """`@f` with this body. Constants such as %c0, %c12 and %cm1 need no definition."""
    names = sorted(set(re.findall(r"%c(m?\d+)\b", body)))
    constants = "".join(f"%c{name} = arith.constant {name.replace('m', '-')} : index " for name in names)
    return parse(f"{before}func.func @f({arguments}) {{ {constants}\n{body}\nreturn\n}}")["f"]


def verdicts(body, arguments="", before=""):
    return [check.verdict for check in check_bounds(function(body, arguments, before))]


def at(points, values):
    """An isl set or map with those of its parameters fixed that `values` names, and then removed."""
    for name, value in values.items():
        position = points.find_dim_by_name(isl.dim_type.param, name)
        if position >= 0:
            points = points.fix_val(isl.dim_type.param, position, isl.Val(value))
            points = points.project_out(isl.dim_type.param, position, 1)
    return points


def elements(points):
    """The points of a bounded set without parameters, or the pairs of a map, as flat tuples."""
    points = points.wrap().flatten() if isinstance(points, isl.Map) else points
    assert points.dim(isl.dim_type.param) == 0
    found, rank = set(), points.dim(isl.dim_type.set)
    points.foreach_point(
        lambda point: found.add(
            tuple(point.get_coordinate_val(isl.dim_type.set, k).to_python() for k in range(rank))
        )
    )
    return found


COMMAND = [sys.executable, "-m", "polyregion.analysis.lint"]


def overflow(name="f", limit=5, comment=""):
    """A function of six lines whose load, on the third, is out of bounds if `limit` is over 4."""
    return (
        f"func.func @{name}(%A: memref<4xf32>, %n: index) {{\n  affine.for %i = 0 to {limit} {{\n"
        f"    affine.load %A[%i] : memref<4xf32> {comment}\n  }}\n  return\n}}\n"
    )
