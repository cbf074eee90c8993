"""An instance of each named op of linalg in MLIR 22, with small sizes that differ from each other."""

from typing import NamedTuple

from polyregion.affine.mlir.dialects import linalg_named as named

SIZES = {"n": 2, "g": 3, "c": 2, "f": 4, "m": 3, "b": 2, "k": 4, "M": 3, "N": 1, "K": 2}
OUTPUTS, WINDOWS = {"d": 2, "h": 3, "w": 2}, {"d": 1, "h": 2, "w": 3}
STRIDES, DILATIONS = {"d": 1, "h": 3, "w": 2}, {"d": 3, "h": 2, "w": 1}
TRANSPOSED = "affine_map<(m, n, k) -> (k, m)>, affine_map<(m, n, k) -> (k)>, affine_map<(m, n, k) -> (m, n)>"
#: These are read, but MLIR 22 no longer has them.
RETIRED = ("_transpose_a", "_transpose_b", "matmul_unsigned")


class Instance(NamedTuple):
    """Each operand is a shape, or None for a scalar, and an element type. The last is the output."""

    name: str
    operands: list
    before: str = ""
    after: str = ""

    def types(self, kind, is_dynamic=False):
        return [
            element if shape is None else shaped(kind, ["?" if is_dynamic else n for n in shape], element)
            for shape, element in self.operands
        ]

    def op(self, kind, is_dynamic=False):
        """On `%a0`, `%a1` and so on. On tensors its result is `%r`."""
        *inputs, output = self.types(kind, is_dynamic)
        names = ", ".join(f"%a{k}" for k in range(len(inputs)))
        text = f"linalg.{self.name} {self.before} ins({names} : {', '.join(inputs)})"
        text += f" outs(%a{len(inputs)} : {output}) {self.after}"
        if kind == "memref":
            return text
        has_type = self.name not in ("map", "reduce", "transpose", "broadcast")
        return f"%r = {text} -> {output}" if has_type else f"%r = {text}"

    def function(self, name, kind, is_dynamic=False):
        types = self.types(kind, is_dynamic)
        arguments = ", ".join(f"%a{k}: {type}" for k, type in enumerate(types))
        results, end = (f" -> {types[-1]}", f" %r : {types[-1]}") if kind == "tensor" else ("", "")
        return f"func.func @{name}({arguments}){results} {{\n{self.op(kind, is_dynamic)}\nreturn{end}\n}}\n"


def shaped(kind, shape, element):
    return f"{kind}<{''.join(f'{size}x' for size in shape)}{element}>"


def accumulating(name, shapes, before=""):
    first, second, output = shapes
    if name.endswith("_q") or name.startswith("quantized"):
        zero_points = [(None, "i32")] * 2
        return Instance(name, [(first, "i8"), (second, "i8"), *zero_points, (output, "i32")], before)
    source, target = ("i8", "i32") if name.endswith("unsigned") else ("f32", "f32")
    return Instance(name, [(first, source), (second, source), (output, target)], before)


def windowed(name):
    layouts = named.layouts_of(name)
    is_plain = layouts.input == layouts.spatial
    strides, dilations = (dict.fromkeys("dhw", 1),) * 2 if is_plain else (STRIDES, DILATIONS)
    image = {k: (OUTPUTS[k] - 1) * strides[k] + (WINDOWS[k] - 1) * dilations[k] + 1 for k in "dhw"}
    pairs = zip(layouts, (image, WINDOWS, OUTPUTS), strict=True)
    shapes = [[(SIZES | sizes)[letter] for letter in layout] for layout, sizes in pairs]
    attributes = ", ".join(
        f"{key} = dense<{[table[k] for k in layouts.spatial]}> : tensor<{len(layouts.spatial)}xi64>"
        for key, table in (("strides", strides), ("dilations", dilations))
    )
    return accumulating(name, shapes, "" if is_plain else f"{{{attributes}}}")


def elementwise(name, function, before=""):
    element = "i32" if function.endswith("unsigned") else "f32"
    operands = [([2, 3], element)] * (named.FUNCTIONS[function] + 1)
    if function == "select":
        operands[0] = [2, 3], "i1"
    return Instance(name, operands, before)


def instances():
    yield from map(windowed, named.WINDOWED)
    for name, letters in named.CONTRACTIONS.items():
        if not name.endswith(RETIRED):
            shapes = [[SIZES[k] for k in each] for each in letters.partition(":")[2].split(",")]
            yield accumulating(name, shapes)
    for name, function in named.ELEMENTWISE.items():
        if function in named.FUNCTIONS:
            yield elementwise(name, function)
    for function in named.FUNCTIONS:
        yield elementwise("elementwise", function, f"kind=#linalg.elementwise_kind<{function}>")
    matrix, row, turned = ([2, 3], "f32"), ([3], "f32"), ([3, 2], "f32")
    maps = "affine_map<(i, j) -> (j, i)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>"
    yield Instance(
        "elementwise", [turned, row, matrix], f"kind=#linalg.elementwise_kind<sub> indexing_maps = [{maps}]"
    )
    for name in ("matmul", "contract"):
        yield accumulating(name, [[4, 3], [4], [3, 2]], f"indexing_maps = [{TRANSPOSED}]")
    bytes = [([2, 3], "i8"), ([3, 2], "i8"), ([2, 2], "i32")]
    yield Instance("matmul", bytes)
    yield Instance("matmul", bytes, "{cast = #linalg.type_fn<cast_unsigned>}")
    yield Instance("copy", [matrix, matrix])
    yield Instance("copy", [([2, 3], "i8"), matrix])
    yield Instance("fill", [(None, "f32"), matrix])
    yield Instance("fill", [(None, "f32"), ([], "f32")])
    yield Instance("fill_rng_2d", [(None, "f64"), (None, "f64"), (None, "i32"), matrix])
    yield Instance("map", [matrix] * 3, "{ arith.subf }")
    box = [2, 3, 4], "f32"
    yield Instance("reduce", [box, row], "{ arith.subf }", "dimensions = [0, 2]")
    payload = "(%x: f32, %y: f32) {\n%z = arith.mulf %x, %y : f32\nlinalg.yield %z : f32\n}"
    yield Instance("reduce", [box, matrix], "", f"dimensions = [2] {payload}")
    yield Instance("transpose", [box, ([3, 4, 2], "f32")], "", "permutation = [1, 2, 0]")
    yield Instance("broadcast", [row, box], "", "dimensions = [0, 2]")


INSTANCES = list(instances())


def module(kind, is_dynamic=False):
    return "".join(each.function(f"f{k}", kind, is_dynamic) for k, each in enumerate(INSTANCES))
