"""Dependences beyond the random nests: aliases, calls, doubt, reductions and the questions on loops."""

import islpy as isl
import networkx as nx
import pytest
from support import function

from polyregion import analysis
from polyregion.analysis import condense, dependence_graph, loop_kind
from polyregion.analysis.presburger import sets

T = "memref<8xf32>"
ARGUMENTS = f"%A: {T}, %B: {T}, %C: {T}, %K: memref<8xindex>, %x: f32, %b: i1"
MODULE = f"""memref.global @g : {T}
func.func private @external()
func.func private @keep({T})
func.func private @pure(%x: f32) {{ return }}
"""


def load(name, place):
    return f"%{name} = affine.load %{place} : {T}\n"


def store(name, place):
    return f"affine.store %{name}, %{place} : {T}\n"


def loop(body, before="", header=""):
    return function(f"{before}\naffine.for %i = 0 to 7 {header} {{\n{body}\n}}", ARGUMENTS, MODULE)


def carrying(body):
    return loop(f"{load('v', 'A[%i]')}{body}\naffine.yield %r : f32", header="iter_args(%s = %x) -> f32")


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
        ("strided<[0]>", "sequential"),
        ("affine_map<(i) -> (i floordiv 2)>", "sequential"),
        ("strided<[2]>", "parallel"),
    ],
)
def test_a_layout_that_overlaps_itself_hides_no_dependence(layout, kind):
    type = f"memref<8xf32, {layout}>"
    f = loop(f"affine.store %x, %P[%i] : {type}", f"%P = memref.alloc() : {type}")
    assert loop_kind(f.loops[0]).kind == kind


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


def test_schedules():
    M = "memref<9x9xf32>"
    body = f"%v = affine.load %M[%i, %j + 1] : {M}\naffine.store %v, %M[%i + 1, %j] : {M}"
    f = function(f"affine.for %i = 0 to 8 {{ affine.for %j = 0 to 8 {{ {body} }} }}", f"%M: {M}")
    graph = dependence_graph(f)
    ((*_, edge),) = graph.edges(data=True)
    assert (edge["distance"], edge["direction"]) == (((1, 1), (-1, -1)), ("<", ">"))
    assert analysis.can_tile(f.loops).dependence is edge["dependence"]
    assert analysis.respects_dependences(f, graph.graph["schedule"])
    assert analysis.respects_dependences(f, "{ S0[i, j] -> [i + j, i]; S1[i, j] -> [i + j, i] }")
    assert not analysis.respects_dependences(f, "{ S0[i, j] -> [j, i]; S1[i, j] -> [j, i] }")
    assert "uses what" in analysis.respects_dependences(f, "{ S0[i, j] -> [1]; S1[i, j] -> [0] }").reason
    with pytest.raises(ValueError, match="exactly one time"):
        analysis.respects_dependences(f, isl.UnionMap("{ S0[i, j] -> [i, j] }"))


def test_a_carried_value_or_an_imperfect_nest_forbids_reordering():
    assert "carries %s" in analysis.can_reverse(carrying("%r = arith.divf %v, %s : f32").loops[0]).reason
    f = loop(store("x", "A[%i]") + f"affine.for %j = 0 to 8 {{ {load('v', 'B[%j]')} }}")
    assert "not perfect" in analysis.can_interchange(*f.loops).reason
    assert analysis.can_distribute(f.loops[0], at=f.loops[1])


def test_fusion_minds_what_lies_between_the_loops():
    def fusable(between):
        nests = (f"affine.for %i = 0 to 8 {{ {store('x', f'{name}[%i]')} }}\n" for name in "AB")
        return bool(analysis.can_fuse(*function(between.join(nests), ARGUMENTS).loops))

    assert fusable(load("v", "A[7]")) and not fusable(load("v", "A[7]") + store("v", "B[0]"))
