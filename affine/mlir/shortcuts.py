"""The fast path: the commonest ops, as `mlir-opt` prints them, each read with one match.

A shortcut reuses the types and maps that the general reader has made of the same text. Where anything is
new or unusual it returns None, having consumed nothing, and the general reader takes over.
"""

from __future__ import annotations

import re

from ..text.scanner import SUFFIX
from ..tree import Access, Alloc, Constant, LoopOp, Node, Range, Value, ValueMap
from ..tree.arithmetic import BINARY
from ..tree.types import INDEX, MemRefType
from .dialects.allocations import with_sizes
from .dialects.arithmetic import overflow_flags
from .parser import Parser
from .registry import SHORTCUTS

_ACCESS = re.compile(rf" (?:%({SUFFIX}), )?%({SUFFIX})(\[[^\]\n]*+\]) : (memref<[^\n(]*>)")
_BINARY = re.compile(rf" %({SUFFIX}), %({SUFFIX})( overflow<[\w, ]++>)? : (\w++)(?=\n| loc\()")
_FOR = re.compile(rf" %({SUFFIX}) = ([^\n{{]*+)(?=\{{\n)")
_ALLOC = re.compile(r"\(\) : (memref<[^\n(?*]*>)(?=\n| loc\()")
_INDEX_CONSTANT = re.compile(r" (-?[0-9]{1,18}) : index(?=\n| loc\()")
_DIM = re.compile(rf" %({SUFFIX}), %({SUFFIX}) : (memref<[^\n(]*>)(?=\n| loc\()")
_LAST_OF_REGION = re.compile(r"\n *+\}")
_ATTRIBUTES_MAY_FOLLOW = re.compile(r"\s*+[{/]")


def _rebound(values: dict[str, Value], earlier: ValueMap) -> ValueMap:
    """The same map, on what its operands' names mean now. Raises KeyError if one means nothing."""
    if not earlier.operands:
        return earlier
    return tuple.__new__(ValueMap, (earlier.map, tuple([values[old.name] for old in earlier.operands])))


def _access(p: Parser, name: str) -> Node | None:
    found = _ACCESS.match(p.text, p.pos, p.end)
    if found is None:
        return None
    stored, memref_name, brackets, type_text = found.groups()
    values, is_write = p.scopes.values, stored is not None
    try:
        memref, type = values[memref_name], p.types[type_text]
        indices = _rebound(values, p.remembered[name[0], brackets])
        stored_value = values[stored] if is_write else None
    except KeyError:
        return None
    if memref.type is not type or not isinstance(type, MemRefType) or memref in p.guessed:
        return None
    if len(indices.map.results) != type.rank or is_write != name.endswith("store"):
        return None
    p.pos = found.end()
    node = Access(name, memref, indices, is_write)
    if is_write:
        node.stored = stored_value
    else:
        node.results = (Value("", type.element, node),)
    return node


def _binary(p: Parser, name: str) -> Node | None:
    found = _BINARY.match(p.text, p.pos, p.end)
    if found is None:
        return None
    left_name, right_name, overflow, type_text = found.groups()
    values, type = p.scopes.values, p.types.get(type_text)
    left, right = values.get(left_name), values.get(right_name)
    if not (left and right and type and left.type is type is right.type):
        return None
    if p.guessed and (left in p.guessed or right in p.guessed):
        return None
    p.pos = found.end()
    node = Node(name, (left, right))
    node.results = (Value("", type, node),)
    if overflow and (flags := overflow_flags(overflow)):
        node.attributes = {"overflow": flags}
    return node


def _affine_for(p: Parser, name: str) -> Node | None:
    found = _FOR.match(p.text, p.pos, p.end)
    if found is None:
        return None
    try:
        lower, upper, step = p.remembered[name, found[2]]
        iv, values = Value(found[1], INDEX), p.scopes.values
        node = LoopOp(name, [Range(iv, _rebound(values, lower), _rebound(values, upper), step)])
    except KeyError:
        return None
    p.pos = found.end()
    node.adopt(p.region([iv]))
    if _ATTRIBUTES_MAY_FOLLOW.match(p.text, p.pos, p.end):
        p.optional_attributes(node)
    return node


def _static_alloc(p: Parser, name: str) -> Node | None:
    found = _ALLOC.match(p.text, p.pos, p.end)
    type = found and p.types.get(found[1])
    if not (found and isinstance(type, MemRefType)):
        return None
    p.pos = found.end()
    node = Alloc(name, with_sizes(type, ()), ())
    node.results = (Value("", type, node),)
    return node


def _index_constant(p: Parser, name: str) -> Node | None:
    found = _INDEX_CONSTANT.match(p.text, p.pos, p.end)
    if found is None or _ATTRIBUTES_MAY_FOLLOW.match(p.text, found.end(), p.end):
        return None
    p.pos = found.end()
    node = Constant(int(found[1]))
    node.results = (Value("", INDEX, node),)
    return node


def _dim(p: Parser, name: str) -> Node | None:
    found = _DIM.match(p.text, p.pos, p.end)
    if found is None:
        return None
    memref, position, type = (
        p.scopes.values.get(found[1]),
        p.scopes.values.get(found[2]),
        p.types.get(found[3]),
    )
    if not (memref and position and type and memref.type is type and position.type is INDEX) or p.guessed:
        return None
    p.pos = found.end()
    node = Node(name, (memref, position))
    node.results = (Value("", INDEX, node),)
    return node


def _bare_return(p: Parser, name: str) -> Node | None:
    if p.foreign_depth or not _LAST_OF_REGION.match(p.text, p.pos, p.end):
        return None
    return Node("func.return")


SHORTCUTS.update(dict.fromkeys(("affine.load", "affine.store", "memref.load", "memref.store"), _access))
SHORTCUTS.update(dict.fromkeys(BINARY, _binary))
SHORTCUTS["memref.dim"] = _dim
SHORTCUTS["affine.for"] = _affine_for
SHORTCUTS["arith.constant"] = _index_constant
SHORTCUTS.update(dict.fromkeys(("memref.alloc", "memref.alloca"), _static_alloc))
SHORTCUTS.update(dict.fromkeys(("return", "func.return"), _bare_return))
