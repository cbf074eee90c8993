"""Random MLIR functions, each written twice: as it is checked, and as it is run beside guard zones.

The two texts differ only in where buffers come from and in the calls of `harness.mlir` around each probe.
To add a kind of op, write a function that emits it and mark it `@statement`.
"""

import random
from contextlib import contextmanager
from typing import NamedTuple

WIDTHS = {"i1": 1, "i5": 5, "i8": 8, "i16": 16, "i32": 32, "i64": 64, "index": 64}
MAX_PROBES, MAX_BUFFERS, MAX_DEPTH = 12, 5, 3
STATEMENTS = []


def statement(weight, nests=False):
    def register(function):
        STATEMENTS.append((function, weight, nests))
        return function

    return register


def strided(rank):
    return f"memref<{'?x' * rank}i32, strided<[{', '.join('?' * rank)}], offset: ?>>"


class Memref(NamedTuple):
    name: str
    type: str
    #: A size that is not static is None.
    shape: tuple
    #: Whether it is a whole buffer, so that a guard zone starts at each of its ends.
    is_whole: bool = False
    #: Whether its last stride is 1 by its type, as vector ops need.
    is_packed: bool = False
    #: Whether a cast may have given it a smaller size than the one that it has at run time.
    may_be_longer: bool = False

    @classmethod
    def dense(cls, name, shape, is_whole=True):
        sizes = "".join(f"{'?' if size is None else size}x" for size in shape)
        return cls(name, f"memref<{sizes}i32>", shape, is_whole, True)

    @property
    def rank(self):
        return len(self.shape)


class Probe(NamedTuple):
    """An op with a verdict. If it `must_touch` a guard, leaving its shape is not enough for a witness."""

    line: int
    must_touch: bool
    #: Whether the machine sees each of its failures. It cannot where a vector runs on into the next row.
    is_observed: bool = True


class Writer:
    """Names new values. A subclass has `count` and `emit`."""

    def fresh(self):
        self.count += 1
        return f"%v{self.count}"

    def value(self, text):
        name = self.fresh()
        self.emit(f"{name} = {text}")
        return name


class Program(Writer):
    def __init__(self, seed):
        self.rng, self.name = random.Random(seed), f"f{seed}"
        self.checked, self.run, self.probes = [], [], []
        self.integers, self.memrefs, self.slots = [], [], []
        self.count = self.depth = self.buffers = 0
        #: Most of its arithmetic has this type, so that ops build on each other.
        self.main_type = self.rng.choice(("index", "index", "i32", "i32", "i64", "i8", "i8", "i16", "i5"))
        unsigned = self.rng.choice(("ui8", "ui16", "ui32", "si8"))
        self.scalars = {"n": "index", "p": self.main_type, "u": unsigned}
        self._write()

    def _write(self):
        rng = self.rng
        shapes = {
            "A": (None,),
            "B": rng.choice(((rng.randint(1, 20),), (rng.randint(1, 5), rng.randint(1, 6)))),
        }
        self.memrefs = [Memref.dense(f"%{name}", shape) for name, shape in shapes.items()]
        self.integers = [(f"%{name}", type) for name, type in self.scalars.items() if type in WIDTHS]
        scalars = [f"%{name}: {type}" for name, type in self.scalars.items()]
        arguments = ", ".join([*scalars, *(f"{memref.name}: {memref.type}" for memref in self.memrefs)])
        self.emit(
            f"func.func @{self.name}({arguments}) {{",
            f"func.func @{self.name}({', '.join(scalars)}, %length: index) {{",
        )
        self.lay_out(self.memrefs[0], ["%length"])
        self.lay_out(self.memrefs[1], [])
        self.statements(rng.randint(4, 9))
        self.emit("return\n}")

    def emit(self, text, run=None):
        self.checked += text.splitlines()
        self.run += (text if run is None else run).splitlines()

    def emit_run(self, text):
        self.emit("", text)

    def run_value(self, text):
        name = self.fresh()
        self.emit_run(f"{name} = {text}")
        return name

    def offer(self, name, type):
        """Let later statements use an integer."""
        self.integers.append((name, type))
        return name

    def statements(self, count):
        kinds = [(kind, weight) for kind, weight, nests in STATEMENTS if not nests or self.depth < MAX_DEPTH]
        for kind in self.rng.choices(*zip(*kinds, strict=True), k=count):
            kind(self)

    @contextmanager
    def scope(self):
        """What is defined inside is not used afterwards."""
        integers, memrefs = list(self.integers), list(self.memrefs)
        self.depth += 1
        yield
        self.depth -= 1
        self.integers, self.memrefs = integers, memrefs

    def chance(self, share):
        return self.rng.random() < share

    def recent(self, items):
        return items[max(len(items) - 1 - int(self.rng.expovariate(0.7)), 0)]

    def type(self):
        return self.main_type if self.chance(0.7) else self.rng.choice(list(WIDTHS))

    def constant(self, number, type="index"):
        half = 1 << WIDTHS[type] - 1
        return self.value(f"arith.constant {(number + half) % (2 * half) - half} : {type}")

    def small(self, low, high, type="index"):
        return self.constant(self.rng.randint(low, high), type)

    def number(self, type):
        """Mostly small, and sometimes near a limit of the type or a share of it."""
        rng, half = self.rng, 1 << WIDTHS[type] - 1
        if self.chance(0.75):
            return rng.randint(-3, 9)
        return rng.choice((half + rng.randint(-4, 3), half >> rng.randint(1, 3), rng.randrange(2 * half)))

    def integer(self, type):
        """An earlier integer, cast to `type` if need be."""
        name, source = self.recent(self.integers)
        if source == type:
            return name
        if "index" in (source, type):
            op = self.rng.choice(("index_cast", "index_cast", "index_castui"))
        elif WIDTHS[source] > WIDTHS[type]:
            op = "trunci"
        else:
            op = self.rng.choice(("extsi", "extui"))
        return self.value(f"arith.{op} {name} : {source} to {type}")

    def operand(self, type):
        return self.constant(self.number(type), type) if self.chance(0.6) else self.integer(type)

    def clamped(self, low, high, type="index"):
        above = self.value(f"arith.maxsi {self.integer(type)}, {self.constant(low, type)} : {type}")
        return self.value(f"arith.minsi {above}, {self.constant(high, type)} : {type}")

    def size(self):
        return self.small(0, 8) if self.chance(0.6) else self.clamped(0, self.rng.randint(1, 8))

    def memref(self, wanted=lambda memref: True):
        return self.recent([memref for memref in self.memrefs if wanted(memref)])

    def dim(self, memref, k):
        return self.value(f"memref.dim {memref.name}, {self.constant(k)} : {memref.type}")

    def lay_out(self, memref, dynamic):
        """In the run, define a whole buffer between two guard zones."""
        sizes = iter(dynamic)
        count = self.run_value("arith.constant 1 : index")
        for size in memref.shape:
            factor = next(sizes) if size is None else self.run_value(f"arith.constant {size} : index")
            count = self.run_value(f"arith.muli {count}, {factor} : index")
        self.emit_run(f"{memref.name} = {self.guarded_view(count, dynamic, memref.type)}")

    def guarded_view(self, count, dynamic, type):
        slot = self.run_value(f"arith.constant {self.buffers} : index")
        self.buffers += 1
        shift = self.run_value(f"func.call @reserve({slot}, {count}) : (index, index) -> index")
        arena = self.run_value("memref.get_global @arena : memref<20480xi8>")
        return f"memref.view {arena}[{shift}][{', '.join(dynamic)}] : memref<20480xi8> to {type}"

    @property
    def is_full(self):
        return len(self.probes) >= MAX_PROBES

    def probe(self, must_touch, is_observed=True):
        """Judge the op on the next line of the checked text. Returns its number, as a value of the run."""
        self.probes.append(Probe(len(self.checked) + 1, must_touch, is_observed))
        return self.run_value(f"arith.constant {len(self.probes) - 1} : i64")

    def erased(self, memref):
        """In the run, a memref with the type that the harness takes."""
        return self.run_value(f"memref.cast {memref.name} : {memref.type} to {strided(memref.rank)}")
