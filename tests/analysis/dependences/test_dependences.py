"""Dependences beyond the random nests: aliases, calls, unknown ops and reductions."""

import json

import networkx as nx
import pytest
from loop_bodies import ARGUMENTS, MODULE, T, carrying, load, loop, python_function, store
from support import function

from polyregion.affine import Access
from polyregion.analysis import (
    can_distribute,
    can_fuse,
    can_interchange,
    can_reverse,
    can_tile,
    condense,
    dependence_graph,
    loop_kind,
    respects_dependences,
)
from polyregion.analysis.model.builder import RULES
from polyregion.analysis.presburger import sets

SUM = load("s", "B[0]") + load("v", "A[%i]") + "%t = arith.addf %s, %v : f32\n" + store("t", "B[0]")
GLOBAL = f"%G = memref.get_global @g : {T}\n"
HISTOGRAM = f"%k = affine.load %K[%i] : memref<8xindex> %s = memref.load %A[%k] : {T}\n"


@pytest.mark.parametrize(
    ("f", "kind"),
    [
        (lambda: loop(f"%P = memref.alloc() : {T}\n" + store("x", "P[0]") + load("v", "P[0]")), "parallel"),
        (lambda: loop(store("x", "P[0]"), f"%P = memref.alloc() : {T}"), "sequential"),
        (lambda: loop(load("v", "S[%i + 1]") + store("v", "A[%i]"), f"%S = arith.select %b, %A, %B : {T}"), "sequential"),
        (lambda: loop(load("v", "S[%i + 1]") + store("v", "C[%i]"), f"%S = arith.select %b, %A, %B : {T}"), "parallel"),
        (lambda: loop(store("x", "S[%i]"), f"%S = arith.select %b, %A, %B : {T}"), "parallel"),
        (lambda: loop(f"%S = arith.select %b, %A, %B : {T}\n" + store("x", "S[%i]")), "sequential"),
        (lambda: loop(load("v", "S[0]") + store("v", "A[%i]"), f"%S = acme.same %A : {T}"), "sequential"),
        (lambda: loop(load("v", "S[0]") + store("v", "A[%i]"), f"%S = acme.same %B : {T}"), "parallel"),
        (lambda: loop("acme.poke %p", f"%p = acme.pointer %A : {T} to !acme.ptr"), "sequential"),
        (lambda: loop(f"acme.use %A : {T}"), "sequential"),
        (lambda: loop("func.call @external() : () -> ()\n" + load("v", "G[0]"), GLOBAL), "sequential"),
        (lambda: loop("func.call @pure(%x) : (f32) -> ()\n" + store("x", "G[%i]"), GLOBAL), "parallel"),
        (lambda: loop(SUM), "reduction"),
        (lambda: loop(SUM + store("t", "C[%i]")), "sequential"),
        (lambda: loop(SUM + load("w", "B[0]") + store("w", "C[%i]")), "sequential"),
        (lambda: loop(SUM.replace("addf %s, %v", "subf %s, %v")), "reduction"),
        (lambda: loop(SUM.replace("addf %s, %v", "subf %v, %s")), "sequential"),
        (lambda: loop(SUM.replace("addf %s, %v", "addf %s, %s")), "sequential"),
        (lambda: loop(SUM + SUM.replace("addf", "mulf").replace("%s", "%p").replace("%t", "%q").replace("%v", "%u")), "sequential"),
        (lambda: loop(load("s", "B[%i]") + "%t = arith.addf %s, %x : f32\n" + store("t", "B[%i + 1]")), "sequential"),
        (lambda: loop(f"{HISTOGRAM} %t = arith.addf %s, %x : f32 memref.store %t, %A[%k] : {T}"), "reduction"),
        (lambda: loop(f"{HISTOGRAM} memref.store %x, %A[%k] : {T}"), "sequential"),
        (lambda: loop(f"memref.atomic_rmw addf %x, %A[%c0] : (f32, {T}) -> f32"), "reduction"),
        (lambda: carrying("%r = arith.maximumf %v, %s : f32"), "reduction"),
        (lambda: carrying("%t = arith.addf %s, %v : f32 %r = arith.select %b, %t, %s : f32"), "reduction"),
        (lambda: carrying("%t = arith.addf %s, %v : f32 %r = arith.select %b, %t, %x : f32"), "sequential"),
        (lambda: carrying("%t = arith.mulf %s, %x : f32 %r = arith.addf %t, %v : f32"), "sequential"),
        (lambda: carrying("%r = arith.addf %s, %v : f32\n" + store("r", "B[%i]")), "sequential"),
        (lambda: carrying("%r = arith.addf %v, %v : f32"), "sequential"),
        (lambda: carrying("%r = affine.for %j = 0 to 2 iter_args(%u = %s) -> f32 { %w = arith.addf %u, %v : f32 affine.yield %w : f32 }"), "reduction"),
    ],
)  # fmt: skip
def test_loop_kind(f, kind):
    assert loop_kind(f().loops[0]).kind == kind


def edges(f, **options):
    found = (edge["dependence"] for *_, edge in dependence_graph(f, **options).edges(data=True))
    return {(d.source.location.line - 5, d.sink.location.line - 5, d.memref, d.kind, d.exact) for d in found}


@pytest.mark.parametrize(
    ("layout", "kind"),
    [
        ("8x8xf32, strided<[0, 1]>", "sequential"),
        ("8x8xf32, affine_map<(i, j) -> (i floordiv 2, j)>", "sequential"),
        ("8x8xf32, strided<[16, 2]>", "parallel"),
        ("?x?xf32, strided<[0, 1]>", "sequential"),
        ("?x4xf32, strided<[2, 1], offset: ?>", "sequential"),
        ("?x4xf32, strided<[4, 1], offset: ?>", "parallel"),
        ("?x?xf32, strided<[0, ?]>", "sequential"),
        ("?x?xf32, strided<[?, 1], offset: ?>", "parallel"),
        ("?x?xf32, strided<[3, 1]>", "sequential"),
        ("?x?xf32, strided<[4, 1]>", "parallel"),
        ("?x?xf32, affine_map<(i, j)[s] -> (i floordiv 2 + s, j)>", "sequential"),
        ("?x?xf32, affine_map<(i, j)[s] -> (i + s, j)>", "parallel"),
    ],
)
def test_a_layout_that_overlaps_itself_hides_no_dependence(layout, kind):
    nest = f"affine.for %i = 0 to 4 {{ affine.for %j = 0 to 4 {{ affine.store %x, %P[%i, %j] : memref<{layout}> }} }}"
    assert loop_kind(function(nest, f"%P: memref<{layout}>, %x: f32").loops[0]).kind == kind


@pytest.mark.parametrize(
    "op", ["acme.flush", "llvm.store %x, %p : f32, !llvm.ptr", "func.call @external() : () -> ()", "gpu.barrier"]
)  # fmt: skip
def test_nothing_passes_an_unknown_op_or_a_barrier(op):
    def nests(first):
        bodies = (f"{first}\n" + store("x", "A[%j]") + store("x", "B[%j]"), store("x", "C[%j]"))
        text = "".join(
            f"affine.for %i = 0 to 1 {{ affine.for %j = 0 to 8 {{ {body} }} }}\n" for body in bodies
        )
        f = function(text, f"{ARGUMENTS}, %p: !llvm.ptr", "func.func private @external()")
        i, j, other, _ = f.loops
        answers = (
            can_reverse(j),
            can_distribute(j),
            can_interchange(i, j),
            can_tile([i, j]),
            can_fuse(i, other),
        )
        return [loop_kind(j).kind == "parallel", *map(bool, answers)]

    assert all(nests("")) and not any(nests(op))


def test_a_schedule_may_not_move_an_unknown_op():
    f = loop("acme.flush\n" + store("x", "A[%i]"))
    assert respects_dependences(f, "{ S0[i] -> [i, 0]; S1[i] -> [i, 1] }")
    assert not respects_dependences(f, "{ S0[i] -> [0, i]; S1[i] -> [1, i] }")


@pytest.mark.parametrize(
    "use",
    [
        "affine.for %j = 0 to 8 { affine.store %s, %K[%j] : memref<8xindex> }",
        "%t = arith.addi %s, %s : index affine.for %j = 0 to 8 { affine.store %t, %K[%j] : memref<8xindex> }",
        f"scf.for %j = %c0 to %s step %c1 {{ memref.store %x, %A[%j] : {T} }}",
    ],
)
def test_a_loop_that_uses_the_result_of_another_cannot_be_fused_with_it(use):
    first = '%s = affine.parallel (%i) = (0) to (8) reduce ("addi") -> index { affine.yield %i : index }'
    assert "uses a result of the first" in can_fuse(*function(f"{first}\n{use}", ARGUMENTS).loops).reason


@pytest.mark.parametrize(
    "make",
    [
        f"%S = acme.scope -> {T} {{ acme.yield %A : {T}\n}}",
        f"%S = scf.index_switch %c0 -> {T} default {{ scf.yield %A : {T} }}",
        f"%S = scf.for %j = %c0 to %c1 step %c1 iter_args(%M = %B) -> {T} {{ scf.yield %A : {T} }}",
        f'%S = affine.parallel (%j) = (0) to (1) reduce ("assign") -> {T} {{ affine.yield %A : {T} }}',
        f"%S = scf.while (%M = %A) : ({T}) -> {T} {{ scf.condition(%b) %M : {T} }} do {{ ^bb0(%N: {T}): scf.yield %N : {T} }}",
        f"%p = builtin.unrealized_conversion_cast %A : {T} to !llvm.ptr\n%S = builtin.unrealized_conversion_cast %p : !llvm.ptr to {T}",
        f"%H = memref.alloca() : memref<{T}> memref.store %A, %H[] : memref<{T}> %S = memref.load %H[] : memref<{T}>",
    ],
)  # fmt: skip
def test_a_memref_is_followed_through_regions_and_handles(make):
    assert loop_kind(loop(load("v", "A[%i]") + store("v", "S[%i + 1]"), make).loops[-1]).kind == "sequential"


def test_arguments_alias_only_on_request():
    f = loop(load("v", "A[%i]") + store("v", "B[%i]"))
    assert isinstance(dependence_graph(f), nx.MultiDiGraph) and edges(f) == set()
    assert {edge[3:] for edge in edges(f, may_alias=True)} == {("flow", False), ("anti", False)}


def test_a_call_touches_a_buffer_only_once_it_has_escaped():
    call, keep = "func.call @external() : () -> ()\n", f"func.call @keep(%A) : ({T}) -> ()\n"
    found = edges(function(store("x", "A[0]") + call + keep + store("x", "A[0]") + call, ARGUMENTS, MODULE))
    assert (4, 5, "A", "flow", False) in found and (1, 2, "A", "flow", False) not in found


def test_a_region_that_may_repeat_has_dependences_both_ways():
    f = function(
        f"acme.loop {{\n{load('v', 'A[0]')}{store('v', 'A[0]')}{store('v', 'A[1]')}}}", ARGUMENTS, MODULE
    )
    wanted = {(2, 3, "anti"), (3, 2, "flow"), (3, 3, "output"), (4, 4, "output")}
    assert edges(f) == {(a, b, "A", kind, False) for a, b, kind in wanted}


def test_one_loaded_value_is_one_integer():
    body = (
        f"%k = affine.load %K[0] : memref<8xindex>\nmemref.store %x, %A[%k] : {T}\nmemref.load %A[%k] : {T}\n"
    )
    f = function(body + f"affine.load %A[symbol(%k) + 1] : {T}\n" + load("v", "A[3]"), ARGUMENTS, MODULE)
    assert edges(f) == {(2, 3, "A", "flow", True), (2, 5, "A", "flow", False)}


def test_a_write_in_doubt_hides_no_earlier_one():
    guarded = f"%f = arith.cmpf olt, %x, %x : f32 scf.if %f {{ {store('x', 'A[0]').strip()} }}\n"
    f = function(store("x", "A[0]") * 2 + guarded + load("v", "A[0]"), ARGUMENTS, MODULE)
    assert {edge[0] for edge in edges(f, value_based=True) if edge[3] == "flow"} == {2, 3}


def test_what_isl_cannot_finish_is_a_dependence(monkeypatch):
    monkeypatch.setattr(sets, "OPERATION_BUDGET", 5)
    answer = loop_kind(loop(store("x", "A[%i]")).loops[0])
    assert (answer.kind, answer.dependence.exact) == ("sequential", False)


def test_condensed_views_list_components_in_order():
    cycle = load("u", "A[%i]") + store("u", "B[%i + 1]") + load("v", "B[%i]") + store("v", "A[%i + 1]")
    graph = dependence_graph(loop(load("w", "A[%i]") + store("w", "C[%i]") + cycle))
    statements = condense(graph)
    assert [[node.memref.name for node in part] for part in statements.graph["components"]] == [
        ["B", "A"],
        ["C"],
    ]
    assert {len(members) for _, members in statements.nodes(data="members")} == {2}
    assert len(condense(graph, by="nest")) == 1


def test_kinds_and_directions_pass_for_strings():
    answer = loop_kind(loop(load("v", "A[%i]") + store("v", "A[%i + 1]")).loops[0])
    words = answer.kind, answer.dependence.kind, *answer.dependence.direction
    assert repr(words) == "('sequential', 'flow', '<')"
    assert json.dumps(words) == '["sequential", "flow", "<"]'


def test_a_model_rule_says_nothing_about_effects(monkeypatch):
    seen = []
    monkeypatch.setitem(RULES.entries, "linalg.fill", lambda builder, op: seen.append(op))
    f = loop(f"linalg.fill ins(%x : f32) outs(%A : {T})")
    assert loop_kind(f.loops[0]).kind == "sequential"
    assert len(seen) == 1


@pytest.mark.parametrize(
    ("holder", "end"),
    [("memref.alloca_scope", "memref.alloca_scope.return"), ("scf.execute_region", "scf.yield")],
)
def test_a_memref_that_a_region_returns_is_the_same_memory(holder, end):
    def kind(returned):
        before = f"%S = {holder} -> {T} {{ {end} %{returned} : {T} }}"
        return loop_kind(loop(load("v", "A[%i]") + store("v", "S[%i + 1]"), before).loops[0])

    assert (kind("A").kind, kind("A").dependence.distance) == ("sequential", ((1, 1),))
    assert kind("B").kind == "parallel"


def test_a_subclass_of_access_is_an_access():
    class StreamingStore(Access):
        pass

    f = loop(load("v", "A[%i]") + store("v", "A[%i + 1]"))
    f.accesses[1].__class__ = StreamingStore
    dependence = loop_kind(f.loops[0]).dependence
    assert (dependence.source, dependence.kind, dependence.exact) == (f.accesses[1], "flow", True)


def test_an_unknown_op_may_touch_what_an_earlier_one_was_given():
    def touched(before):
        return {edge[2] for edge in edges(function(f"{before}\nacme.flush\n{load('v', 'A[0]')}", ARGUMENTS))}

    assert "A" in touched(f"acme.register %A : {T}") and touched("") == set()


def test_two_unknown_ops_are_paired_once_however_many_buffers_have_escaped():
    f = function(f"acme.register %A, %B, %C : {T}, {T}, {T}\nacme.start\nacme.wait", ARGUMENTS, MODULE)
    assert {edge[2] for edge in edges(f) if edge[:2] == (2, 3)} == {"outside"}


@pytest.mark.parametrize(
    "make", [f"func.func private @make() -> {T}", f"func.func @make() -> {T} {{ %M = memref.alloc() : {T} return %M : {T} }}"]
)  # fmt: skip
def test_a_call_may_touch_what_another_call_returned(make):
    before = f"{make} func.func private @keep({T}) func.func private @external()"
    body = f"%M = func.call @make() : () -> {T}\nfunc.call @keep(%M) : ({T}) -> ()\n"
    body += f"affine.for %i = 0 to 8 {{ func.call @external() : () -> ()\n{load('v', 'M[%i]')} }}"
    assert loop_kind(function(body, before=before).loops[0]).kind == "sequential"


def test_a_reshape_is_no_handle_to_its_shape():
    body = f"%R = memref.reshape %A(%S) : ({T}, memref<1xindex>) -> {T}\n" + store("x", "R[0]")
    assert edges(function(body, f"{ARGUMENTS}, %S: memref<1xindex>", MODULE)) == set()


@pytest.mark.parametrize(
    ("test", "kind"),
    [("arith.cmpf olt, %v, %x : f32", "reduction"), ("arith.cmpf olt, %u, %x : f32", "sequential")],
)
def test_a_sum_may_go_through_a_while_that_does_not_test_it(test, kind):
    body = f"""%r = scf.while (%u = %s) : (f32) -> f32 {{ %go = {test} scf.condition(%go) %u : f32 }}
    do {{ ^bb0(%t: f32): %w = arith.addf %t, %v : f32 scf.yield %w : f32 }}"""
    assert loop_kind(carrying(body).loops[0]).kind == kind


@pytest.mark.parametrize(
    ("skipped", "kind"),
    [("continue", "reduction"), ("s += 1.0; continue", "reduction"), ("s = 0.0; continue", "sequential"), ("s *= 2.0; continue", "sequential"), ("break", "sequential")],
)  # fmt: skip
def test_a_sum_is_followed_through_exits(skipped, kind):
    f = python_function(
        "s = 0.0", "for i in range(8):", f"    if a[i] < 0: {skipped}", "    s += a[i]", "b[0] = s"
    )
    assert loop_kind(f.loops[0]).kind == kind


def test_an_op_that_makes_a_buffer_is_a_statement_of_its_own():
    f = function(f"%M = acme.alloc : {T}\n" + store("x", "M[0]") + store("x", "M[1]"), ARGUMENTS)
    assert [len(part) for part in condense(dependence_graph(f)).graph["components"]] == [1, 1, 1]
