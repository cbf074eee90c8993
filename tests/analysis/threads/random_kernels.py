"""Random kernels, as MLIR and as numba.cuda, and what their threads do, found by running each in Python.

A statement is a tuple, and an expression is Python text over the ids `b`, `x`, `y` and the loops' variables.
Each access and barrier has a number, which the printed program has in a comment on its line.
"""

import ast
import random
from collections import Counter, defaultdict
from itertools import combinations, count, product
from typing import NamedTuple

SIZE = 512
WARP = 32
SHARED = f"memref<{SIZE}xindex, #gpu.address_space<workgroup>>"
TYPES = {"tile": SHARED, "out": f"memref<{SIZE}xindex>", "own": f"memref<{SIZE}xindex, 5>"}


class Kernel(NamedTuple):
    body: list
    blocks: int
    width: int
    height: int


class Generator:
    """`features` are among `exits`, `halving`, `warps`, `grid`, `diverging` and `n`, an argument."""

    def __init__(self, seed, features=()):
        self.random = random.Random(seed)
        self.features = set(features)
        self.numbers = count()
        self.arguments = sorted(self.features & {"n"})

    def kernel(self):
        choice = self.random.choice
        self.blocks = choice([1, 2, 2] if "grid" in self.features else [1, 1, 2])
        self.width, self.height = choice([(2, 1), (3, 1), (4, 1), (8, 1), (2, 2), (3, 2)])
        if "warps" in self.features:
            self.width, self.height = choice([(32, 1), (34, 1), (16, 3)])
        self.threads = self.width * self.height
        self.t = "x" if self.height == 1 else f"(y * {self.width} + x)"
        return Kernel(self.block([], True, 0), self.blocks, self.width, self.height)

    def block(self, loops, is_uniform, depth):
        length = self.random.randint(1, 4) if depth else self.random.randint(3, 6)
        return [self.statement(loops, is_uniform, depth) for _ in range(length)]

    def statement(self, loops, is_uniform, depth):
        choice, chance = self.random.choice, self.random.random
        kinds = ["load"] * 3 + ["store"] * 3 + ["atomic"]
        if is_uniform or "diverging" in self.features:
            kinds += ["barrier"] * 5
        if depth < 2:
            kinds += ["for", "for", "if", "if", *(["halve"] * 2 if "halving" in self.features else [])]
        if "exits" in self.features:
            kinds += ["exit"]
        kind, variable = choice(kinds), f"k{len(loops)}"
        if kind == "barrier":
            scope = choice(["block", *sorted(self.features & {"warps", "grid"}) * 2])
            return "barrier", next(self.numbers), scope
        if kind == "if":
            test, is_same = self.test(loops)
            otherwise = self.block(loops, is_uniform and is_same, depth + 1) if chance() < 0.3 else []
            return "if", test, self.block(loops, is_uniform and is_same, depth + 1), otherwise
        if kind == "exit":
            test, is_same = self.test(loops)
            may_jump = loops and ((is_same and is_uniform) or "diverging" in self.features)
            return "if", test, [(choice(["return", "break"]) if may_jump else "return",)], []
        if kind == "halve":
            return "halve", variable, choice([1, 2, 4]), self.block([*loops, variable], is_uniform, depth + 1)
        if kind == "for":
            bounds = ("0", choice(["1", "2", "3", *loops, *self.arguments * 3]), choice([1, 1, 2]))
            if chance() < 0.25:
                bounds = choice(
                    [(self.t, str(self.threads * 2 - choice([0, 1])), self.threads), ("0", "x % 3", 1)]
                )
            is_same = "x" not in bounds[0] + bounds[1]
            return "for", variable, *bounds, self.block([*loops, variable], is_uniform and is_same, depth + 1)
        array = choice(["tile"] * 5 + ["out"] * (6 if "grid" in self.features else 2) + ["own"])
        return kind, next(self.numbers), array, self.subscript(array, loops)

    def test(self, loops):
        """A condition, and whether all threads that a barrier joins agree on it."""
        choice, k = self.random.choice, self.random.choice(loops + self.arguments or ["1"])
        of_blocks = [] if "grid" in self.features else ["b == 0"]
        if self.random.random() < 0.4:
            return choice([f"{k} == 0", f"{k} > 0", f"{k} % 2 == 1", *of_blocks]), True
        return choice(
            [f"{self.t} == 0", f"{self.t} < {k}", f"{self.t} > 1", "x % 2 == 0", f"x == {k}"]
        ), False

    def subscript(self, array, loops):
        choice, t, n, k = (
            self.random.choice,
            self.t,
            self.threads,
            self.random.choice(loops + self.arguments or ["1"]),
        )
        usual = [t] * 6 + [f"{n - 1} - {t}", f"({t} + 1) % {n}", f"{t} + {k}", f"{t} + {k} % 2 * {n}"]
        text = choice([*usual, "0", f"{t} // 2", f"2 * {t} + {k} % 2", k, "x"])
        if array == "out" and self.random.random() < 0.85:
            text += choice([" + b * 128"] * 3 + [" + (1 - b) * 128"])
        return text


class Touch(NamedTuple):
    number: int
    kind: str
    thread: tuple
    index: int
    #: How many barriers of each scope the thread has passed.
    passed: Counter


class Jump(Exception):
    pass


class Enumeration:
    """All that each thread of a kernel does."""

    def __init__(self, kernel, n=0):
        self.kernel = kernel
        self.touches = defaultdict(list)
        #: For each barrier, at each time, the threads that are there. A time is positions and rounds.
        self.arrivals = defaultdict(set)
        self.returned = {}
        self.threads = list(product(range(kernel.blocks), range(kernel.width), range(kernel.height)))
        for thread in self.threads:
            try:
                self.run(kernel.body, thread, dict(zip("bxy", thread, strict=True), n=n), (), Counter())
            except Jump:
                continue

    def run(self, body, thread, names, outer, passed):
        for position, (kind, *rest) in enumerate(body):
            time = (*outer, position)
            if kind == "barrier":
                passed[rest[1]] += 1
                self.arrivals[rest[0], rest[1], time].add(thread)
            elif kind == "if":
                taken = 1 if eval(rest[0], names) else 2
                self.run(rest[taken], thread, names, (*time, taken), passed)
            elif kind in ("for", "halve"):
                self.loop(kind, rest, thread, names, time, passed)
            elif kind in ("return", "break"):
                if kind == "return":
                    self.returned[thread] = time
                raise Jump(kind)
            else:
                number, array, subscript = rest
                owner, index = {"tile": thread[0], "out": None, "own": thread}[array], eval(subscript, names)
                self.touches[array, owner, index].append(Touch(number, kind, thread, index, passed.copy()))

    def loop(self, kind, parts, thread, names, time, passed):
        variable, *bounds, body = parts
        if kind == "for":
            steps = range(eval(bounds[0], names), eval(bounds[1], names), bounds[2])
        else:
            steps = [bounds[0] >> k for k in range(bounds[0].bit_length())]
        try:
            for number, value in enumerate(steps):
                self.run(body, thread, names | {variable: value}, (*time, number), passed)
        except Jump as jump:
            if jump.args != ("break",):
                raise

    def are_joined(self, scope, one, other):
        def warp(thread):
            return thread[0], (thread[2] * self.kernel.width + thread[1]) // WARP

        return {"grid": True, "block": one[0] == other[0], "warps": warp(one) == warp(other)}[scope]

    def divergent(self):
        """The barriers that a thread misses, though it has not returned before."""
        return {
            number
            for (number, scope, time), there in self.arrivals.items()
            for one, other in product(there, set(self.threads) - there)
            if self.are_joined(scope, one, other) and not self.returned.get(other, time) < time
        }

    def races(self):
        """The pairs of touches that race, if no barrier is divergent."""
        for touches in self.touches.values():
            for one, other in combinations(touches, 2):
                if one.thread == other.thread or (one.kind == other.kind != "store"):
                    continue
                scopes = (
                    s for s in ("grid", "block", "warps") if self.are_joined(s, one.thread, other.thread)
                )
                if all(one.passed[scope] == other.passed[scope] for scope in scopes):
                    yield one, other


def blamed(pair):
    """The plain writes, or else the atomic one."""
    stores = {touch.number for touch in pair if touch.kind == "store"}
    return stores or {touch.number for touch in pair if touch.kind == "atomic"}


def as_python(kernel):
    syncs = {"block": "cuda.syncthreads()", "warps": "cuda.syncwarp()", "grid": "cuda.cg.this_grid().sync()"}
    accesses = {"load": "v = {}[{}]", "store": "{}[{}] = me", "atomic": "cuda.atomic.add({}, {}, 1)"}

    def lines(body):
        for kind, *rest in body:
            if kind == "barrier":
                yield f"{syncs[rest[1]]}  # {rest[0]}"
            elif kind == "if":
                yield from (f"if {rest[0]}:", *indented(rest[1]))
                yield from ("else:", *indented(rest[2])) if rest[2] else ()
            elif kind == "for":
                yield from ("for {} in range({}, {}, {}):".format(*rest), *indented(rest[-1]))
            elif kind == "halve":
                name = rest[0]
                yield from (
                    f"{name} = {rest[1]}",
                    f"while {name} > 0:",
                    *indented(rest[2]),
                    f"    {name} //= 2",
                )
            else:
                yield f"{accesses[kind].format(*rest[1:])}  # {rest[0]}" if rest else kind

    def indented(body):
        return [f"    {line}" for line in lines(body)]

    body = "\n".join(indented(kernel.body))
    return f"""import numpy as np
from numba import cuda, int64
@cuda.jit
def k(out):
    tile = cuda.shared.array({SIZE}, int64)
    own = cuda.local.array({SIZE}, int64)
    b, x, y = cuda.blockIdx.x, cuda.threadIdx.x, cuda.threadIdx.y
    me = b * 4096 + y * 64 + x
{body}
def main():
    k[{kernel.blocks}, ({kernel.width}, {kernel.height})](np.zeros({SIZE}, np.int64))
"""


OPS = {ast.Add: "addi", ast.Sub: "subi", ast.Mult: "muli", ast.FloorDiv: "divsi", ast.Mod: "remsi"}
TESTS = {ast.Eq: "eq", ast.Lt: "slt", ast.Gt: "sgt"}


class MlirBody:
    def __init__(self, body, syncs, types):
        self.lines, self.syncs, self.types = [], syncs, types
        self.me = self.value("b * 4096 + y * 64 + x")
        self.block(body)

    def define(self, text):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def value(self, expression):
        match ast.parse(str(expression), mode="eval").body:
            case ast.Name(id=name):
                return f"%{name}"
            case ast.Constant(value=number):
                return self.define(f"arith.constant {number} : index")
            case ast.BinOp(left=left, op=op, right=right):
                name = OPS[type(op)] + " "
            case ast.Compare(left=left, ops=[op], comparators=[right]):
                name = f"cmpi {TESTS[type(op)]}, "
        left, right = self.value(ast.unparse(left)), self.value(ast.unparse(right))
        return self.define(f"arith.{name}{left}, {right} : index")

    def block(self, body):
        for kind, *rest in body:
            getattr(self, f"print_{kind}", self.access)(kind, *rest)

    def print_barrier(self, kind, number, scope):
        self.lines.append(f"{self.syncs[scope]} // {number}")

    def print_if(self, kind, test, then, otherwise):
        self.lines.append(f"scf.if {self.value(test)} {{")
        self.block(then)
        self.lines.append("} else {")
        self.block(otherwise)
        self.lines.append("}")

    def print_for(self, kind, name, lower, upper, step, body):
        self.lines.append(
            "scf.for %{} = {} to {} step {} {{".format(name, *map(self.value, (lower, upper, step)))
        )
        self.block(body)
        self.lines.append("}")

    def print_halve(self, kind, name, first, body):
        self.define(f"scf.while (%{name} = {self.value(first)}) : (index) -> index {{")
        self.lines += [
            f"scf.condition({self.value(f'{name} > 0')}) %{name} : index",
            "} do {",
            f"^bb0(%{name}: index):",
        ]
        self.block(body)
        self.lines += [f"scf.yield {self.value(f'{name} // 2')} : index", "}"]

    def access(self, kind, number, array, subscript):
        element, type = f"%{array}[{self.value(subscript)}]", self.types[array]
        if kind == "store":
            self.lines.append(f"memref.store {self.me}, {element} : {type} // {number}")
        elif kind == "load":
            self.define(f"memref.load {element} : {type} // {number}")
        else:
            self.define(f"memref.atomic_rmw addi {self.me}, {element} : (index, {type}) -> index // {number}")


def as_mlir(kernel, form):
    """`form` is `launch`, `outlined`, `alone` for no launch, or `loops` for parallel loops with the barrier `my.sync`."""
    types = dict.fromkeys(TYPES, TYPES["out"]) if form == "loops" else TYPES
    sync = '"my.sync"() : () -> ()' if form == "loops" else "gpu.barrier"
    body = "\n".join(MlirBody(kernel.body, {"block": sync}, types).lines)
    numbers = {"one": 1, "blocks": kernel.blocks, "width": kernel.width, "height": kernel.height}
    start = f"func.func @main(%out: {types['out']}) {{\n"
    start += "".join(f"%{name} = arith.constant {number} : index\n" for name, number in numbers.items())
    buffers = f"workgroup(%tile: {types['tile']}) private(%own: {types['own']})"
    if form == "launch":
        blocks = "blocks(%b, %by, %bz) in (%gx = %blocks, %gy = %one, %gz = %one)"
        threads = "threads(%x, %y, %z) in (%sx = %width, %sy = %height, %sz = %one)"
        return f"{start}gpu.launch {blocks} {threads} {buffers} {{\n{body}\ngpu.terminator\n}}\nreturn\n}}"
    if form == "loops":
        return f"""{start}affine.parallel (%b) = (0) to ({kernel.blocks}) {{
%tile = memref.alloca() : {types["tile"]}
affine.parallel (%x, %y) = (0, 0) to ({kernel.width}, {kernel.height}) {{
%own = memref.alloca() : {types["own"]}\n{body}\n}}\n}}\nreturn\n}}"""
    head = f"gpu.func @k(%out: {types['out']}, %n: index) {buffers} kernel"
    ids = "%b = gpu.block_id x\n%x = gpu.thread_id x\n%y = gpu.thread_id y"
    device = f"gpu.module @m {{ {head} {{\n{ids}\n{body}\ngpu.return\n}} }}"
    if form == "alone":
        return device
    sizes = "blocks in (%blocks, %one, %one) threads in (%width, %height, %one)"
    launch = f"gpu.launch_func @m::@k {sizes} args(%out : {types['out']}, %one : index)"
    return f"module attributes {{gpu.container_module}} {{\n{start}{launch}\nreturn\n}}\n{device} }}"
