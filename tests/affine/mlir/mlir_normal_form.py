"""What mlir-opt makes of a text, up to the two things that printing may respell: affine expressions and `index` ops."""

import ast
import operator
import re
import subprocess
import zlib

SPLIT = "// -----\n"
OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.MatMult: lambda a, b: -(-a // b),
}
MAP = re.compile(
    r"affine_(?:map|set)<\(([^)]*)\)(?:\[([^\]]*)\])? (?:->|:) \(((?:[^>]|>=)*)\)>(?:\(([^)]*)\)(?:\[([^\]]*)\])?)?"
)


def each_part(parts, *flags):
    """What mlir-opt prints for each text. That is nothing for one that it rejects."""
    command = ["mlir-opt-22", "--allow-unregistered-dialect", "--split-input-file", *flags]
    done = subprocess.run(
        command, input=f"\n{SPLIT}".join(parts), capture_output=True, text=True, check=False
    )
    printed = done.stdout.split(SPLIT)
    assert len(printed) == len(parts), done.stderr
    return printed, done.stderr


def evaluate(node, values):
    match node:
        case ast.Constant():
            return node.value
        case ast.Name():
            return values(node.id)
        case ast.UnaryOp():
            return -evaluate(node.operand, values)
        case ast.BinOp():
            return OPERATORS[type(node.op)](evaluate(node.left, values), evaluate(node.right, values))
        case ast.Compare():
            return type(node.ops[0]).__name__, evaluate(node.left, values)
        case ast.Call():
            inner = [evaluate(argument, values) for argument in node.args]
            return inner[0] if node.func.id == "symbol" else (node.func.id, inner)
    return [evaluate(item, values) for item in node.elts]


def identifiers(text):
    return re.sub(r"%([\w#.$-]+)", lambda name: "v" + re.sub(r"\W", "_", name[1]), text or "")


def sampled(expressions, operands=None):
    """The values of affine expressions at a few points, which depend on the names of the operands."""
    text = identifiers(expressions).replace("floordiv", "//").replace("ceildiv", "@").replace(" mod ", " % ")
    tree = ast.parse(f"[{text}]", mode="eval").body

    def point(seed):
        return lambda name: zlib.crc32(f"{seed}{(operands or {}).get(name, name)}".encode()) % 9973 + 1

    return str([evaluate(tree, point(seed)) for seed in range(3)])


def sampled_map(found):
    variables = re.findall(r"\w+", f"{found[1]} {found[2] or ''}")
    operands = re.findall(r"\w+", identifiers(f"{found[4] or ''} {found[5] or ''}"))
    return sampled(found[3], dict(zip(variables, operands, strict=False)))


def normal_line(line):
    if re.search(r"affine\.(vector_)?(load|store) |affine\.dma", line):
        line = re.sub(r"(?<=\w)\[([^\]]*)\]", lambda found: sampled(found[1]), line)
    elif "affine.parallel" in line:
        line = re.sub(
            r"(?<=\) = )\((.*)\) to \((.*?)\)(?= step| reduce| ->| \{)",
            lambda found: sampled(found[1]) + sampled(found[2]),
            line,
        )
    elif "affine.for" in line:
        line = re.sub(
            r"(= |to )(%[\w#]+|-?\d+)(?= to | step | iter_args| \{)",
            lambda found: found[1] + sampled(found[2]),
            line,
        )
    return MAP.sub(sampled_map, line)


def normal_form(printed):
    """`printed` must have come from mlir-opt with `--mlir-print-local-scope`."""
    return [normal_line(line) for line in printed.strip().splitlines()]


def with_todays_names(printed):
    """Text from mlir-opt, with `index` ops as their twins in `arith`, and the old `maxf` as it is called now."""
    for pattern, twin in (
        (r"index\.constant (-?\d+)", r"arith.constant \1 : index"),
        (r"index\.bool\.constant", "arith.constant"),
        (r'"maxf"\((.*)\) : .* -> ', r"arith.maximumf \1 : "),
        (r"index\.casts", "arith.index_cast"),
        (r"index\.castu", "arith.index_castui"),
        (r"index\.cmp (\w+)\((.*)\)", r"arith.cmpi \1, \2 : index"),
        (r"index\.(\w+) (%\S+, %\S+)", r"arith.\1i \2 : index"),
    ):
        printed = re.sub(f"(?<== ){pattern}", twin, printed)
    return printed
