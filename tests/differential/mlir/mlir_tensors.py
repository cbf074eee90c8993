"""Random functions on tensors of one and two dimensions, whose sizes mostly fit and sometimes do not.

Each takes two integers and returns a checksum of all its tensors. No size is below 1, since MLIR's own checks
and ours differ on empty slices and empty loops. To add a kind of op, write a function and mark it `@op`.
"""

import random
from typing import NamedTuple

from mlir_programs import Writer

OPS = []
LINE, GRID = "tensor<?xi32>", "tensor<?x?xi32>"


def op(function):
    OPS.append(function)
    return function


class Tensor(NamedTuple):
    name: str
    rank: int

    @property
    def type(self):
        return (LINE, GRID)[self.rank - 1]


class TensorProgram(Writer):
    def __init__(self, seed):
        self.rng, self.name = random.Random(seed), f"f{seed}"
        self.lines, self.tensors, self.count, self.depth = [], [], 0, 0
        self.emit(f"func.func @{self.name}(%n: index, %m: index) -> i32 {{")
        self.sizes = [self.apply("max", "d0, 1", name) for name in ("%n", "%m")]
        self.sizes.append(self.constant(self.rng.randint(1, 5)))
        self.one = self.value("arith.constant 1 : i32")
        self.tensors += [self.generated([self.size() for _ in range(rank)]) for rank in (1, 2)]
        for kind in self.rng.choices(OPS, k=self.rng.randint(3, 6)):
            kind(self)
        self.emit(f"return {self.checksum()} : i32\n}}")

    def emit(self, text):
        self.lines += text.splitlines()

    def define(self, text, rank):
        self.tensors.append(Tensor(self.value(text), rank))
        return self.tensors[-1]

    def constant(self, number):
        return self.value(f"arith.constant {number} : index")

    def apply(self, kind, results, *operands):
        dims = ", ".join(f"d{k}" for k in range(len(operands)))
        return self.value(f"affine.{kind} affine_map<({dims}) -> ({results})>({', '.join(operands)})")

    def size(self):
        return self.rng.choice(self.sizes)

    def slip(self):
        return self.rng.choice((-1, 1)) if self.rng.random() < 0.12 else 0

    def about(self, expression, *operands):
        """Usually the value of the expression."""
        return self.apply("max", f"{expression} + {self.slip()}, 1", *operands)

    def pick(self, rank=None):
        return self.rng.choice([tensor for tensor in self.tensors if rank in (None, tensor.rank)])

    def dims(self, tensor):
        return [
            self.value(f"tensor.dim {tensor.name}, {self.constant(k)} : {tensor.type}")
            for k in range(tensor.rank)
        ]

    def generated(self, sizes):
        indices, number, element = [self.fresh() for _ in sizes], self.fresh(), self.fresh()
        mixed = f"(d0, d1) -> ((d0 * 3 + d1 * 5 + {self.count}) mod 7)"
        text = f"""tensor.generate {", ".join(sizes)} {{
^bb0({", ".join(f"{index}: index" for index in indices)}):
{number} = affine.apply affine_map<{mixed}>({indices[0]}, {indices[-1]})
{element} = arith.index_cast {number} : index to i32
tensor.yield {element} : i32
}} : {Tensor("", len(sizes)).type}"""
        return Tensor(self.value(text), len(sizes))

    def like(self, *sizes):
        return self.generated([self.about("d0", size) for size in sizes])

    def structured(self, name, inputs, output, before="", after=None):
        text = f"linalg.{name} {before} ins({typed(inputs)}) outs({typed([output])})"
        return self.define(f"{text} {after or f'-> {output.type}'}", output.rank)

    def checksum(self):
        total = self.value(f"tensor.from_elements {self.one} : tensor<i32>")
        for tensor in self.tensors:
            loops, (x, y, z, w) = ", ".join("ij"[: tensor.rank]), (self.fresh() for _ in range(4))
            maps = f"affine_map<({loops}) -> ({loops})>, affine_map<({loops}) -> ()>"
            total = self.value(f"""linalg.generic {trait(maps, ["reduction"] * tensor.rank)} \
ins({typed([tensor])}) outs({total} : tensor<i32>) {{
^bb0({x}: i32, {y}: i32):
{z} = arith.muli {y}, {self.value("arith.constant 31 : i32")} : i32
{w} = arith.addi {z}, {x} : i32
linalg.yield {w} : i32
}} -> tensor<i32>""")
        return self.value(f"tensor.extract {total}[] : tensor<i32>")


def typed(tensors):
    return f"{', '.join(each.name for each in tensors)} : {', '.join(each.type for each in tensors)}"


def trait(maps, iterators):
    words = ", ".join(f'"{word}"' for word in iterators)
    return f"{{indexing_maps = [{maps}], iterator_types = [{words}]}}"


@op
def elementwise(p):
    first = p.pick()
    sizes = p.dims(first)
    p.structured(p.rng.choice(("add", "mul", "max")), [first, p.like(*sizes)], p.like(*sizes))


@op
def contraction(p):
    left = p.pick(2)
    (rows, inner), columns = p.dims(left), p.size()
    if p.rng.random() < 0.5:
        p.structured("matmul", [left, p.like(inner, columns)], p.like(rows, columns))
    else:
        p.structured("matvec", [left, p.like(inner)], p.like(rows))


@op
def rearrangement(p):
    source = p.pick(2)
    rows, columns = p.dims(source)
    p.structured("transpose", [source], p.like(columns, rows), after="permutation = [1, 0]")
    sums = p.structured("reduce", [source], p.like(rows), "{ arith.addi }", "dimensions = [1]")
    p.structured("broadcast", [sums], p.like(p.size(), rows), after="dimensions = [0]")


@op
def window(p):
    output, width = p.pick(1), p.size()
    stride, dilation = p.rng.randint(1, 3), p.rng.randint(1, 2)
    needed = p.about(f"(d0 - 1) * {stride} + (d1 - 1) * {dilation} + 1", *p.dims(output), width)
    inputs, (x, y, z, w) = [p.generated([needed]), p.generated([width])], (p.fresh() for _ in range(4))
    maps = ", ".join(
        f"affine_map<(i, j) -> ({each})>" for each in (f"i * {stride} + j * {dilation}", "j", "i")
    )
    payload = f"{{\n^bb0({x}: i32, {y}: i32, {z}: i32):\n{w} = arith.addi {x}, {z} : i32\nlinalg.yield {w} : i32\n}}"
    p.structured("generic", inputs, output, trait(maps, ["parallel", "reduction"]), f"{payload} -> {LINE}")


@op
def reversed_by_index(p):
    source = p.pick(1)
    (size,), x = p.dims(source), p.fresh()
    output, name = p.like(size), p.fresh()
    p.emit(
        f"{name} = linalg.generic {trait('affine_map<(i) -> (i)>', ['parallel'])} outs({typed([output])}) {{"
    )
    p.emit(f"^bb0({x}: i32):")
    index = p.apply("apply", f"d0 - 1 - d1 + {p.slip()}", size, p.value("linalg.index 0 : index"))
    p.emit(f"linalg.yield {p.value(f'tensor.extract {source.name}[{index}] : {LINE}')} : i32\n}} -> {LINE}")
    p.tensors.append(Tensor(name, 1))


@op
def element(p):
    tensor = p.pick()
    place = ", ".join(p.apply("min", f"d0, d1 - 1 + {p.slip()}", p.size(), size) for size in p.dims(tensor))
    p.define(f"tensor.insert {p.one} into {tensor.name}[{place}] : {tensor.type}", tensor.rank)


@op
def strided_slice(p):
    source = p.pick()
    offsets, strides = [p.rng.choice((0, 0, 1))] * source.rank, [p.rng.randint(1, 3)] * source.rank
    sizes = [p.about(f"(d0 - {offsets[0]}) ceildiv {strides[0]}", size) for size in p.dims(source)]
    rank = source.rank
    if rank == 2 and p.rng.random() < 0.4:
        sizes[p.rng.randrange(2)], rank = "1", 1
    box, small = f"{offsets} [{', '.join(sizes)}] {strides}", Tensor("", rank).type
    part = p.define(f"tensor.extract_slice {source.name}{box} : {source.type} to {small}", rank)
    doubled, target = p.structured("add", [part, part], part), p.like(*p.dims(source))
    p.define(
        f"tensor.insert_slice {doubled.name} into {target.name}{box} : {small} into {target.type}",
        target.rank,
    )


@op
def tiles(p):
    source, tile, is_parallel = p.pick(1), p.rng.randint(2, 4), p.rng.random() < 0.5
    (size,), name, i, carried = p.dims(source), p.fresh(), p.fresh(), p.fresh()
    init, zero, step, before = p.like(size), p.constant(0), p.constant(tile), list(p.tensors)
    if is_parallel:
        header = f"scf.forall ({i}) = (0) to ({size}) step ({tile}) shared_outs"
    else:
        header = f"scf.for {i} = {zero} to {size} step {step} iter_args"
    p.emit(f"{name} = {header}({carried} = {init.name}) -> ({LINE}) {{")
    box = f"[{i}] [{p.apply('min', f'{tile}, d0 - d1 + {abs(p.slip())}', size, i)}] [1]"
    parts = [
        p.define(f"tensor.extract_slice {each}{box} : {LINE} to {LINE}", 1) for each in (source.name, carried)
    ]
    insertion = (
        f"insert_slice {p.structured('mul', parts, parts[1]).name} into {carried}{box} : {LINE} into {LINE}"
    )
    if is_parallel:
        p.emit(f"scf.forall.in_parallel {{\ntensor.parallel_{insertion}\n}}\n}}")
    else:
        p.emit(f"scf.yield {p.value(f'tensor.{insertion}')} : {LINE}\n}}")
    p.tensors = [*before, Tensor(name, 1)]


@op
def padded_or_joined(p):
    source = p.pick(1)
    if p.rng.random() < 0.5:
        other = p.pick(1)
        p.define(f"tensor.concat dim(0) {source.name}, {other.name} : ({LINE}, {LINE}) -> {LINE}", 1)
    else:
        region = f"{{\n^bb0({p.fresh()}: index):\ntensor.yield {p.one} : i32\n}}"
        p.define(f"tensor.pad {source.name} low[{p.size()}] high[2] {region} : {LINE} to {LINE}", 1)


@op
def reshaped(p):
    rows, columns = p.size(), p.rng.randint(1, 3)
    type, source = f"tensor<?x{columns}xi32>", p.like(rows, p.constant(columns))
    cast = p.value(f"tensor.cast {source.name} : {GRID} to {type}")
    flat = p.define(f"tensor.collapse_shape {cast} [[0, 1]] : {type} into {LINE}", 1)
    shape = f"output_shape [{columns}, {p.dims(source)[0]}]"
    turned = p.value(
        f"tensor.expand_shape {flat.name} [[0, 1]] {shape} : {LINE} into tensor<{columns}x?xi32>"
    )
    p.define(f"tensor.cast {turned} : tensor<{columns}x?xi32> to {GRID}", 2)


@op
def masked_transfers(p):
    source, zero = p.pick(1), p.constant(0)
    target, vector = p.generated([p.size()]), "vector<4xi32>"
    lanes = p.value(f"vector.create_mask {p.size()} : vector<4xi1>")
    read = f"vector.transfer_read {source.name}[{zero}], {p.one} : {LINE}, {vector}"
    data = p.value(f"vector.mask {lanes} {{ {read} }} : vector<4xi1> -> {vector}")
    write = f"vector.transfer_write {data}, {target.name}[{p.constant(1)}] : {vector}, {LINE}"
    p.define(f"vector.mask {lanes} {{ {write} }} : vector<4xi1> -> {LINE}", 1)
