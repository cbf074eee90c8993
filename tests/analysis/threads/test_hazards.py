"""What the random kernels lack: other kinds of memory and barrier, calls, and launches out of view."""

import json

import pytest
from support import function

from polyregion.affine import parse
from polyregion.affine.runtime import replay
from polyregion.analysis import check_bounds, find_hazards

ROW = "memref<?xindex>"
TILE = "memref<64xindex, 3>"
STORE = f"memref.store %t, %tile[%t] : {TILE}"
NEXT = f"%u = affine.apply affine_map<(t) -> ((t + 1) mod 64)>(%t)\n%v = memref.load %tile[%u] : {TILE}"


def launch(body, blocks=2, threads=64, before="", tile=f"workgroup(%tile: {TILE})", arguments=""):
    grid = f"blocks(%b, %by, %bz) in (%gx = %c{blocks}, %gy = %c1, %gz = %c1)"
    block = f"threads(%t, %ty, %tz) in (%sx = %c{threads}, %sy = %c1, %sz = %c1)"
    text = f"gpu.launch {grid} {block} {tile} {{\n{body}\ngpu.terminator }}"
    return function(text, f"%m: {ROW}, %n: index{arguments}", before)


def kernel(body):
    head = f"gpu.func @k(%m: {ROW}, %n: index) workgroup(%tile: {TILE}) kernel"
    ids = "%t = gpu.thread_id x\n%c0 = arith.constant 0 : index"
    return parse(f"gpu.module @g {{ {head} {{\n{ids}\n{body}\ngpu.return }} }}")


def rules(target, **options):
    return [hazard.rule for hazard in find_hazards(target, **options)]


@pytest.mark.parametrize(
    ("between", "found"),
    [
        ("", ["race"]),
        ("gpu.barrier", []),
        ("nvvm.barrier0", []),
        ("func.call @wait() : () -> ()", []),
        ("func.call @idle() : () -> ()", ["race"]),
        ("acme.wait", ["possible-race"]),
        ("scf.for %i = %c0 to %n step %c1 { gpu.barrier }", ["race"]),
        ("scf.for %i = %c0 to %c2 step %c1 { gpu.barrier }", []),
        ("%x = memref.load %m[%c0] : memref<?xindex>\nscf.for %i = %c0 to %x step %c1 { gpu.barrier }", ["possible-race"]),
    ],
)  # fmt: skip
def test_what_lies_between_a_store_and_a_load(between, found):
    callees = "func.func @wait() { gpu.barrier\nreturn }\nfunc.func @idle() { return }\n"
    assert set(rules(launch(f"{STORE}\n{between}\n{NEXT}", before=callees))) == set(found)


def test_a_shuffle_may_order_only_the_threads_of_one_warp():
    shuffle = "%w = arith.constant 32 : i32\n%s, %ok = gpu.shuffle xor %w, %w, %w : i32"
    body = f"{STORE}\n{shuffle}\n{NEXT}"
    assert rules(launch(body, threads=32)) == ["possible-race"]
    near = "affine_map<(t) -> ((t + 64) mod 128)>"
    far = body.replace("affine_map<(t) -> ((t + 1) mod 64)>", near).replace("<64x", "<128x")
    assert rules(launch(far, threads=128, tile="workgroup(%tile: memref<128xindex, 3>)")) == ["race"]


@pytest.mark.parametrize(
    "tile",
    [
        f"%tile = memref.alloca() : {TILE}",
        f"%tile = memref.get_global @tile : {TILE}",
        f"%all = gpu.dynamic_shared_memory : memref<?xi8, 3>\n%tile = memref.view %all[%c0][] : memref<?xi8, 3> to {TILE}",
    ],
)
def test_workgroup_memory_belongs_to_a_block(tile):
    declared = f'memref.global "private" @tile : {TILE}\n'
    own = f"{tile}\nmemref.store %b, %tile[%t] : {TILE}"
    assert rules(launch(own, before=declared, tile="")) == []
    (race,) = find_hazards(launch(f"{own}\n{NEXT}", before=declared, tile=""))
    assert (race.rule, race.unit) == ("race", "thread")


@pytest.mark.parametrize(("size", "verdict"), [(512, "safe"), (511, "out-of-bounds")])
def test_dynamic_shared_memory_has_the_size_that_its_launch_gives(size, verdict):
    view = f"%all = gpu.dynamic_shared_memory : memref<?xi8, 3>\n%tile = memref.view %all[%c0][] : memref<?xi8, 3> to {TILE}"
    text = launch(view, tile="dynamic_shared_memory_size %size", arguments=", %size: i32").source.text
    text = text.replace(", %size: i32) {", f") {{ %size = arith.constant {size} : i32")
    assert [check.verdict for check in check_bounds(text)] == [verdict]


def test_no_barrier_orders_two_blocks():
    (race,) = find_hazards(launch(f"gpu.barrier\nmemref.store %b, %m[%t] : {ROW}\ngpu.barrier"))
    assert [thread.block[0] for thread in race.witness.threads] in ([0, 1], [1, 0])


def test_one_value_from_all_threads_is_benign_until_one_reads_it():
    store = f"memref.store %n, %m[%c0] : {ROW}"
    assert rules(launch(store)) == ["benign-race"]
    assert rules(launch(f"{store}\n%v = memref.load %m[%c0] : {ROW}")) == ["race"]


def test_an_assumption_can_rule_a_race_out():
    body = f"%i = affine.apply affine_map<(t)[n] -> (t + n)>(%t)[%n]\n%v = memref.load %m[%i] : {ROW}\nmemref.store %v, %m[%t] : {ROW}"
    assert rules(launch(body, blocks=1)) == ["race"]
    assert rules(launch(body, blocks=1), assume="%n >= 64") == []


def test_arguments_overlap_only_if_asked():
    body = f"%v = memref.load %other[%t] : {ROW}\nmemref.store %v, %m[%t] : {ROW}"
    copy = launch(body, blocks=1, arguments=f", %other: {ROW}")
    assert (rules(copy), rules(copy, may_alias=True)) == ([], ["possible-race"])


def test_a_kernel_with_no_launch_is_checked_for_its_usual_blocks():
    assert rules(kernel(f"{STORE}\ngpu.barrier\n{NEXT}")) == []
    (race,) = find_hazards(kernel(f"{STORE}\n{NEXT}"))
    assert (race.rule, race.witness.block) == ("race", (64, 1, 1))
    strip = f"%b = gpu.block_id x\n%i = affine.apply affine_map<(b, t) -> (b * 64 + t)>(%b, %t)\nmemref.store %t, %m[%i] : {ROW}"
    (note,) = find_hazards(kernel(strip))
    assert note.rule == "possible-race" and "shape of block" in note.reason


def test_a_second_axis_races_only_where_the_launch_has_one():
    body = f"memref.store %t, %tile[%t] : {TILE}\n%v = memref.load %tile[%t] : {TILE}"
    assert rules(kernel(body)) == []
    flat = str(launch(body))
    assert rules(parse(flat.replace("%sy = %c1", "%sy = %c2"))) == ["race"] != rules(parse(flat))


@pytest.mark.parametrize(
    ("flag", "found"),
    [
        ("arith.cmpi ult, %t, %c8 : index", ["divergent-barrier"]),
        ("arith.cmpi ult, %t, %c64 : index", []),
        ("arith.cmpi ult, %b, %n : index", []),
        ("memref.load %flags[%b] : memref<?xi1>", []),
        ("memref.load %flags[%t] : memref<?xi1>", ["possible-divergence"]),
    ],
)
def test_a_barrier_under_a_condition(flag, found):
    body = f"%f = {flag}\nscf.if %f {{ gpu.barrier }}"
    assert rules(launch(body, arguments=", %flags: memref<?xi1>")) == found


@pytest.mark.parametrize(
    ("test", "found"),
    [("a[0] > 2.0 * limit", []), ("a[0] > 2.0 * t", ["possible-divergence"]), ("a[t] > limit", ["possible-divergence"])],
)  # fmt: skip
def test_a_test_of_floats_is_the_same_in_all_threads_if_its_operands_are(test, found):
    body = f"t = cuda.threadIdx.x\n    while {test}:\n        cuda.syncthreads()"
    assert rules(f"from numba import cuda\n@cuda.jit\ndef k(a, limit):\n    {body}") == found


def test_an_early_return_before_a_barrier_is_a_note():
    leave = "%f = arith.cmpi uge, %t, %n : index\ncf.cond_br %f, ^end, ^work\n^end:\ngpu.return\n^work:"
    assert rules(kernel(f"{leave}\n{STORE}\ngpu.barrier\n{NEXT}")) == ["possible-divergence"]


def test_the_report_names_both_threads_and_a_comment_hides_it(cli):
    text = launch(f"{STORE}\n{NEXT}", blocks=1).source.text
    done = cli("check", "-", stdin=text)
    assert done.status == 1
    assert "thread 0 writes %tile[0]" in done.out and "thread 63 reads %tile[0]" in done.out
    hidden = text.replace(STORE, f"{STORE} // polyregion: ignore[race]")
    (file,) = json.loads(cli("check", "--format", "json", "-", stdin=hidden).out)["files"]
    assert {found["rule"] for found in file["findings"]} == set()


def test_the_command_line_replays_a_race(cli):
    text = launch(f"{STORE}\n{NEXT}", blocks=1).source.text
    done = cli("run", "--replay", "3", "-", stdin=text)
    assert done.status == 1 and "with no barrier between [race]" in done.err


def test_a_linalg_op_in_a_kernel_races_and_replays():
    strip = "memref<2xindex, strided<[1], offset: ?>>"
    view = f"%b = gpu.block_id x\n%strip = memref.subview %m[%t][2][1] : {ROW} to {strip}"
    text = kernel(f"{view}\nlinalg.fill ins(%t : index) outs(%strip : {strip})").source.text
    (race,) = find_hazards(
        text.replace(" kernel", " kernel attributes {known_block_size = array<i32: 8, 1, 1>}")
    )
    assert [thread.iteration for thread in race.witness.threads] == [{}, {}]
    assert replay(race).kind == "race"
