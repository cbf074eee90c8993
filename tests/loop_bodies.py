"""Short ways to write the loops that the tests of dependences and transformations ask about."""

import random

import numpy as np
from support import function

from polyregion.affine import parse_python
from polyregion.affine.runtime import run

T = "memref<8xf32>"
ARGUMENTS = f"%A: {T}, %B: {T}, %C: {T}, %K: memref<8xindex>, %x: f32, %b: i1"
MODULE = f"""memref.global @g : {T}
func.func private @external()
func.func private @keep({T})
func.func private @pure(%x: f32) {{ return }}
"""


def load(name, place):
    return f"%{name} = affine.load %{place} : {T}\n"


def store(name, place):
    return f"affine.store %{name}, %{place} : {T}\n"


def loop(body, before="", header=""):
    return function(f"{before}\naffine.for %i = 0 to 7 {header} {{\n{body}\n}}", ARGUMENTS, MODULE)


def carrying(body):
    return loop(f"{load('v', 'A[%i]')}{body}\naffine.yield %r : f32", header="iter_args(%s = %x) -> f32")


def counting_while(body, stop=7, counter="w"):
    """An `scf.while` whose `%w` counts from 0."""
    return f"""scf.while (%{counter}0 = %c0) : (index) -> index {{
%{counter}go = arith.cmpi slt, %{counter}0, %c{stop} : index scf.condition(%{counter}go) %{counter}0 : index
}} do {{ ^bb0(%{counter}: index):
{body}
%{counter}1 = arith.addi %{counter}, %c1 : index scf.yield %{counter}1 : index }}
"""


def python_function(*lines):
    """A kernel on two arrays of floats, `a` and `b`."""
    body = "".join(f"    {line}\n" for line in lines)
    return parse_python(f"import numba\n@numba.njit('void(f8[:], f8[:])')\ndef f(a, b):\n{body}")["f"]


def stencils(seed, nests=1):
    """Perfect nests of three loops around statements `X[...] = Y[...]`, and the events of running them."""
    rng, body = random.Random(seed), ""

    def place():
        ivs = rng.choice(("ijk", "ijk", "ijk", "ikj", "iij"))
        offsets = (rng.choice((1, 1, 1, 0, 2)) for _ in ivs)
        subscripts = ", ".join(f"%{iv} + {offset}" for iv, offset in zip(ivs, offsets, strict=True))
        return f"%{rng.choice('AB')}[{subscripts}] : {type}"

    type = "memref<5x5x5xf32>"
    for _ in range(nests):
        body += "".join(f"affine.for %{iv} = 0 to 3 {{\n" for iv in "ijk")
        for k in range(rng.randint(1, 2)):
            body += f"%v{k} = affine.load {place()}\naffine.store %v{k}, {place()}\n"
        body += "}}}\n"
    f = function(body, f"%A: {type}, %B: {type}")
    return f, run(f, np.zeros((5, 5, 5), np.float32), np.zeros((5, 5, 5), np.float32), trace=True).trace
