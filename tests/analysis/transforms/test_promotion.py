"""Promotion, by what a run leaves in memory and by the elements that it touches."""

import pytest
from loop_bodies import python_function
from random_nests import SCALAR, STATIC, arguments_touched, assert_the_machine_agrees, kernel, results

from polyregion.analysis import IllegalTransformation, check_bounds, compare, promote, tile

COUNT = f"""%old = affine.load %S[] : {SCALAR}
%new = arith.muli %old, %three : i64 %more = arith.addi %new, %three : i64
affine.store %more, %S[] : {SCALAR}"""
INDEX = f"%v = affine.load %C[%i, 0] : {STATIC} %odd = arith.trunci %v : i64 to i1 %k = arith.select %odd, %i, %c1 : index"
BODIES = {
    "holes": ("A", f"affine.for %j = 0 to 4 {{ affine.store %three, %A[%i, %j * 3] : {STATIC} }}"),
    "rank 0": ("S", COUNT),
    "rank 0 in more loops": ("S", f"affine.for %j = 0 to %m {{ affine.for %k = 0 to 2 {{ {COUNT} }} }}"),
    "empty": ("A", f"affine.for %j = 3 to 3 {{ affine.store %three, %A[%i, %j] : {STATIC} }}"),
    "sometimes empty": ("A", f"affine.for %j = 2 to affine_map<(i) -> (i)>(%i) {{ affine.store %three, %A[%i, %j] : {STATIC} }}"),
    "untouched": ("A", COUNT),
    "written first": ("A", f"affine.store %three, %A[%i, 0] : {STATIC} %v = affine.load %A[%i, 0] : {STATIC} affine.store %v, %A[%i, 2] : {STATIC}"),
    "vectors": ("A", f"%v = vector.load %A[%i, %c1] : {STATIC}, vector<4xi64> vector.store %v, %A[%i, %c3] : {STATIC}, vector<4xi64>"),
    "transfers": ("A", f"%v = vector.transfer_read %A[%i, %c1], %three {{in_bounds = [true]}} : {STATIC}, vector<4xi64> vector.transfer_write %v, %A[%i, %c3] {{in_bounds = [true]}} : vector<4xi64>, {STATIC}"),
}  # fmt: skip


def over(body):
    return kernel(f"affine.for %i = 0 to %n {{\n{body}\n}}")


def test_exactly_what_is_needed_is_copied(mlir_opt):
    cases = []
    for name, (memref, body) in BODIES.items():
        f = over(body)
        for loop in f.loops:
            after = promote(loop, memref)
            assert results(after) == results(f), name
            assert arguments_touched(after) == arguments_touched(f), name
            local = [check for check in check_bounds(after) if "_local" in str(check.node.memref)]
            assert all(check.verdict == "safe" for check in local), name
            assert bool(local) == (name != "untouched")
            cases.append((after, results(f)))
    assert_the_machine_agrees(mlir_opt, cases)


def test_the_buffer_of_a_tile_has_a_static_size():
    f = kernel(f"""affine.for %i = 1 to %n {{ affine.for %j = 0 to %m {{
      %v = affine.load %C[%i - 1, %j] : {STATIC} %w = affine.load %C[%i + 1, %j] : {STATIC}
      %sum = arith.addi %v, %w : i64 affine.store %sum, %A[%i, %j] : {STATIC}
    }} }}""")
    after = promote(tile(f.loops, [4, 3]).loops[1], "%C")
    assert "memref.alloc() : memref<6x3xi64>" in str(after)
    assert compare(f, after) == [] and results(after) == results(f)


def test_a_load_that_depends_on_data_gets_all_that_it_may_read():
    f = over(f"{INDEX} %w = memref.load %A[%k, %i] : {STATIC} affine.store %w, %C[%i, 1] : {STATIC}")
    assert results(promote(f.loops[0], "A")) == results(f)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (f"{INDEX} scf.if %odd {{ affine.store %v, %A[%i, 0] : {STATIC} }}", "which elements affine.store at line 3 writes"),
        (f"{INDEX} memref.store %v, %A[%k, %i] : {STATIC}", "which elements memref.store at line 3 writes"),
        (f"memref.copy %C, %A : {STATIC} to {STATIC}", "memref.copy at line 3 may touch %A"),
        (f"%view = memref.cast %A : {STATIC} to memref<?x?xi64> affine.store %three, %view[0, 0] : memref<?x?xi64> affine.load %A[0, 0] : {STATIC}", "affine.store at line 3 may touch %A"),
        (f"memref.atomic_rmw addi %three, %A[%i, %i] : (i64, {STATIC}) -> i64", "may touch %A"),
        (f"affine.store %three, %A[0, 0] : {STATIC} memref.dealloc %A : {STATIC}", "memref.dealloc at line 3"),
    ],
)  # fmt: skip
def test_what_stands_in_the_way_is_named(body, words):
    with pytest.raises(IllegalTransformation, match=words):
        promote(over(body).loops[0], "A")


@pytest.mark.parametrize(
    ("sizes", "strides", "overlaps"),
    [("4, 4", "1, 1", True), ("4, 4", "%m, 1", True), ("4, 4", "1, 4", False), ("4, %m", "%m, 1", False)],
)
def test_a_view_is_copied_back_only_if_its_elements_are_apart(sizes, strides, overlaps):
    shape, layout = (text.replace("%m", "?") for text in (sizes.replace(", ", "x"), strides))
    view = f"memref<{shape}xi64, strided<[{layout}]>>"
    f = kernel(f"""%V = memref.reinterpret_cast %A to offset: [0], sizes: [{sizes}], strides: [{strides}] : {STATIC} to {view}
    affine.for %t = 0 to 2 {{ affine.for %i = 0 to 4 {{ affine.for %j = 0 to {sizes[3:]} {{
      %old = affine.load %V[%i, %j] : {view} %new = arith.addi %old, %three : i64
      affine.store %new, %V[%i, %j] : {view}
    }} }} }}""")
    if overlaps:
        with pytest.raises(IllegalTransformation, match="two subscripts may be one element"):
            promote(f.loops[0], "V")
    else:
        assert results(promote(f.loops[0], "V")) == results(f)


def test_an_alignment_is_not_promised_of_the_local_buffer():
    f = over(f"""%v = vector.load %A[%i, %c0] {{alignment = 64}} : {STATIC}, vector<8xi64>
    vector.store %v, %C[%i, %c0] {{alignment = 64}} : {STATIC}, vector<8xi64>""")
    aligned = [line for line in str(promote(f.loops[0], "A")).splitlines() if "alignment" in line]
    assert len(aligned) == 1 and "%C[" in aligned[0]


def test_in_a_launch_only_the_loops_of_a_thread_are_promoted(mlir_opt):
    f = kernel(f"""gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
                          threads(%tx, %ty, %tz) in (%sx = %c8, %sy = %c1, %sz = %c1) {{
      scf.for %j = %c0 to %c4 step %c1 {{ memref.store %three, %A[%tx, %j] : {STATIC} }}
      gpu.terminator
    }}""")
    for loop in f.loops[:-1]:
        with pytest.raises(IllegalTransformation, match="shared out among threads"):
            promote(loop, "A")
    after = promote(f.loops[-1], "A")
    assert "%A_local" in str(after) and results(after) == results(f)
    mlir_opt(str(after))


def test_memrefs_that_may_alias_are_not_parted():
    f = over(f"affine.store %three, %A[%i, 0] : {STATIC} affine.load %C[%i, 0] : {STATIC}")
    with pytest.raises(IllegalTransformation, match=r"affine\.load"):
        promote(f.loops[0], "A", may_alias=True)


def test_python_s_own_ways_are_refused():
    with pytest.raises(IllegalTransformation, match="from the end"):
        promote(python_function("for i in range(8):", "    a[i] = a[i - 1]").loops[0], "a")
    with pytest.raises(IllegalTransformation, match="leaves an iteration early"):
        promote(python_function("for i in range(8):", "    a[i] = 0", "    if b[i] > 0: break").loops[0], "a")


@pytest.mark.parametrize(
    ("memref", "words"), [("Z", "no value named"), ("n", "no memref"), (3, "expected a memref")]
)
def test_a_bad_memref_is_an_error(memref, words):
    with pytest.raises((TypeError, ValueError), match=words):
        promote(over(COUNT).loops[0], memref)
