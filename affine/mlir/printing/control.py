"""Functions, loops, conditions and branches."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ...text.scanner import quote
from ...tree import Alloc, Call, Function, If, LoopOp, Node, Value, ValueMap
from ..printer import Printer, prints


@prints(Node)
def _generic(p: Printer, op: Node) -> str:
    regions = ", ".join(p.region(region, declares_arguments=True) for region in op.regions)
    signature = f"({p.types(op.operands)}) -> ({p.types(op.results)})"
    return f"{quote(op.name)}({p.values(op.operands)}){f' ({regions})' if regions else ''} : {signature}"


@prints("builtin.module", "gpu.module")
def _module(p: Printer, op: Node) -> str:
    name = f" {p.symbol(op.attributes['sym_name'])}" if "sym_name" in op.attributes else ""
    return (
        f"{op.name.removeprefix('builtin.')}{name}{p.attributes(op, 'attributes ')} {p.region(op.regions[0])}"
    )


@prints(Function)
def _function(p: Printer, op: Function) -> str:
    visibility = {"func.func": " private", "llvm.func": " internal"}.get(op.op_name, "")
    is_private = op.visibility == "private" or (op.op_name == "func.func" and not op.regions)
    arguments = p.arguments(op.arguments) if op.regions else p.types(op.arguments)
    results = f" -> ({', '.join(map(str, op.result_types))})" if op.result_types else ""
    text = f"{op.op_name}{visibility * is_private} {p.symbol(op.name or '')}({arguments}){results}"
    attributes = op.attribute_text
    if (
        op.regions
        and op.body.ops
        and isinstance(grid := op.body.ops[0], LoopOp)
        and grid.name == "gpu.blocks"
    ):
        threads, buffers, count = _threads(p, grid)
        sizes = (("grid", _sizes(grid)), ("block", _sizes(threads)))
        prefix = "" if op.op_name == "gpu.func" else "gpu."
        known = (
            f"{prefix}known_{kind}_size = array<i32: {p.values(sizes)}>" for kind, sizes in sizes if sizes
        )
        attributes = attributes or f"{{{', '.join(known)}}}"
        text, body = text + buffers, p.region(threads.regions[0], skip=count)
    else:
        body = p.region(op.regions[0]) if op.regions else ""
    kernel = " kernel" if op.op_name == "gpu.func" and op.attributes.get("kernel") else ""
    if "function_control" in op.attributes:
        control = re.sub(r".*<|>", "", str(op.attributes["function_control"]))
        text += f" {quote(control)}"
    return f"{text}{kernel}{f' attributes {attributes}' if attributes else ''} {body}".rstrip()


def _sizes(grid: LoopOp) -> list[Value | int]:
    return [_simple(loop.upper) or 0 for loop in grid.dimensions]


def _threads(p: Printer, blocks: LoopOp) -> tuple[LoopOp, str, int]:
    """The loop over threads, the text of the attributed buffers, and how many of them are private."""
    *shared, threads = blocks.body.ops
    assert isinstance(threads, LoopOp)
    private = [op for op in threads.body.ops if isinstance(op, Alloc) and op.name == "gpu.private"]
    spaces = (("workgroup", shared), ("private", private))
    text = "".join(f" {space}({p.arguments(op.results[0] for op in ops)})" for space, ops in spaces if ops)
    return threads, text, len(private)


@prints("gpu.launch")
def _launch(p: Printer, op: LoopOp) -> str:
    threads, buffers, count = _threads(p, op)
    names = [query.results[0] for query in threads.body.ops[count : count + 6]]
    text = "gpu.launch async" if op.results else "gpu.launch"
    for level, grid, sizes in (("blocks", op, names[:3]), ("threads", threads, names[3:])):
        text += f" {level}({_ivs(p, grid)}) in ({_assignments(p, sizes, _sizes(grid))})"
    return f"{text}{buffers} {p.region(threads.regions[0], skip=count + 6)}"


@prints("gpu.block_id", "gpu.thread_id", "gpu.grid_dim", "gpu.block_dim", "gpu.global_id")
def _gpu_query(p: Printer, op: Node) -> str:
    bound = f" upper_bound {op.attributes['upper_bound']}" if "upper_bound" in op.attributes else ""
    return f"{op.name} {op.attributes['dimension']}{bound}"


@prints(Call)
def _call(p: Printer, op: Call) -> str:
    signature = f"({p.types(op.operands)}) -> ({p.types(op.results)})"
    return f"func.call {p.symbol(op.symbol)}({p.values(op.operands)}){p.attributes(op)} : {signature}"


@prints("func.return", "gpu.return", "affine.yield", "scf.yield", "scf.reduce.return")
@prints("memref.atomic_yield", "memref.alloca_scope.return")
def _terminator(p: Printer, op: Node) -> str:
    return op.name + p.typed(op.operands)


def _simple(bound: ValueMap) -> Value | int | None:
    """The one constant or value that a bound is, if it is no more than that."""
    result, *others = bound.map.results
    if others or not result.is_Atom:
        return None
    return int(result) if result.is_Integer else bound.operands[bound.map.variables.index(result)]


def _ivs(p: Printer, op: LoopOp) -> str:
    return p.values(loop.iv for loop in op.dimensions)


def _assignments(p: Printer, names: Sequence[Value], values: Sequence[Value | int]) -> str:
    return ", ".join(
        f"{p.value(name)} = {p.value(value)}" for name, value in zip(names, values, strict=False)
    )


def _carried(p: Printer, op: LoopOp, keyword: str = "iter_args") -> str:
    return f" {keyword}({_assignments(p, op.carried, op.inits)})" if op.carried else ""


def _body(p: Printer, op: LoopOp) -> str:
    return f" {p.region(op.regions[0])}{p.attributes(op)}"


def _affine_bound(p: Printer, bound: ValueMap, combiner: str) -> str:
    simple = _simple(bound)
    # A bare value is a symbol to MLIR, which an induction variable is not.
    if isinstance(simple, int) or (simple and (bound.map.num_symbols or not _is_in_loop(simple))):
        return p.value(simple)
    return f"{combiner} " * (len(bound.map.results) > 1) + p.applied(bound)


def _is_in_loop(value: Value) -> bool:
    return (
        value.owner is not None
        and not value.owner.is_function
        and (isinstance(value.owner, LoopOp) or bool(value.owner.loops))
    )


@prints("affine.for")
def _affine_for(p: Printer, op: LoopOp) -> str:
    (loop,) = op.dimensions
    bounds = f"{_affine_bound(p, loop.lower, 'max')} to {_affine_bound(p, loop.upper, 'min')}"
    step = f" step {loop.step}" if loop.step != 1 else ""
    return f"affine.for {_ivs(p, op)} = {bounds}{step}{_carried(p, op)}{p.arrow(op)}{_body(p, op)}"


def _bounds(p: Printer, op: LoopOp) -> tuple[str, str, str]:
    """The lower bounds, upper bounds and steps, each as a list."""

    def text(bound: ValueMap, combiner: str) -> str:
        results = p.expressions(bound)
        return results[0] if len(results) == 1 else f"{combiner}({', '.join(results)})"

    lower = ", ".join(text(loop.lower, "max") for loop in op.dimensions)
    upper = ", ".join(text(loop.upper, "min") for loop in op.dimensions)
    return lower, upper, p.values(loop.step for loop in op.dimensions)


@prints("scf.for")
def _scf_for(p: Printer, op: LoopOp) -> str:
    (lower, upper, step), type = _bounds(p, op), str(op.dimensions[0].iv.type)
    header = f"scf.for{' unsigned' * op.is_unsigned} {_ivs(p, op)} = {lower} to {upper} step {step}"
    return f"{header}{_carried(p, op)}{p.arrow(op)}{f' : {type}' * (type != 'index')}{_body(p, op)}"


@prints(LoopOp)
def _parallel(p: Printer, op: LoopOp) -> str:
    lower, upper, step = _bounds(p, op)
    values = _carried(p, op, "shared_outs" if op.name == "scf.forall" else "iter_args")
    if op.reductions:
        values = f" reduce ({', '.join(map(quote, op.reductions))})"
    elif op.inits and not op.carried:
        values = f" init ({p.values(op.inits)})"
    return (
        f"{op.name} ({_ivs(p, op)}) = ({lower}) to ({upper}) step ({step}){values}{p.arrow(op)}{_body(p, op)}"
    )


@prints(If)
def _if(p: Printer, op: If) -> str:
    if op.condition is None:
        test = p.value(op.operands[0])
    else:
        test = f"affine_set<{op.condition}>{p.map_operands(op.operands, op.condition.num_dims)}"
    then, otherwise = op.regions
    text = f"{op.name} {test}{p.arrow(op)} {p.region(then)}"
    return text + (f" else {p.region(otherwise)}" if otherwise.entry.ops else "") + p.attributes(op)


@prints("scf.while")
def _while(p: Printer, op: Node) -> str:
    before, after = op.regions
    carried = _assignments(p, before.entry.arguments, op.operands)
    signature = f"({p.types(op.operands)}) -> ({p.types(op.results)})"
    return f"scf.while ({carried}) : {signature} {p.region(before)} do {p.region(after, True)}"


@prints("scf.condition")
def _condition(p: Printer, op: Node) -> str:
    return f"scf.condition({p.value(op.operands[0])}){p.typed(op.operands[1:])}"


@prints("scf.index_switch")
def _index_switch(p: Printer, op: Node) -> str:
    pairs = zip(op.attributes["cases"], op.regions[1:], strict=True)
    cases = "".join(f" case {case} {p.region(region)}" for case, region in pairs)
    results = f" -> {p.types(op.results)}" if op.results else ""
    return f"scf.index_switch {p.values(op.operands)}{results}{cases} default {p.region(op.regions[0])}"


@prints("cf.assert")
def _assert(p: Printer, op: Node) -> str:
    return f"cf.assert {p.values(op.operands)}, {quote(op.attributes.get('msg', ''))}"


@prints("cf.br", "cf.cond_br")
def _branch(p: Printer, op: Node) -> str:
    tested = f"{p.value(op.operands[0])}, " if op.name == "cf.cond_br" else ""
    return f"{op.name} {tested}{', '.join(map(p.successor, op.successors))}"


@prints("cf.switch")
def _switch(p: Printer, op: Node) -> str:
    pairs = zip(["default", *op.attributes["case_values"]], op.successors, strict=True)
    return f"cf.switch{p.typed(op.operands[:1])}, [{', '.join(f'{k}: {p.successor(s)}' for k, s in pairs)}]"
