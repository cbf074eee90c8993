"""Random kernels whose results show any change in the order of dependent accesses, and ways to run them."""

import random
import re

import numpy as np
from runtime_support import printed_by_mlir

from polyregion.affine import parse
from polyregion.affine.runtime import run

SIDE = 24
STATIC, DYNAMIC, SCALAR = f"memref<{SIDE}x{SIDE}xi64>", "memref<?x?xi64>", "memref<i64>"
TYPES = {"A": STATIC, "B": DYNAMIC, "C": STATIC, "S": SCALAR}
SIGNATURE = "%n: index, %D: memref<?xi64>, " + ", ".join(f"%{name}: {type}" for name, type in TYPES.items())
#: Values of %n and of the size of %D.
SIZES = ((5, 4), (2, 5), (0, 3), (-1, 0))


def kernel(body, before=""):
    """`@f`, with the arguments that `results` gives it. %m is the size of %D."""
    numbers = sorted({"0", *re.findall(r"%c(\d+)\b", body)})
    constants = " ".join(f"%c{number} = arith.constant {number} : index" for number in numbers)
    start = f"{constants} %m = memref.dim %D, %c0 : memref<?xi64> %three = arith.constant 3 : i64"
    return parse(f"func.func @f({SIGNATURE}) {{ {start}\n{body}\nreturn\n}}\n{before}")["f"]


class RandomKernel:
    """Affine or scf nests with dynamic and triangular bounds, steps and guards. No access is out of bounds."""

    def __init__(self, seed, nests=1, depth=None, is_perfect=True):
        self.rng, self.serial, self.lines = random.Random(seed), 0, []
        self.is_affine, self.is_perfect = self.rng.random() < 0.5, is_perfect
        self.depth = depth or self.rng.choice((2, 2, 3))
        for _ in range(nests):
            self.loop([])
        self.function = kernel("\n".join(self.lines))

    def define(self, text):
        self.serial += 1
        self.lines.append(f"%v{self.serial} = {text}")
        return f"%v{self.serial}"

    def applied(self, ivs, results):
        return (
            f"affine_map<({', '.join(ivs)})[n, m] -> ({results})>({', '.join(f'%{v}' for v in ivs)})[%n, %m]"
        )

    def loop(self, ivs):
        rng, iv = self.rng, "ijk"[len(ivs)]
        lower = rng.choice(["0", "0", "1", "-1", *ivs[-1:]])
        upper = rng.choice(["4", "5", "n", "m", "n, 4", *(f"{v} + 1" for v in ivs[-1:])])
        lower, upper, step = self.applied(ivs, lower), self.applied(ivs, upper), rng.choice((1, 1, 1, 1, 2))
        if self.is_affine:
            self.lines.append(f"affine.for %{iv} = max {lower} to min {upper} step {step} {{")
        else:
            first, end = self.define(f"affine.max {lower}"), self.define(f"affine.min {upper}")
            self.lines.append(f"scf.for %{iv} = {first} to {end} step %c{step} {{")
        self.body([*ivs, iv])
        self.lines.append("}")

    def body(self, ivs):
        if len(ivs) == self.depth:
            for _ in range(self.rng.randint(1, 2)):
                self.guarded(ivs)
            return
        loaded = None if self.is_perfect or self.rng.random() < 0.5 else self.statement(ivs)
        self.loop(ivs)
        if not self.is_perfect and self.rng.random() < 0.5:
            self.statement(ivs, loaded)

    def guarded(self, ivs):
        rng = self.rng
        if rng.random() < 0.7:
            self.statement(ivs)
            return
        side = rng.choice(("{} + {} - 3", "n - {} - 2", "{} mod 2 - 1")).format(*rng.sample(ivs * 2, 2))
        if self.is_affine:
            test = self.applied(ivs, f"{side} >= 0").replace("affine_map", "affine_set").replace("->", ":")
            self.lines.append(f"affine.if {test} {{")
        else:
            value = self.define(f"affine.apply {self.applied(ivs, side)}")
            self.lines.append(f"scf.if {self.define(f'arith.cmpi sge, {value}, %c0 : index')} {{")
        self.statement(ivs)
        if rng.random() < 0.3:
            self.lines.append("} else {")
            self.statement(ivs)
        self.lines.append("}")

    def place(self, ivs, names):
        rng = self.rng
        name = rng.choice(names)
        row, column = rng.choice([(ivs[0], ivs[-1])] * 4 + [rng.choices(ivs, k=2)])
        column = rng.choice([column] * 6 + [f"{column} * 2", f"{column} + {row}"])
        subscripts = [f"{v} + {rng.choice((4, 4, 4, 3, 5))}" for v in (row, column) if name != "S"]
        if self.is_affine:
            subscripts = [re.sub("([ijk])", r"%\1", text) for text in subscripts]
        else:
            subscripts = [self.define(f"affine.apply {self.applied(ivs, text)}") for text in subscripts]
        return f"%{name}[{', '.join(subscripts)}] : {TYPES[name]}"

    def statement(self, ivs, earlier=None):
        """`X[...] = 3 * Y[...] + i`, or `X[...] += Z[...] + i`. It gives what it loads."""
        dialect = "affine" if self.is_affine else "memref"
        target = self.place(ivs, "AAAAABBBBBS")
        total = self.define(f"arith.index_cast %{self.rng.choice(ivs)} : index to i64")
        if earlier:
            total = self.define(f"arith.subi {total}, {earlier} : i64")
        if self.rng.random() < 0.3:
            term = self.define(f"{dialect}.load {self.place(ivs, 'C')}")
            total = self.define(f"arith.addi {total}, {term} : i64")
            first = loaded = self.define(f"{dialect}.load {target}")
        else:
            loaded = self.define(f"{dialect}.load {self.place(ivs, 'ABC')}")
            first = self.define(f"arith.muli {loaded}, %three : i64")
        self.lines.append(f"{dialect}.store {self.define(f'arith.addi {first}, {total} : i64')}, {target}")
        return loaded


def _first_values():
    grid = np.arange(SIDE * SIDE).reshape(SIDE, SIDE)
    return [grid * 7, grid * 11, grid * 13, np.array(0)]


def results(function):
    """What the interpreter leaves in the memrefs, for each of the sizes. A fault is raised."""
    found = []
    for n, m in SIZES:
        arrays = _first_values()
        run(function, n, np.zeros(m, np.int64), *arrays)
        found.append([array.tolist() for array in arrays])
    return found


def arguments_touched(function):
    """The elements of arguments that a run writes, and those whose first values it reads."""
    written, read_first = set(), set()
    for event in run(function, 5, np.zeros(4, np.int64), *_first_values(), trace=True).trace:
        element = event.access.memref.name, event.index
        if element[0] in TYPES and event.is_write:
            written.add(element)
        elif element[0] in TYPES and element not in written:
            read_first.add(element)
    return written, read_first


def _digest(arrays):
    total = 0
    for number in (number for array in arrays for number in np.ravel(array).tolist()):
        total = (total * 31 + number) % 2**64
    return total


_HARNESS = f"""
func.func private @printU64(i64)
func.func private @printNewline()
func.func @filled(%factor: index) -> {STATIC} {{
  %X = memref.alloc() : {STATIC}
  affine.for %i = 0 to {SIDE} {{ affine.for %j = 0 to {SIDE} {{
    %place = affine.apply affine_map<(i, j) -> (i * {SIDE} + j)>(%i, %j)
    %product = arith.muli %place, %factor : index
    %value = arith.index_cast %product : index to i64
    affine.store %value, %X[%i, %j] : {STATIC}
  }} }}
  return %X : {STATIC}
}}
func.func @mixed(%total: i64, %value: i64) -> i64 {{
  %base = arith.constant 31 : i64
  %shifted = arith.muli %total, %base : i64
  %next = arith.addi %shifted, %value : i64
  return %next : i64
}}
func.func @digest(%start: i64, %X: {STATIC}) -> i64 {{
  %all = affine.for %k = 0 to {SIDE * SIDE} iter_args(%total = %start) -> i64 {{
    %value = affine.load %X[%k floordiv {SIDE}, %k mod {SIDE}] : {STATIC}
    %next = func.call @mixed(%total, %value) : (i64, i64) -> i64
    affine.yield %next : i64
  }}
  return %all : i64
}}
!kernel = (index, memref<?xi64>, {", ".join(TYPES.values())}) -> ()
func.func @try(%f: !kernel, %n: index, %m: index) {{
  %c7 = arith.constant 7 : index %c11 = arith.constant 11 : index %c13 = arith.constant 13 : index
  %zero = arith.constant 0 : i64
  %A = call @filled(%c7) : (index) -> {STATIC}
  %B = call @filled(%c11) : (index) -> {STATIC}
  %C = call @filled(%c13) : (index) -> {STATIC}
  %D = memref.alloc(%m) : memref<?xi64>
  %S = memref.alloc() : {SCALAR}
  memref.store %zero, %S[] : {SCALAR}
  %any = memref.cast %B : {STATIC} to {DYNAMIC}
  call_indirect %f(%n, %D, %A, %any, %C, %S) : !kernel
  %a = call @digest(%zero, %A) : (i64, {STATIC}) -> i64
  %b = call @digest(%a, %B) : (i64, {STATIC}) -> i64
  %c = call @digest(%b, %C) : (i64, {STATIC}) -> i64
  %s = memref.load %S[] : {SCALAR}
  %all = call @mixed(%c, %s) : (i64, i64) -> i64
  call @printU64(%all) : (i64) -> ()
  call @printNewline() : () -> ()
  return
}}
"""


def assert_the_machine_agrees(mlir_opt, cases):
    """mlir-opt accepts each function as it is printed, and in mlir-runner it gives the results beside it."""
    functions, calls = [], []
    for number, (function, _) in enumerate(cases):
        functions.append(str(function).replace("@f(", f"@f{number}("))
        calls.append(f"%f{number} = constant @f{number} : !kernel")
        calls += [
            f"call @try(%f{number}, %n{k}, %m{k}) : (!kernel, index, index) -> ()" for k in range(len(SIZES))
        ]
    sizes = [
        f"%n{k} = arith.constant {n} : index %m{k} = arith.constant {m} : index"
        for k, (n, m) in enumerate(SIZES)
    ]
    text = "\n".join([_HARNESS, *functions, "func.func @main() {", *sizes, *calls, "return\n}"])
    printed = list(map(int, printed_by_mlir(mlir_opt, text).split()))
    for number, (function, expected) in enumerate(cases):
        own = printed[number * len(SIZES) : (number + 1) * len(SIZES)]
        assert own == list(map(_digest, expected)), function
