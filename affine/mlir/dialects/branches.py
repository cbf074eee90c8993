"""The `cf` dialect: assertions, and branches between blocks."""

from __future__ import annotations

from ...text.scanner import quote
from ...tree import Node, Successor, Value
from ...tree.types import BOOL
from ..parser import Parser
from ..printer import CLAUSES, Printer, prints
from ..registry import custom, formerly, generic, integers, segments

formerly("cf", "br", "cond_br", "assert", "switch")


@custom("cf.assert")
def _read_assert(p: Parser, name: str) -> Node:
    node = Node(name, (p.value(),))
    p.expect(",")
    node.attributes = {"msg": p.optional_string() or ""}
    p.optional_attributes(node)
    return node


@generic("cf.assert", spelled="msg")
def _generic_assert(p: Parser, op: Node) -> Node:
    node = Node(op.name, (op.operands[0],))
    node.attributes = {"msg": str(op.attributes.get("msg", ""))}
    return node


@prints("cf.assert")
def _print_assert(p: Printer, op: Node) -> str | None:
    if op.operands[0].type not in (BOOL, None):
        return None
    return f"cf.assert {p.values(op.operands)}, {quote(op.attributes.get('msg', ''))}{p.attributes(op)}"


def _branch(name: str, tested: tuple[Value, ...], successors: list[Successor]) -> Node:
    node = Node(name, tested)
    node.successors = tuple(successors)
    return node


def _passing(op: Node, passed: list[tuple[Value, ...]]) -> list[Successor]:
    return [Successor(target.block, values) for target, values in zip(op.successors, passed, strict=True)]


@custom("cf.br", "cf.cond_br")
def _read_br(p: Parser, name: str) -> Node:
    if name == "cf.br":
        node = _branch(name, (), [p.successor()])
    else:
        condition = p.value()
        weights = p.keyword("weights") and p.balanced()
        p.expect(",")
        taken = p.successor()
        p.expect(",")
        node = _branch(name, (condition,), [taken, p.successor()])
        if weights:
            node.attributes = {CLAUSES: f" weights{weights}"}
    p.optional_attributes(node)
    return node


@generic("cf.br", "cf.cond_br")
def _generic_br(p: Parser, op: Node) -> Node:
    tested, *passed = [(), op.operands] if op.name == "cf.br" else segments(op, 3)
    assert len(tested) == len(passed) - 1
    return _branch(op.name, tested, _passing(op, passed))


@prints("cf.br", "cf.cond_br")
def _print_br(p: Printer, op: Node) -> str:
    parts = [p.successor(target) for target in op.successors]
    if op.name == "cf.cond_br":
        parts.insert(0, p.value(op.operands[0]) + p.clauses(op))
    return f"{op.name} {', '.join(parts)}{p.attributes(op)}"


@custom("cf.switch")
def _read_switch(p: Parser, name: str) -> Node:
    """Its successors are the default and then one for each of the attribute `case_values`."""
    cases: list[int] = []

    def case() -> Successor:
        if not p.keyword("default"):
            cases.append(p.integer())
        p.expect(":")
        return p.successor()

    tested = [p.value()]
    p.expect(":")
    p.typed(tested)
    p.expect(",")
    node = _branch(name, tuple(tested), p.bracketed("[", case))
    if len(node.successors) != len(cases) + 1:
        raise ValueError("cf.switch needs one default")
    node.attributes = {"case_values": cases}
    p.optional_attributes(node)
    return node


@generic("cf.switch", spelled="case_values case_operand_segments")
def _generic_switch(p: Parser, op: Node) -> Node:
    tested, default, rest = segments(op, 3)
    passed, cases = [default], integers(op.attributes.get("case_values", []))
    for count in integers(op.attributes["case_operand_segments"]):
        passed.append(rest[:count])
        rest = rest[count:]
    assert len(tested) == 1 and len(passed) == len(cases) + 1
    node = _branch(op.name, tested, _passing(op, passed))
    node.attributes = {"case_values": cases}
    return node


@prints("cf.switch")
def _print_switch(p: Printer, op: Node) -> str:
    pairs = zip(["default", *op.attributes["case_values"]], op.successors, strict=True)
    cases = ", ".join(f"{case}: {p.successor(target)}" for case, target in pairs)
    return f"cf.switch{p.typed(op.operands[:1])}, [{cases}]{p.attributes(op)}"
