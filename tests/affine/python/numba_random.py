"""Random kernels over Numba's integer types. To extend them, add a method under `@statement` or `@expression`.

Each line that ends in a comment with a bit may set that bit in some element of `a`. Its subscript is written
`a[<index>]`, which `for_the_checker` and `for_numba` spell out.
"""

import random
import re
from enum import Enum, auto
from typing import NamedTuple

TYPES = [f"{sign}int{bits}" for bits in (8, 16, 32, 64) for sign in ("", "u")]
#: Those that may be anything, and those that bound loops.
VALUES, COUNTS = ("p", "q", "r"), ("m", "n")
PARAMETERS = ", ".join(("a", "d", *VALUES, *COUNTS))
PRELUDE = "import numpy as np\nimport numba as nb\nfrom numba import njit, prange\n"
MAX_LOOP_DEPTH = 2
_SUBSCRIPT = re.compile(r"a\[<(.*)>\]")
STATEMENTS, NUMBERS = [], []


def _weighted(table):
    return lambda weight: lambda method: table.extend([method] * weight) or method


statement, expression = _weighted(STATEMENTS), _weighted(NUMBERS)


class Sign(Enum):
    """Enough of a type to keep a `uint64` from meeting a signed value, which would give a float."""

    SIGNED = auto()
    NARROW = auto()
    WIDE = auto()
    EITHER = auto()

    @classmethod
    def of(cls, type):
        return {"uint64": cls.WIDE}.get(type, cls.NARROW if type.startswith("u") else cls.SIGNED)


class Number(NamedTuple):
    text: str
    sign: Sign = Sign.SIGNED

    def __str__(self):
        return self.text


def promoted(*operands):
    signs = {operand.sign for operand in operands}
    return next((sign for sign in (Sign.SIGNED, Sign.EITHER) if sign in signs), Sign.WIDE)


class Header(NamedTuple):
    """What the kernels of one compilation share."""

    types: dict[str, str]
    is_parallel: bool

    @classmethod
    def random(cls, seed, is_parallel):
        rng = random.Random(seed)
        return cls({name: rng.choice(TYPES) for name in ("d", *VALUES, *COUNTS)}, is_parallel)

    def decorator(self, local_types):
        scalars = ", ".join(self.types[name] for name in (*VALUES, *COUNTS))
        declared = ", ".join(f"'{name}': nb.{type}" for name, type in local_types.items())
        signature = f"void(int64[::1], {self.types['d']}[::1], {scalars})"
        return f'@njit("{signature}", parallel={self.is_parallel}, locals={{{declared}}})'


class Kernel:
    """Its names are its own, so that its `body` can share a function with others."""

    def __init__(self, seed, header):
        self.seed, self.header, self.rng = seed, header, random.Random(seed)
        self.helpers, self.body, self.local_types = [], [], {}
        self.names = [Number(name, Sign.of(header.types[name])) for name in (*VALUES, *COUNTS)]
        self.counts = self.names[len(VALUES) :]
        #: The variables that may be assigned here, each with the signs that it takes.
        self.variables = {}
        self.depth = self.loop_depth = self.fresh = self.bits = 0
        self.body += ["    if len(d) != 2:", "        return"]
        self.block()

    @property
    def text(self):
        head = [self.header.decorator(self.local_types), f"def kernel({PARAMETERS}):"]
        return PRELUDE + "\n".join([*self.helpers, *head, *self.body]) + "\n"

    def name(self, stem):
        self.fresh += 1
        return f"{stem}{self.seed}_{self.fresh}"

    def emit(self, line):
        self.body.append("    " * self.depth + line)

    def bit(self):
        self.bits += 1
        return 1 << self.bits % 62

    def block(self, *new_names, last=None):
        outer = self.names, self.variables
        self.names, self.variables = [*self.names, *new_names], dict(self.variables)
        self.depth += 1
        for _ in range(self.rng.randint(1, 5 - self.depth) if self.depth < 4 else 0):
            self.rng.choice(STATEMENTS)(self)
        if self.depth == 1 and self.header.is_parallel:
            self.loop()
        self.rng.choice([self.guarded_access, self.access])()
        if last:
            self.emit(last)
        self.depth -= 1
        self.names, self.variables = outer

    # Numbers.

    def number(self, depth=2):
        return self.rng.choice(NUMBERS)(self, depth - 1) if depth else self.leaf(0)

    @expression(8)
    def leaf(self, depth):
        if self.rng.random() < 0.75:
            return self.rng.choice([*self.names, *self.names[-2:] * 3, *self.names[-1:] * 4])
        constant = Number(self.rng.choice(["0", "1", "1", "2", "3", "len(a)", "len(a)", "(-1)"]))
        return self.cast_of(constant) if self.rng.random() < 0.5 else constant

    def cast_of(self, operand, types=TYPES):
        type = self.rng.choice(types)
        return Number(f"{self.rng.choice(['np', 'nb'])}.{type}({operand})", Sign.of(type))

    @expression(3)
    def cast(self, depth):
        return self.cast_of(self.number(depth))

    @expression(6)
    def sum(self, depth):
        left, right = self.number(depth), self.number(0)
        return Number(f"({left} {self.rng.choice('+--')} {right})", promoted(left, right))

    @expression(4)
    def by_a_constant(self, depth):
        left, right = self.number(depth), Number(self.rng.choice(["2", "3", "4", "7", "255"]))
        operator = self.rng.choice(["*", "//", "%", "&", "|", "^"])
        right = self.cast_of(right, TYPES[1:]) if self.rng.random() < 0.5 else right
        return Number(f"({left} {operator} {right})", promoted(left, right))

    @expression(1)
    def shift(self, depth):
        left, shift = self.number(depth), self.rng.choice(["<< 1", "<< 8", "<< 30", ">> 1", ">> 7", ">> 62"])
        return Number(f"({left} {shift})", promoted(left))

    @expression(2)
    def unary(self, depth):
        operand = self.number(depth)
        return Number(f"({self.rng.choice('--~+')}{operand})", promoted(operand))

    @expression(1)
    def builtin(self, depth):
        operand = self.number(depth)
        return Number(f"{self.rng.choice(['abs', 'abs', 'int', 'np.abs'])}({operand})", operand.sign)

    @expression(1)
    def element(self, depth):
        return Number(f"d[{self.rng.randint(0, 1)}]", Sign.of(self.header.types["d"]))

    @expression(2)
    def choice(self, depth):
        signs = self.rng.choice([(Sign.SIGNED, Sign.NARROW), (Sign.WIDE, Sign.NARROW)])
        left, right = (self.among(signs, self.number(k)) for k in (depth, 0))
        forms = [f"min({left}, {right})", f"max({left}, {right})", f"({left} if {self.test(0)} else {right})"]
        return Number(self.rng.choice(forms), left.sign if left.sign is right.sign else signs[0])

    def among(self, signs, operand):
        if operand.sign in signs:
            return operand
        return self.cast_of(operand, [type for type in TYPES if Sign.of(type) in signs])

    def test(self, depth=1):
        return f"{self.number(depth)} {self.rng.choice(['<', '<=', '>', '>=', '==', '!='])} {self.number(0)}"

    def count(self):
        """A number that is small enough to bound a loop."""
        size = Number(self.rng.choice(["len(a)", "len(a)", "0", "1", "3"]))
        return self.rng.choice([*self.counts, size, size, self.cast_of(size)])

    # Statements.

    @statement(2)
    def access(self, index=None):
        bit = self.bit()
        self.emit(f"a[<{index or self.number(self.rng.randint(1, 2))}>] |= {bit}  # {bit}")

    @statement(4)
    def guarded_access(self):
        """Guards that suffice for Python's integers."""
        x, y = self.number(), self.number(0)
        forms = [(f"0 <= {x} < len(a)", x), (f"-len(a) <= {x} < len(a)", x), (f"{x} < len(a)", x)]
        forms += [(f"0 < {x} <= len(a)", f"-{x}"), (f"0 <= {x} < len(a)", f"~{x}")]
        forms += [(f"0 <= {x} < len(a) and 0 <= {y} < len(a)", f"{x} - {y}")]
        forms += [(f"0 <= {x} < len(a) and 0 <= {y} and {x} - {y} >= 0", f"{x} - {y}")]
        forms += [(f"0 <= {self.cast_of(x)} < len(a)", x), (f"0 <= {x} < len(a)", self.cast_of(x))]
        guard, index = self.rng.choice(forms)
        self.emit(f"if {guard}:")
        self.depth += 1
        self.access(index)
        self.depth -= 1

    @statement(2)
    def temporary(self):
        name, value = self.name("t"), self.number()
        self.emit(f"{name} = {value}")
        self.names.append(Number(name, value.sign))

    @statement(2)
    def variable(self):
        name, signs = self.name("v"), self.rng.choice([(Sign.SIGNED, Sign.NARROW), (Sign.WIDE, Sign.NARROW)])
        self.emit(f"{name} = {self.among(signs, self.number(1))}")
        self.variables[name] = signs
        self.names.append(Number(name, Sign.WIDE if Sign.WIDE in signs else Sign.EITHER))

    @statement(2)
    def declared_variable(self):
        name, type = self.name("k"), self.rng.choice(TYPES)
        self.emit(f"{name} = {self.number(1)}")
        self.local_types[name], self.variables[name] = type, tuple(Sign)
        self.names.append(Number(name, Sign.EITHER))

    @statement(4)
    def assignment(self):
        if self.variables:
            name, signs = self.rng.choice(list(self.variables.items()))
            step = "1" if Sign.SIGNED in signs else "np.uint8(1)"
            updates = [f"+= {step}", f"-= {step}", f"= {self.among(signs, self.number(1))}"]
            self.emit(f"{name} {self.rng.choice(updates)}")

    @statement(1)
    def narrow_array(self):
        name, type = self.name("b"), self.rng.choice(TYPES)
        self.emit(f"{name} = np.empty(1, np.{type})")
        self.emit(f"{name}[0] = {self.number(1)}")
        self.names.append(Number(f"{name}[0]", Sign.of(type)))

    @statement(1)
    def slice(self):
        if self.header.is_parallel:  # There Numba 0.68 says that `len(a[3:1])` is -2.
            return
        name = self.name("s")
        self.emit(f"{name} = len(a[{self.number(1)} : {self.number(0)}])")
        self.names.append(Number(name))

    @statement(1)
    def pair(self):
        first, second, divisor = self.name("x"), self.name("y"), self.cast_of(Number("3"), TYPES[:-1])
        self.emit(f"{first}, {second} = divmod({self.cast_of(self.number(1), TYPES[:-1])}, {divisor})")
        self.names += [Number(first, Sign.EITHER), Number(second, Sign.EITHER)]

    @statement(2)
    def branch(self):
        for opening in [f"if {self.test()}:", "else:"][: self.rng.randint(1, 2)]:
            self.emit(opening)
            self.block()

    @statement(4)
    def loop(self):
        if self.loop_depth == MAX_LOOP_DEPTH:
            return
        name, outer = self.name("i"), self.variables
        function = self.rng.choice(["range", "prange"] + ["prange"] * 2 * self.header.is_parallel)
        ends = [self.count() for _ in range(self.rng.choice([1, 1, 2]))]
        if function == "range" and len(ends) == 2:
            ends += self.rng.choice([[], ["2"], ["-1"], ["np.uint8(1)"]])
        if function == "prange" and self.header.is_parallel:
            self.variables = {}
        self.emit(f"for {name} in {function}({', '.join(map(str, ends))}):")
        self.repeat(Number(name, Sign.EITHER))
        self.variables = outer

    @statement(1)
    def hashing_loop(self):
        """Its sums and products overflow by the program's own constants."""
        if self.loop_depth == MAX_LOOP_DEPTH:
            return
        name, hashed = self.name("i"), self.name("h")
        factor = self.rng.choice(["2654435761", "0x9E3779B97F4A7C15", "(1 << 62)", "(2**31 - 1)"])
        mixed = self.cast_of(f"{self.cast_of(name)} * {factor} + {self.rng.choice(['0', '1', factor])}")
        self.emit(f"for {name} in range({self.rng.randint(2, 9)}):")
        self.emit(f"    {hashed} = {mixed} >> {self.rng.choice([0, 7, 29, 61])}")
        self.repeat(Number(hashed, promoted(mixed)))

    @statement(1)
    def other_loop(self):
        if self.loop_depth == MAX_LOOP_DEPTH:
            return
        name, type, outer = self.name("i"), self.rng.choice(TYPES), self.variables
        forms = [f"{name} in (np.{type}({self.number(1)}), np.{type}({self.number(0)}))", f"{name} in d"]
        forms += [f"{name}, _ in enumerate(d, {self.count()})", f"_, {name} in zip(d, range({self.count()}))"]
        forms += [f"{name}, _ in {indices}((len(a), 1))" for indices in ("np.ndindex", "nb.pndindex")]
        self.emit(f"for {self.rng.choice(forms)}:")
        self.variables = {} if self.header.is_parallel else outer
        self.repeat(Number(name, Sign.EITHER))
        self.variables = outer

    @statement(1)
    def counting_while(self):
        if self.loop_depth == MAX_LOOP_DEPTH:
            return
        name = self.name("w")
        start, step = self.rng.choice([("0", "1"), ("np.uint8(0)", "1"), ("np.uint32(0)", "np.uint32(1)")])
        if start == "0" and self.rng.random() < 0.5:
            self.local_types[name] = self.rng.choice(TYPES[4:])
        self.emit(f"{name} = {start}")
        self.emit(f"while {name} < {self.count()}:")
        self.repeat(Number(name, Sign.EITHER), f"{name} += {step}")

    @statement(1)
    def cursors(self):
        """Two that close in on each other as the data says, and a third that counts their moves."""
        if self.loop_depth == MAX_LOOP_DEPTH or self.header.is_parallel:
            return
        low, high, moves = (self.name(stem) for stem in ("lo", "hi", "mv"))
        if self.rng.random() < 0.5:
            self.local_types |= dict.fromkeys((low, high), "int32")
        middle = f"({low} + {high}) // 2"
        self.emit(f"{low}, {high}, {moves} = 0, len(a) - {self.rng.randint(0, 1)}, 0")
        self.emit(f"while {low} < {high}:")
        self.depth += 1
        self.access(self.rng.choice([low, high, moves, middle, f"{low} + 1", f"{high} - {low}"]))
        self.emit(f"if d[{moves} % 2] > 1:")
        self.emit(f"    {low} = {self.rng.choice([low, middle])} + {self.rng.randint(1, 2)}")
        self.emit("else:")
        self.emit(f"    {high} = {self.rng.choice([f'{high} - 1', middle])}")
        self.emit(f"{moves} += 1")
        self.depth -= 1
        self.access(self.rng.choice([f"{low} - 1", f"{high} - 1", f"{moves} - 1"]))

    @statement(1)
    def own_array(self):
        """Positions that are kept in an array of any type, and later used."""
        if self.loop_depth == MAX_LOOP_DEPTH or self.header.is_parallel:
            return
        name, i, type = self.name("own"), self.name("i"), self.rng.choice(TYPES)
        stored = self.rng.choice([i, f"{i} - 1", f"{i} + 1", f"-{i}", f"{name}[{i} // 2]", self.number(1)])
        self.emit(f"{name} = np.full(len(a), {self.rng.choice([0, 0, -1, 1])}, np.{type})")
        self.emit(f"for {i} in range(len(a)):")
        self.emit(f"    if d[{i} % 2] > 0:")
        self.emit(f"        {name}[{i}] = {stored}")
        self.emit(f"for {i} in range(len(a)):")
        self.depth += 1
        self.access(f"{name}[{i}]")
        self.depth -= 1

    def repeat(self, variable, last=None):
        self.loop_depth += 1
        self.block(variable, last=last)
        self.loop_depth -= 1

    @statement(1)
    def call(self):
        """Of a kernel that is compiled for its arguments, or that has a signature and casts them."""
        name, bit, result = self.name("helper"), self.bit(), self.name("c")
        types = self.rng.choices(TYPES, k=3)
        signature = self.rng.choice(["", "", f'("{types[0]}(int64[::1], {types[1]}, {types[2]})")'])
        index, returned = self.rng.choices(["x - y", "-x", "~y", "x + y", "abs(x)", "y - 1", "x"], k=2)
        self.helpers += [f"@njit{signature}", f"def {name}(a, x, y):"]
        self.helpers += ["    if 0 <= x < len(a) and 0 <= y < len(a):", f"        a[<{index}>] |= {bit}"]
        self.helpers.append(f"    return {returned}")
        self.emit(f"{result} = {name}(a, {self.number(1)}, {self.number(0)})  # {bit}")
        self.names.append(Number(result, Sign.EITHER))

    @statement(1)
    def numpy_result(self):
        """A position or a length from NumPy, as a subscript."""
        if self.header.is_parallel:
            return
        name, ramp = self.name("f"), "np.arange(len(a))"
        forms = [f"np.argmax({ramp} % 3)", f"np.searchsorted({ramp}, np.int8({self.number(0)}))"]
        forms += [f"len(np.diff({ramp}))", f"({ramp} > 1).sum()", f"{ramp}[-1]", f"len({ramp}[{ramp} > 0])"]
        self.emit("if len(a) > 0:")
        self.depth += 1
        self.emit(f"{name} = {self.rng.choice(forms)}")
        self.access(f"{name} + {self.rng.choice(['0', '0', '1', '-1'])}")
        self.depth -= 1

    @statement(1)
    def access_in_try(self):
        if self.header.is_parallel:
            return
        for opening in ("try:", "except Exception:"):
            self.emit(opening)
            self.depth += 1
            self.access(f"{self.rng.choice(self.counts)} + 1")
            self.depth -= 1

    @statement(1)
    def call_with_results(self):
        name, view, number = self.name("helper"), self.name("r"), self.name("c")
        part, returned = self.rng.choice(["1:", ":-1", "::2"]), self.rng.choice(["x + 1", "-x", "len(a) - 1"])
        self.helpers += ["@njit", f"def {name}(a, x):", "    if 0 <= x < len(a):", "        a[x] |= 0"]
        self.helpers.append(f"    return a[{part}], {returned}")
        self.emit(f"{view}, {number} = {name}(a, {self.number(0)})")
        self.names += [Number(f"len({view})"), Number(number, Sign.EITHER)]


def for_the_checker(text):
    return _SUBSCRIPT.sub(r"a[\1]", text)


def for_numba(text):
    """`near` keeps a wild subscript within the guard zones."""
    return _SUBSCRIPT.sub(r"a[near(\1, len(a))]", text)


def joined(kernels):
    """One function that runs the kernel whose seed is `which`."""
    local_types = {name: type for kernel in kernels for name, type in kernel.local_types.items()}
    decorator = kernels[0].header.decorator(local_types).replace("void(", "void(int64, ")
    lines = [line for kernel in kernels for line in kernel.helpers]
    lines += [decorator, f"def kernel(which, {PARAMETERS}):"]
    for kernel in kernels:
        lines += [f"    if which == {kernel.seed}:", *(f"    {line}" for line in kernel.body)]
    return for_numba(PRELUDE + "\n".join(lines))
