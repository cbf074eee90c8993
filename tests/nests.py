"""Random loop nests, each as MLIR text together with a Python program that runs it.

The program is made from the generator's own choices and never looks at the text, so it shares nothing
with the reader or the model.
"""

import operator
import random
from typing import NamedTuple

DIVISIONS = {"floordiv": operator.floordiv, "ceildiv": lambda a, b: -(-a // b), "mod": operator.mod}
PREDICATES = {"slt": operator.lt, "sge": operator.ge, "eq": operator.eq, "ne": operator.ne}


class Touch(NamedTuple):
    """One execution of the access that is `number`th in the source."""

    number: int
    iteration: tuple
    index: tuple
    memref: str
    is_write: bool
    shape: tuple

    @property
    def is_outside(self):
        return any(not 0 <= k < size for k, size in zip(self.index, self.shape, strict=True))


def random_expression(rng, names, depth=2):
    """Text in which names stand as they are, and a function of a dictionary of their values."""
    choice = rng.random()
    if not names or (depth == 0 and choice < 0.2):
        value = rng.randint(-1, 5)
        return str(value), lambda env: value
    if depth == 0 or choice < 0.25:
        name = rng.choice(names)
        return name, lambda env: env[name]
    text, f = random_expression(rng, names, depth - 1)
    if choice < 0.55:
        other, g = random_expression(rng, names, depth - 1)
        sign = rng.choice((1, 1, -1))
        return f"({text} {'+' if sign > 0 else '-'} {other})", lambda env: f(env) + sign * g(env)
    number = rng.randint(2, 4)
    if choice < 0.65:
        number *= rng.choice((1, -1))
        return f"({text} * {number})", lambda env: f(env) * number
    if choice < 0.75:
        return f"({text} + {number - 3})", lambda env: f(env) + number - 3
    word = rng.choice(list(DIVISIONS))
    return f"({text} {word} {number})", lambda env: DIVISIONS[word](f(env), number)


class Nest:
    """`@f(%n, %A, %B, %C)`. With `dynamic`, %n is used and %A has the size `A_dim0`."""

    def __init__(self, seed, dynamic=False, size=8, perfect=0):
        self.rng = random.Random(seed)
        self.dynamic, self.perfect = dynamic, perfect
        self.shapes = {"A": (None if dynamic else size,), "B": (size - 1, size), "C": ()}
        self.lines, self.count, self.serial = [], 0, 0
        self.program = self.block([], 0)
        arguments = ", ".join(f"%{name}: {self.type(name)}" for name in self.shapes)
        self.text = "\n".join(
            [f"func.func @f(%n: index, {arguments}, %x: f32) {{", *self.lines, "return", "}"]
        )

    def run(self, n=0, A_dim0=0):
        trace = []
        self.program({"%n": n, "size": A_dim0}, (), trace)
        return trace

    def type(self, name):
        return f"memref<{''.join(f'{size or chr(63)}x' for size in self.shapes[name])}f32>"

    def fresh(self):
        self.serial += 1
        return f"%v{self.serial}"

    def expressions(self, ivs, count, depth=2):
        """The text of a map's or set's variables, of its expressions and of its operands, and functions."""
        pairs = [random_expression(self.rng, ivs + ivs + ["%n"] * self.dynamic, depth) for _ in range(count)]
        texts = [text.replace("%", "") for text, _ in pairs]
        return (
            f"({', '.join(ivs).replace('%', '')})[n]",
            texts,
            f"({', '.join(ivs)})[%n]",
            [f for _, f in pairs],
        )

    def value(self, ivs, depth=1):
        header, (text,), operands, (f,) = self.expressions(ivs, 1, depth)
        self.lines.append(
            f"{(name := self.fresh())} = affine.apply affine_map<{header} -> ({text})>{operands}"
        )
        return name, f

    def block(self, ivs, depth):
        if depth < self.perfect:
            return self.affine_for(ivs, depth)
        makers = [self.access] * (depth + 1) + [self.affine_for, self.affine_for, self.scf_for] * (
            len(ivs) < 3
        )
        makers += [self.affine_if, self.scf_if] * (0 < depth < 4)
        parts = [
            self.rng.choice(makers)(ivs, depth) for _ in range(self.rng.randint(1, 3 if depth > 1 else 2))
        ]
        return lambda env, iteration, trace: [part(env, iteration, trace) for part in parts]

    def access(self, ivs, depth):
        rng, name, number = self.rng, self.rng.choice("AAABBC"), self.count
        self.count += 1
        is_write, dialect = rng.random() < 0.5, rng.choice(("affine", "affine", "memref"))
        if dialect == "affine":
            pairs = [random_expression(rng, ivs + ivs + ["%n"] * self.dynamic) for _ in self.shapes[name]]
        else:
            pairs = [self.value(ivs, 2) for _ in self.shapes[name]]
        place = (
            f"%{name}[{', '.join(text.replace('%n', 'symbol(%n)') for text, _ in pairs)}] : {self.type(name)}"
        )
        self.lines.append(
            f"{dialect}.store %x, {place}" if is_write else f"{self.fresh()} = {dialect}.load {place}"
        )

        def run(env, iteration, trace):
            shape = tuple(size or env["size"] for size in self.shapes[name])
            trace.append(Touch(number, iteration, tuple(f(env) for _, f in pairs), name, is_write, shape))

        return run

    def loop(self, header, iv, ivs, depth, values):
        self.lines.append(f"{header} {{")
        body = self.block([*ivs, iv], depth + 1)
        self.lines.append("}")
        return lambda env, iteration, trace: [
            body({**env, iv: k}, (*iteration, k), trace) for k in values(env)
        ]

    def affine_for(self, ivs, depth):
        rng, iv = self.rng, self.fresh()
        step, low, high = rng.choice((1, 1, 1, 2, 3)), rng.randint(-1, 2), rng.randint(2, 7)
        header, lowers, operands, starts = self.expressions(ivs, rng.choice((0, 0, 1)), 1)
        _, uppers, _, stops = self.expressions(ivs, rng.choice((0, 1)), 1)
        lower = f"max affine_map<{header} -> ({', '.join([*lowers, str(low)])})>{operands}"
        upper = (
            f"min affine_map<{header} -> ({', '.join([*(f'{u} + 2' for u in uppers), str(high)])})>{operands}"
        )

        def values(env):
            return range(
                max([low, *(f(env) for f in starts)]), min([high, *(f(env) + 2 for f in stops)]), step
            )

        return self.loop(f"affine.for {iv} = {lower} to {upper} step {step}", iv, ivs, depth, values)

    def scf_for(self, ivs, depth):
        (lower, start), (upper, stop) = self.value(ivs, 0), self.value(ivs)
        iv, step, name = self.fresh(), self.rng.randint(1, 3), self.fresh()
        self.lines.append(f"{name} = arith.constant {step} : index")
        header = f"scf.for {iv} = {lower} to {upper} step {name}"
        return self.loop(header, iv, ivs, depth, lambda env: range(start(env), stop(env), step))

    def branches(self, header, ivs, depth, holds):
        self.lines.append(f"{header} {{")
        then = self.block(ivs, depth + 1)
        self.lines.append("} else {")
        otherwise = self.block(ivs, depth + 1) if self.rng.random() < 0.6 else lambda *_: None
        self.lines.append("}")
        return lambda env, iteration, trace: (then if holds(env) else otherwise)(env, iteration, trace)

    def affine_if(self, ivs, depth):
        header, texts, operands, sides = self.expressions(ivs, self.rng.randint(1, 2))
        tests = [self.rng.choice((operator.ge, operator.ge, operator.eq)) for _ in texts]
        body = ", ".join(
            f"{t} {'>=' if test is operator.ge else '=='} 1" for t, test in zip(texts, tests, strict=True)
        )

        def holds(env):
            return all(test(f(env), 1) for test, f in zip(tests, sides, strict=True))

        return self.branches(f"affine.if affine_set<{header} : ({body})>{operands}", ivs, depth, holds)

    def scf_if(self, ivs, depth):
        (left, f), (right, g), word = self.value(ivs), self.value(ivs), self.rng.choice(list(PREDICATES))
        self.lines.append(f"{(name := self.fresh())} = arith.cmpi {word}, {left}, {right} : index")
        return self.branches(f"scf.if {name}", ivs, depth, lambda env: PREDICATES[word](f(env), g(env)))
