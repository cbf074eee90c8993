"""Modules, and calls of the functions in them."""

from __future__ import annotations

from ...tree import Call, Node, Value
from ...tree.types import OWN_DIALECT
from ..attributes import SymbolRef
from ..parser import Parser
from ..printer import CLAUSES, Printer, prints
from ..registry import RENAMED, custom, formerly, generic, returning
from ..validity import may_be_equal

formerly("std", "splat", "extract_element", "tensor_load", "tensor_store", "tensor_cast", "tensor_to_memref")
formerly("std", "subtensor", "subtensor_insert", "tensor_from_elements", "dynamic_tensor_from_elements")
formerly("std", "yield", "module_terminator", "unrealized_conversion_cast", "create_complex", "re", "im")
formerly("std", "memref_shape_cast", "addcf", "subcf", "fmaf")
RENAMED[f"{OWN_DIALECT}.func.call"] = "func.call"
RENAMED.update({"module": "builtin.module", "builtin.func": "func.func"})


@custom("builtin.module", "gpu.module")
def _read_module(p: Parser, name: str) -> Node:
    node = Node(name)
    if p.peek("@"):
        node.attributes = {"sym_name": p.symbol().path[0]}
    while p.peek("<") or p.peek("["):  # The offloading handler and the targets of a GPU module.
        node.attributes = {**node.attributes, CLAUSES: f"{node.attributes.get(CLAUSES, '')} {p.balanced()}"}
    if p.keyword("attributes"):
        p.optional_attributes(node)
    node.adopt(p.isolated_region(is_ordered=False))
    return node


@generic("builtin.module", "gpu.module", spelled="sym_name")
def _generic_module(p: Parser, op: Node) -> Node:
    node = Node(op.name)
    node.adopt(op.regions[0])
    if "sym_name" in op.attributes:
        node.attributes = {"sym_name": str(op.attributes["sym_name"])}
    return node


@prints("builtin.module", "gpu.module")
def _print_module(p: Printer, op: Node) -> str:
    text = op.name.removeprefix("builtin.")
    if "sym_name" in op.attributes:
        text += f" {p.symbol(op.attributes['sym_name'])}"
    return f"{text}{p.clauses(op)}{p.attributes(op, 'attributes ')} {p.region(op.regions[0])}"


def _new_call(p: Parser, callee: SymbolRef, operands: list[Value]) -> Call:
    node = Call("::@".join(callee.path), operands)
    p.symbolic.append(node)
    return node


@custom("func.call")
def _read_call(p: Parser, name: str) -> Node:
    node = _new_call(p, p.symbol(), p.values("("))
    p.colon(node)
    at, signature = p.skip(), p.signature()
    if len(signature.inputs) != len(node.operands):
        raise p.error(f"expected {len(node.operands)} operand types, not {len(signature.inputs)}", at)
    for operand, type in zip(node.operands, signature.inputs, strict=True):
        p.annotate(operand, type, at)
    return returning(node, *signature.results)


@generic("func.call", spelled="callee symbol")
def _generic_call(p: Parser, op: Node) -> Node:
    if "symbol" in op.attributes and "callee" not in op.attributes:  # As printed when its types do not fit.
        return _new_call(p, SymbolRef((str(op.attributes["symbol"]),)), list(op.operands))
    return _new_call(p, op.attributes["callee"], list(op.operands))


def _fits_callee(op: Call) -> bool:
    if op.callee is None:
        # A fragment may call what it does not declare. A namesake would be taken for the callee.
        return not any(other.is_function and other.name == op.symbol for other in op.function.part.children())
    passed = [value.type for value in (*op.operands, *op.results)]
    wanted = [*(value.type for value in op.callee.arguments), *op.callee.result_types]
    counts_fit = len(op.operands) == len(op.callee.arguments) and len(passed) == len(wanted)
    return counts_fit and all(map(may_be_equal, passed, wanted))


@prints(Call)
def _print_call(p: Printer, op: Call) -> str | None:
    if not _fits_callee(op):
        return None
    callee = p.reference(op.symbol, op.callee)
    return f"func.call {callee}({p.values(op.operands)}){p.attributes(op)} : {p.signature(op)}"
