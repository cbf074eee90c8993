"""Random numba.cuda files: a device function, a kernel, and host code that launches it."""

import random

_SHARED = 4
_IDS = ["i", "i", "i", "t", "t", "cuda.blockIdx.x", "cuda.laneid"]
_SIZES = ["len(a)", "a.size", "a.shape[0] - 1", "m.shape[0]", "n", "cuda.blockDim.x", str(_SHARED), "2"]
#: Each array, with the size of each axis.
_ARRAYS = {
    "a": ["len(a)"],
    "m": ["m.shape[0]", "m.shape[1]"],
    "shared": [str(_SHARED)],
    "dynamic": ["len(dynamic)"],
    "own": ["3"],
    "table": ["5"],
}
_GRIDS = [
    "({size} + {block} - 1) // {block}",
    "math.ceil({size} / {block})",
    "int(np.ceil({size} / {block}))",
    "-(-{size} // {block})",
    "({size} - 1) // {block} + 1",
    "{size} // {block} + 1",
    "2",
]
_FILE = """import math
import numpy as np
from numba import cuda, float32
TABLE = np.arange(5)

@cuda.jit(device=True)
def helper(row, k):
    {helper}

@cuda.jit
def kernel(a, m, n):
    shared = cuda.shared.array({shared}, float32)
    dynamic = cuda.shared.array(0, float32)
    own = cuda.local.array(3, float32)
    table = cuda.const.array_like(TABLE)
    t = cuda.threadIdx.x
    {position}
    total = 0
    {body}

def launch(p: int, q: int, n: int):
    assert p > 0 and q > 0
    {launch}

def fixed():
    p, q, n = {numbers}
    {launch}
"""


def _indented(lines):
    return [f"    {line}" for line in lines]


class Program:
    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.is_flat = rng.random() < 0.7
        self.depth = 0
        names = _IDS if self.is_flat else [*_IDS[:-1], "j", "j", "cuda.threadIdx.y"]
        parts = {
            "helper": self._helper(),
            "position": [self._position()],
            "body": self._block(names, is_uniform=True),
            "launch": self._launch(),
        }
        numbers = rng.randint(1, 8), rng.randint(1, 4), rng.randint(0, 5)
        joined = {name: "\n    ".join(lines) for name, lines in parts.items()}
        self.text = _FILE.format(shared=_SHARED, numbers=numbers, **joined)

    def _position(self):
        if not self.is_flat:
            return "i, j = cuda.grid(2)"
        return self.rng.choice(["i = cuda.grid(1)", "i = cuda.blockIdx.x * cuda.blockDim.x + t"])

    def _helper(self):
        index = self.rng.choice(["k", "k + 1", "k + cuda.threadIdx.x", "cuda.grid(1)"])
        guard = self.rng.choice(["0 <= k < len(row)", f"0 <= {index} < len(row)", "k < len(row) - 1"])
        return [f"if {guard}:", f"    row[{index}] = 0"]

    def _index(self, names):
        rng, name = self.rng, self.rng.choice(names[-2:] + names)
        forms = ["{} + 1", "{} - 1", "2 * {}", "{} // 2", "{} % 3", "{} + n", "{} + " + rng.choice(names)]
        return rng.choice([name, name, rng.choice(forms).format(name)])

    def _access(self, names):
        """Often under the guard that it needs, or one that is nearly that."""
        rng = self.rng
        array = rng.choice(["a", "a", "m", "shared", *_ARRAYS])
        indices = [self._index(names) for _ in _ARRAYS[array]]
        index = ", ".join(indices)
        forms = [f"total += {array}[{index}]"]
        if array != "table":
            forms += [f"{array}[{index}] {store}" for store in ("= 1", "= i", "+= 1")]
        if array in ("a", "m", "shared"):
            forms.append(f"cuda.atomic.{rng.choice(['add', 'max', 'exch'])}({array}, ({index}), 1)")
        statement = rng.choice(forms)
        if rng.random() < 0.4:
            return [statement]
        tests = [
            f"{rng.choice(['', '0 <= '])}{each} {rng.choice(['<', '<', '<', '<='])} {size}"
            for each, size in zip(indices, _ARRAYS[array], strict=True)
        ]
        return [f"if {rng.choice([' and ', ' and ', ' or ']).join(tests)}:", f"    {statement}"]

    def _loop(self, names, is_uniform):
        rng, name = self.rng, f"k{self.depth}"
        size, stride = (
            rng.choice(_SIZES),
            rng.choice(["cuda.gridsize(1)", "cuda.blockDim.x * cuda.gridDim.x"]),
        )
        start, head, step, keeps_uniform = rng.choice(
            [
                (None, f"for {name} in range({size}):", None, True),
                (None, f"for {name} in range(i, {size}, {stride}):", None, False),
                (None, f"for {name} in range(t, {size}, cuda.blockDim.x):", None, False),
                ("i", f"while {name} < {size}:", f"+= {stride}", False),
                ("cuda.blockDim.x // 2", f"while {name} > 0:", rng.choice(["//= 2", ">>= 1"]), True),
                ("1", f"while {name} < cuda.blockDim.x:", rng.choice(["*= 2", "<<= 1"]), True),
            ]
        )
        body = self._block([*names, name], is_uniform and keeps_uniform)
        if start is None:
            return [head, *_indented(body)]
        return [f"{name} = {start}", head, *_indented([*body, f"{name} {step}"])]

    def _statement(self, names, is_uniform):
        rng, test = self.rng, f"{self._index(names)} {{}} {self.rng.choice(_SIZES)}"
        match rng.choice(["access", "access", "loop", "loop", "if", "return", "call", "barrier"]):
            case "loop" if self.depth < 3:
                return self._loop(names, is_uniform)
            case "if" if self.depth < 3:
                return [f"if {test.format('<')}:", *_indented(self._block(names, is_uniform=False))]
            case "return" if self.depth == 1:
                return [f"if {test.format('>=')}:", "    return"]
            case "call":
                return [f"helper({rng.choice(['a', 'shared', 'a[1:]'])}, {self._index(names)})"]
            case "barrier" if is_uniform:
                return ["cuda.syncthreads()"]
        return self._access(names)

    def _block(self, names, is_uniform):
        self.depth += 1
        count = self.rng.randint(2, 3) if self.depth == 1 else self.rng.randint(1, 2)
        lines = [line for _ in range(count) for line in self._statement(names, is_uniform)]
        self.depth -= 1
        return lines

    def _launch(self):
        rng = self.rng
        blocks = [rng.randint(2, 5)] if self.is_flat else [rng.randint(1, 3), 2]
        sizes = [rng.choice(["p", "len(a)", "a.size", "m.shape[0]"]), "q"]
        grid = [rng.choice(_GRIDS).format(size=s, block=b) for s, b in zip(sizes, blocks, strict=False)]
        return [
            f"a = {rng.choice(['cuda.to_device(np.zeros(p))', 'np.zeros(p)', 'cuda.device_array(p + 3)'])}",
            f"m = {rng.choice(['cuda.device_array((p, q))', 'cuda.device_array_like(np.ones((p, q)))'])}",
            f"grid = {', '.join(grid)}",
            f"kernel[grid, ({', '.join(map(str, blocks))}), 0, {rng.choice([12, 16, 32])}](a, m, n)",
        ]
