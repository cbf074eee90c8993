"""What forbids a transformation, beyond the dependences of the random nests."""

import islpy as isl
import pytest
from loop_bodies import ARGUMENTS, T, carrying, counting_while, load, loop, python_function, store
from support import function

from polyregion import analysis
from polyregion.analysis import dependence_graph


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


def over(body):
    return f"affine.for %i = 0 to 7 {{ {body} }}\n"


def test_fusion_takes_the_order_from_the_tree():
    f = function(over(store("x", "A[%i]")) + over(load("v", "A[%i + 1]")), ARGUMENTS)
    first, second = f.loops
    first.op.start, second.op.start = second.op.start, first.op.start
    assert analysis.can_fuse(first, second).dependence.kind == "flow"
    assert analysis.can_fuse(second, first).dependence.kind == "flow"


@pytest.mark.parametrize(("offset", "is_legal"), [(0, True), (1, False)])
def test_fusion_in_a_while_minds_only_one_run_of_it(offset, is_legal):
    writes = over(f"%k = arith.addi %i, %w : index memref.store %x, %A[%k] : {T}")
    reads = over(
        f"%j = arith.addi %i, %w : index %k = arith.addi %j, %c{offset} : index memref.load %A[%k] : {T}"
    )
    f = function(counting_while(reads + writes if is_legal else writes + reads), ARGUMENTS)
    assert bool(analysis.can_fuse(*f.loops)) == is_legal


def test_fusion_minds_a_value_that_passes_between_the_nests():
    allocate = f"%k = affine.load %K[0] : memref<8xindex> %v = memref.load %B[%k] : {T}\n"
    writes_index = over("affine.store %i, %K[%i] : memref<8xindex>")
    f = function(writes_index + allocate + over(store("v", "A[%i]")), ARGUMENTS)
    assert analysis.can_fuse(*f.loops).dependence.memref == "K"


def test_a_counting_while_between_two_loops_makes_the_nest_imperfect():
    f = loop(counting_while(f"affine.for %j = 0 to 8 {{ {load('v', 'A[%j]')} }}"))
    assert analysis.can_interchange(*f.loops).reason.endswith("scf.while at line 8 lies between its loops")


@pytest.mark.parametrize(
    "between",
    [
        "cf.br ^next(%v : f32)\n^next(%u: f32):",
        "%t = arith.cmpf olt, %v, %x : f32 %u = arith.negf %x : f32 cf.cond_br %t, ^then, ^end\n^end: return\n^then:",
    ],
    ids=["argument", "condition"],
)  # fmt: skip
def test_a_schedule_keeps_what_goes_through_a_branch(between):
    f = function(f"{load('v', 'A[0]')}{between}\n{store('u', 'B[0]')}", ARGUMENTS)
    assert analysis.respects_dependences(f, "{ S0[] -> [0]; S1[] -> [1] }")
    assert "uses what" in analysis.respects_dependences(f, "{ S0[] -> [1]; S1[] -> [0] }").reason


def test_a_schedule_keeps_what_a_while_carries_to_its_next_run():
    body = f"""scf.while (%u = %x) : (f32) -> f32 {{ scf.condition(%b) %u : f32 }} do {{ ^bb0(%t: f32):
    {store("t", "B[0]")} {load("v", "A[0]")} scf.yield %v : f32 }}"""
    f = function(body, ARGUMENTS)
    assert analysis.respects_dependences(f, "{ S0[] -> [0]; S1[] -> [0] }")
    assert "uses what" in analysis.respects_dependences(f, "{ S0[] -> [0]; S1[] -> [1] }").reason


def test_a_test_is_not_parted_from_what_its_continue_skips():
    guarded = python_function("for i in range(8):", "    if a[i] < 0: continue", "    b[i] = 1.0")
    assert not analysis.can_distribute(guarded.loops[0])
    apart = python_function("for i in range(8):", "    a[i] = 0.0", "    b[i] = 1.0")
    assert analysis.can_distribute(apart.loops[0])


def test_branches_around_a_nest_leave_it_perfect():
    f = function(
        "cf.br ^next\n^next:\n" + over(f"affine.for %j = 0 to 8 {{ {load('v', 'A[%j]')} }}"), ARGUMENTS
    )
    assert analysis.can_interchange(*f.loops)


def test_a_comprehension_keeps_its_order():
    outer, inner = python_function("for i in range(8):", "    t = [b[j] for j in range(8)]").loops
    assert analysis.loop_kind(inner).kind == "parallel"
    assert "collects" in analysis.can_reverse(inner).reason
    assert analysis.can_reverse(outer)
    assert analysis.can_reverse(python_function("t = {j for j in range(8)}").loops[0])


def test_a_loop_that_frees_memory_from_outside_keeps_its_order():
    callee = f"func.func @drop(%X: {T}) {{ memref.dealloc %X : {T}\nreturn }}\n"
    made = f"%X = memref.alloc() : {T}\n"
    for free in (f"memref.dealloc %X : {T}", f"func.call @drop(%X) : ({T}) -> ()"):
        body = f"{load('v', 'X[%i]')}\naffine.if affine_set<(i) : (i == 7)>(%i) {{ {free} }}"
        [shared] = function(f"{made}affine.for %i = 0 to 8 {{ {body} }}", "", callee).loops
        assert "frees" in analysis.loop_kind(shared).reason and not analysis.can_reverse(shared)
        [private] = function(f"affine.for %i = 0 to 8 {{ {made}{body} }}", "", callee).loops
        assert analysis.loop_kind(private).kind == "parallel"


def test_state_that_is_no_memref_keeps_its_order():
    generator = python_function("for i in range(8):", "    yield i")
    variable = loop('"tosa.variable_write"(%x) {name = "v"} : (f32) -> ()')
    for f in (generator, variable):
        assert analysis.loop_kind(f.loops[0]).kind == "sequential" and not analysis.can_reverse(f.loops[0])


@pytest.mark.parametrize("place", range(3), ids=["first", "between", "second"])
def test_nothing_is_fused_across_an_assertion(place):
    stops = ['cf.assert %b, "stop"\n' if k == place else "" for k in range(3)]
    text = over(stops[0] + store("x", "A[%i]")) + stops[1] + over(stops[2] + store("x", "B[%i]"))
    answer = analysis.can_fuse(*function(text, ARGUMENTS).loops)
    assert "cf.assert at line" in answer.reason and "may stop" in answer.reason


def test_an_update_that_doubles_is_no_reduction():
    doubling = f"{load('v', 'A[0]')}{load('w', 'A[0]')}%r = arith.addf %v, %w : f32 {store('r', 'A[0]')}"
    adding = f"{load('u', 'A[0]')}%s = arith.addf %u, %x : f32 {store('s', 'A[0]')}"
    assert analysis.can_reverse(loop(adding).loops[0], reassociate=True)
    assert not analysis.can_reverse(loop(adding).loops[0])
    assert not analysis.can_reverse(loop(doubling + adding).loops[0], reassociate=True)
