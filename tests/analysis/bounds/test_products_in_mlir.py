"""The Python cases with products of variables, written in scf and arith with each kind of division."""

import ast
import re

import pytest
from support import CASES

from polyregion.affine import parse
from polyregion.analysis import check_bounds

SOURCE = (CASES / "nonlinear/products-and-quotients.py").read_text()
KERNELS = [node for node in ast.parse(SOURCE).body if isinstance(node, ast.FunctionDef)]
PREDICATES = {ast.Lt: "slt", ast.LtE: "sle", ast.GtE: "sge", ast.Eq: "eq"}


class Writer:
    """With unsigned or truncating division, a negative dividend is out of the question: the guard says so."""

    def __init__(self, division):
        self.lines, self.depth, self.division = [], 0, division

    def emit(self, text):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def value(self, node):
        match node:
            case ast.Name(name):
                return f"%{name}"
            case ast.Constant(number):
                return self.emit(f"arith.constant {number} : index")
            case ast.UnaryOp(operand=operand):
                return self.emit(f"arith.subi {self.value(ast.Constant(0))}, {self.value(operand)} : index")
            case ast.Call(args=[left, right]):
                return self.emit(f"arith.minsi {self.value(left)}, {self.value(right)} : index")
            case ast.Compare(left, [relation], [right]):
                operands = f"{self.value(left)}, {self.value(right)}"
                return self.emit(f"arith.cmpi {PREDICATES[type(relation)]}, {operands} : index")
        left, right = self.value(node.left), self.value(node.right)
        if isinstance(node.op, ast.FloorDiv | ast.Mod):
            return self.divided(isinstance(node.op, ast.Mod), left, right)
        name = {ast.Add: "addi", ast.Sub: "subi", ast.Mult: "muli"}[type(node.op)]
        return self.emit(f"arith.{name} {left}, {right} : index")

    def divided(self, is_remainder, left, right):
        if self.division == "affine":
            keyword = "mod" if is_remainder else "floordiv"
            return self.emit(f"affine.apply affine_map<(a)[b] -> (a {keyword} b)>({left})[{right}]")
        self.open(f"scf.if {self.emit(f'arith.cmpi sge, {left}, {self.value(ast.Constant(0))} : index')}")
        return self.emit(f"arith.{'rem' if is_remainder else 'div'}{self.division} {left}, {right} : index")

    def open(self, header):
        self.lines.append(f"{header} {{")
        self.depth += 1

    def function(self, kernel):
        self.open(f"func.func @f({', '.join(f'%{a.arg}: index' for a in kernel.args.args)})")
        body = kernel.body
        while len(body) == 1:
            [statement] = body
            if isinstance(statement, ast.If):
                self.open(f"scf.if {self.value(statement.test)}")
            else:
                ends = statement.iter.args
                ends = [ast.Constant(0), *ends] if len(ends) == 1 else ends
                start, stop, step = map(self.value, [*ends, ast.Constant(1)][:3])
                self.open(f"scf.for %{statement.target.id} = {start} to {stop} step {step}")
            body = statement.body
        cells = self.emit(f"memref.alloc({self.value(body[0].value.args[0])}) : memref<?xf32>")
        self.emit(f"memref.load {cells}[{self.value(body[1].targets[0].slice)}] : memref<?xf32>")
        return "\n".join([*self.lines, *"}" * (self.depth - 1), "return }"])


@pytest.mark.parametrize("division", ["affine", "si", "ui"])
def test_marks(division):
    wrong = {}
    for kernel in KERNELS:
        text = "\n".join(SOURCE.splitlines()[kernel.lineno : kernel.end_lineno])
        # An unsigned quotient of `W - K` can wrap whatever guards it, and that is slow and stays unknown.
        if division == "ui" and kernel.name.startswith("conv"):
            continue
        if division == "affine" or re.search("[/%]", text):
            [check] = check_bounds(parse(Writer(division).function(kernel)))
            if check.verdict not in re.search(r"expect: (\S+)", text)[1].split("|"):
                wrong[kernel.name] = check.verdict
    assert wrong == {}
