"""The interpreter on each named op of linalg, against mlir-runner."""

import math
import random
import re

import pytest
from named_ops import INSTANCES, shaped
from runtime_support import printed, printed_by_mlir

PRINTS = "".join(f"func.func private @printMemref{e.upper()}(memref<*x{e}>)\n" for e in ("f32", "i32"))


def literal(rng, shape, element):
    if shape:
        return f"[{', '.join(literal(rng, shape[1:], element) for _ in range(shape[0]))}]"
    if element == "i1":
        return rng.choice(("true", "false"))
    return str(rng.randint(1, 40) / 4) if element[0] == "f" else str(rng.choice((-90, -3, 1, 2, 7, 100)))


def statements(instance, rng):
    for k, (shape, element) in enumerate(instance.operands):
        if shape is None:
            yield f"%a{k} = arith.constant {literal(rng, shape, element)} : {element}"
        else:
            type = shaped("tensor", shape, element)
            yield f"%a{k} = arith.constant dense<{literal(rng, shape, element)}> : {type}"
    yield instance.op("tensor")
    memref, erased = shaped("memref", shape, element), f"memref<*x{element}>"
    yield f"%m = bufferization.to_buffer %r : {type} to {memref}"
    yield f"%u = memref.cast %m : {memref} to {erased}"
    yield f"func.call @printMemref{element.upper()}(%u) : ({erased}) -> ()"


def numbers(output):
    return [
        list(map(float, re.findall(r"-?(?:\d[\d.e+-]*|nan|inf)", part))) for part in output.split("Unranked")
    ]


@pytest.mark.parametrize("is_bufferized", [False, True])
def test_named_ops_compute_what_mlir_does(mlir_opt, is_bufferized):
    rng = random.Random(0)
    bodies = ["\n".join(statements(instance, rng)) for instance in INSTANCES]
    text = PRINTS + "".join(f"func.func @f{k}() {{\n{body}\nreturn\n}}\n" for k, body in enumerate(bodies))
    calls = "".join(f"func.call @f{k}() : () -> ()\n" for k in range(len(bodies)))
    text += f"func.func @main() {{\n{calls}return\n}}"
    on_memrefs = mlir_opt(text, "--one-shot-bufferize")
    ours = numbers(printed(on_memrefs if is_bufferized else text))
    theirs = numbers(printed_by_mlir(mlir_opt, on_memrefs))
    for instance, own, real in zip(INSTANCES, ours[1:], theirs[1:], strict=True):
        assert own == pytest.approx(real, rel=1e-4) and all(map(math.isfinite, own)), instance
