"""Random kernels, and what NumPy itself does when it runs them."""

import collections
import contextlib
import random

import numpy as np

HEADER = "def f(a, m, n: int, k: int):"


class Kernel:
    """`lines` is a function in which each line that starts with `use(` or ends in `= 0.5` has a subscript."""

    def __init__(self, seed, is_wild=False):
        """A wild one also has code that cannot be modelled exactly."""
        self.is_wild = is_wild
        self.rng = random.Random(seed)
        self.lines = [HEADER, "    rows, columns = m.shape", "    x = y = len(a)"]
        self.fresh = 0
        self.block(1, ["n", "k", "x", "y", "rows", "columns"], {"a": 1, "m": 2}, False)
        self.text = "\n".join(self.lines) + "\n"

    def name(self, stem):
        self.fresh += 1
        return f"{stem}{self.fresh}"

    def number(self, names, depth=1):
        rng = self.rng
        if depth == 0 or rng.random() < 0.45:
            return rng.choice([*names, *names[-2:] * 3, "0", "1", "2", "-1"])
        p, q, c = self.number(names, depth - 1), self.number(names, 0), rng.choice([2, 3, -2])
        forms = [f"({p} + {q})", f"({p} - {q})", f"({p} + 1)", f"({p} - 1)", f"({p} // {c})", f"({p} % {c})"]
        forms += [f"min({p}, {q})", f"max({p}, {q})", f"abs({p})", f"(2 * {p})", f"({p} if {p} < {q} else 0)"]
        return rng.choice(forms)

    def test(self, names):
        p, q, r = self.number(names), self.number(names, 0), self.number(names, 0)
        relation = self.rng.choice(["<", "<=", ">", ">=", "==", "!="])
        forms = [f"{p} {relation} {q}", f"0 <= {p} < {q}", f"{p} < {q} and {r}", f"not {p} < {q} or {r} > 1"]
        return self.rng.choice([*forms, forms[0]])

    def slice(self, names):
        start, stop = (self.rng.choice(["", self.number(names, 0)]) for _ in range(2))
        return f"{start}:{stop}{self.rng.choice(['', '', ':2', ':-1', ':-2'])}"

    def access(self, names, arrays):
        name = self.rng.choice(list(arrays))
        i, j, cut = self.number(names), self.number(names), self.slice(names)
        forms = [f"[{i}, {j}]", f"[{i}][{j}]", f"[{i}]", f"[{cut}, {j}]", f"[{i}, {cut}]", f".T[{i}, {j}]"]
        place = name + (self.rng.choice(forms) if arrays[name] == 2 else f"[{i}]")
        return self.rng.choice([f"use({place})", f"{place} = 0.5", f"{place} += 0.5"])

    def array(self, names, arrays):
        name = self.rng.choice(list(arrays))
        forms = [(f"{name}[{self.slice(names)}]", arrays[name])] * 3 + [(f"{name}.copy()", arrays[name])]
        forms += [(f"np.zeros({self.number(names)})", 1), (f"np.arange({self.number(names, 0)}) * 1.0", 1)]
        return self.rng.choice(forms)

    def header(self, names, arrays):
        """The first lines of a loop, and the variables that it adds."""
        rng, i = self.rng, self.name("i")
        p, q, array = self.number(names, 0), self.number(names), rng.choice(list(arrays))
        step = rng.choice([1, 1, 2, -1, -2])
        if rng.random() < 0.2:
            relation = rng.choice(["<", "<="] if step > 0 else [">", ">="])
            bound = self.number([name for name in names if name not in "xy"])
            return [f"{i} = {p}", f"while {i} {relation} {bound}:", f"    {i} += {step}"], [i]
        if rng.random() < 0.1:
            j = self.name("j")
            return [f"for {i}, {j} in np.ndindex(m.shape):"], [i, j]
        forms = [f"{i} in range({q})", f"{i} in range({p}, {q}, {step})", f"{i} in range(len({array}))"]
        forms += [f"{i}, _ in enumerate({array}, {p})", f"{i}, _ in zip(range({p}, {q}, {step}), {array})"]
        forms += [f"{i} in reversed(range({p}, {q}, {step}))", f"{i} in ({p}, {q}, 1)"]
        return [f"for {rng.choice(forms)}:"], [i]

    def block(self, depth, names, arrays, is_in_loop):
        rng, indent, arrays = self.rng, "    " * depth, dict(arrays)
        for _ in range(rng.randint(1, 4 - depth // 2)):
            choice = rng.random()
            if self.is_wild and rng.random() < 0.3:
                self.wild(depth, names, arrays, is_in_loop)
            elif choice < 0.25 and depth < 3:
                lines, added = self.header(names, arrays)
                self.lines += [indent + line for line in lines]
                self.block(depth + 1, names + added, arrays, True)
            elif choice < 0.4 and depth < 4:
                for opening in [f"if {self.test(names)}:", "else:"][: rng.randint(1, 2)]:
                    self.lines.append(indent + opening)
                    self.block(depth + 1, names, arrays, is_in_loop)
            elif choice < 0.5:
                exits = ["return", "raise ValueError"] + ["break", "continue"] * 2 * is_in_loop
                guard = [f"if {self.test(names)}:", f"    {rng.choice(exits)}"]
                self.lines += [indent + line for line in guard]
            elif choice < 0.62:
                self.lines.append(
                    indent + rng.choice("xy") + rng.choice([f" = {self.number(names)}", " += 1"])
                )
            elif choice < 0.72:
                name = rng.choice([self.name("v")] * 3 + ["a"])
                text, rank = self.array(names, arrays)
                if name != "a" or rank == 1:
                    self.lines.append(f"{indent}{name} = {text}")
                    arrays[name] = rank
        self.lines.append(indent + self.access(names, arrays))

    def wild(self, depth, names, arrays, is_in_loop):
        rng, indent, i = self.rng, "    " * depth, self.name("w")
        p, q = self.number(names, 0), self.number(names, 0)
        other = rng.choice([name for name, rank in arrays.items() if rank == 1])
        simple = [
            "x, y = y, x",
            "x -= 1",
            f"x = {names[-1]}",
            "y += 2",
            f"x += {p} > {q}",
            f"a, {other} = {other}, a",
            "a = a[1:]",
        ]
        simple += [f"a = {other}[{p} :: {q}]", f"y = len({other}[: {p} : {q}])"]
        simple += [f"a = a if {p} > 0 else {other}", f"assert {self.test(names)}", f"y = int({p} / 2)"]
        clauses = [
            [f"for {i} in range({p}, {q}, n):"],
            [f"for {i} in range({q}):", "else:"],
            [f"{i} = 0\n{indent}while x < {q} and ({i} := {i} + 1) < 4:"],
            [f"{i} = {p}\n{indent}while {i} < 3 and ({self.test(names)}):\n{indent}    {i} += 1"],
            ["try:", "except (ValueError, AssertionError):", "finally:"][: rng.randint(2, 3)],
        ]
        if depth > 2 or rng.random() < 0.6:
            self.lines.append(indent + rng.choice(simple))
            return
        for clause in rng.choice(clauses):
            self.lines += (indent + clause).split("\n")
            is_loop = i in clause
            self.block(depth + 1, names + [i] * is_loop, arrays, is_in_loop or is_loop)
            if "while" in clause:
                self.lines.append(f"{indent}y = {i}")

    def runner(self):
        """A function from parameters to the lines that ran, and those on which NumPy raised IndexError."""
        lines = []
        for number, line in enumerate(self.lines, 1):
            if line.lstrip().startswith("use(") or line.endswith("= 0.5"):
                indent = line[: len(line) - len(line.lstrip())]
                parts = [
                    f"ran.add({number})",
                    f"try: {line.strip()}",
                    f"except IndexError: failed.add({number})",
                ]
                line = "\n".join(indent + part for part in parts)
            lines.append(line)
        namespace = {"np": np, "use": id}
        exec("\n".join(lines), namespace)

        def run(parameters):
            p = collections.defaultdict(int, parameters)
            namespace.update(ran=set(), failed=set())
            with contextlib.suppress(ValueError, AssertionError):
                namespace["f"](np.zeros(p["a_dim0"]), np.zeros((p["m_dim0"], p["m_dim1"])), p["n"], p["k"])
            return namespace["ran"], namespace["failed"]

        return run
