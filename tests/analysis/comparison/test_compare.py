"""What `compare` calls a difference, what it leaves undecided, and what it pairs."""

import pytest
from support import function

from polyregion.affine import parse, parse_python
from polyregion.analysis import compare

T = "memref<8xf32>"
ARGUMENTS = f"%A: {T}, %I: memref<8xindex>, %x: f32, %n: index, %p: i1"


def store(index, memref="%A"):
    return f"affine.store %x, {memref}[{index}] : {T}\n"


def load(index):
    return f"affine.load %A[{index}] : {T}\n"


def loop(end, body):
    return f"affine.for %i = 0 to {end} {{ {body} }}\n"


def said(before, after, arguments=ARGUMENTS, beside="", **keywords):
    versions = (function(body, arguments, beside) for body in (before, after))
    return [repr(each) for each in compare(*versions, **keywords)]


def test_a_difference_has_its_element_and_parameters():
    before, after = (
        function(loop(end, store("%i")), ARGUMENTS) for end in ("%n", "min affine_map<()[n] -> (n, 5)>()[%n]")
    )
    (found,) = compare(before, after)
    assert str(found) == "@f no longer writes %A[5] when %n = 6"
    assert (found.function, found.memref, found.kind, found.only_in) == ("f", "A", "write", "before")
    assert (found.element, found.parameters["n"], found.node) == ((5,), 6, before.accesses[0])
    assert compare(before, after, assume="%n <= 5") == []


@pytest.mark.parametrize(
    ("before", "after", "wanted"),
    [
        (loop(8, store("%i")), loop(9, store("%i")), "now writes %A[8], which is out of bounds"),
        (store(0) + load(0), load(0) + store(0), "now reads the first value of %A[0]"),
        (load(0), "", "no longer reads the first value of %A[0]"),
        (loop(2, store("%i + 1") + load("%i")), loop(2, store("2 - %i") + load("1 - %i")), "now reads the first value of %A[1]"),
        (store(0), f"scf.if %p {{ {store(0)} }}", "no longer writes %A[0] when %p = 0"),
        (loop(8, store("%i")), f"%v = vector.broadcast %x : f32 to vector<7xf32> vector.store %v, %A[%c0] : {T}, vector<7xf32>", "no longer writes %A[7]"),
    ],
)  # fmt: skip
def test_differences(before, after, wanted):
    assert said(before, after) == [f"<difference: @f {wanted}>"]


ON_DATA = "%k = affine.load %I[0] : memref<8xindex> %t = arith.cmpi eq, %k, %c0 : index\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (store(0) + load(0), store(0)),
        (loop(8, store("%i")), f"linalg.fill ins(%x : f32) outs(%A : {T})"),
        (store(1), f"%L = memref.alloc() : {T} {store(0, '%L')} {store(1)}"),
        (ON_DATA + store(0), f"{ON_DATA} scf.if %t {{ {store(0)} }} else {{ {store(0)} }}"),
        (
            loop(8, load("%i") + store("%i")),
            f"%L = memref.alloc() : {T} memref.copy %A, %L : {T} to {T} memref.copy %L, %A : {T} to {T}",
        ),
    ],
)
def test_what_is_no_difference(before, after):
    assert said(before, after) == said(after, before) == []


@pytest.mark.parametrize(
    "after",
    [
        f"{ON_DATA} scf.if %t {{ {store(0)} }}",
        f"{ON_DATA} memref.store %x, %A[%k] : {T}",
        f'{ON_DATA} {store(0)} "my.fill"(%A) : ({T}) -> ()',
        f'{ON_DATA} "my.maybe"() ({{ {store(0)} }}) : () -> ()',
        f"{ON_DATA} {store(0)} func.call @external(%A) : ({T}) -> ()",
        f"{ON_DATA} %B = arith.select %t, %A, %A : {T} %L = memref.alloc() : {T} %C = arith.select %t, %B, %L : {T} {store(0, '%C')}",
    ],
)
def test_what_rests_on_data_or_unknown_ops_is_undecided(after):
    found = said(ON_DATA + store(0), after, beside=f"func.func private @external({T})\n")
    assert found and all(each.startswith("<undecided") for each in found)


def test_a_call_is_compared_as_what_its_callee_does():
    callee = (
        f"func.func private @put(%A: {T}, %x: f32, %k: index) {{ memref.store %x, %A[%k] : {T} return }}\n"
    )
    call = f"func.call @put(%A, %x, %i) : ({T}, f32, index) -> ()"
    assert said(loop(8, store("%i")), loop(8, call), beside=callee) == []
    assert said(loop(8, store("%i")), loop(7, call), beside=callee) == [
        "<difference: @f no longer writes %A[7]>"
    ]


def test_globals_and_rank_0():
    beside = "memref.global @g : memref<f32>\n"
    write = "%g = memref.get_global @g : memref<f32> affine.store %x, %g[] : memref<f32>"
    assert said(write, loop("%n", write), beside=beside) == [
        "<difference: @f no longer writes @g[] when %n = 0>"
    ]


def test_products_are_tried_at_small_values():
    def rows(start):
        return f"""scf.for %i = %c0 to %n step %c1 {{ scf.for %j = {start} to %m step %c1 {{
            %r = arith.muli %i, %m : index
            %k = arith.addi %r, %j : index
            memref.store %x, %A[%k] : memref<?xf32> }} }}"""

    arguments = "%A: memref<?xf32>, %x: f32, %n: index, %m: index"
    (found,) = said(rows("%c0"), rows("%c1"), arguments)
    assert found.startswith("<difference: @f no longer writes %A[0] when")
    assert not any(each.startswith("<difference") for each in said(rows("%c0"), rows("%c0"), arguments))


def test_no_element_of_a_global_is_named_without_its_subscripts():
    beside = f"func.func private @unknown()\nmemref.global @G : {T}"
    found = said("func.call @unknown() : () -> ()", "", beside=beside)
    assert any("@G" in each for each in found) and not any("@G[]" in each for each in found)


def test_python_kernels():
    kernel = "from numba import njit\n@njit\ndef f(a):\n    for i in range({}):\n        a[i] = 0\n"
    (found,) = compare(*(parse_python(kernel.format(end)) for end in ("len(a)", "len(a) - 1")))
    assert str(found) == "f no longer writes a[0] when len(a) = 1"


def module(*names, arguments=""):
    return parse("".join(f"func.func @{name}({arguments}) {{ return }}\n" for name in names))


def test_what_has_no_partner_is_undecided():
    assert [each.message for each in compare(module("f", "g"), module("f", "h"))] == [
        "@g is not compared: only the earlier version has it",
        "@h is not compared: only the later version has it",
    ]
    (found,) = compare(module("f"), module("f", arguments="%n: index"))
    assert not found.is_decided and found.reason == "it had 0 arguments, and now has 1"
    assert compare(module("f")["f"], module("g")["g"]) == []
    with pytest.raises(ValueError, match="no function is in both"):
        compare(module("f"), module("g"))
    with pytest.raises(ValueError, match="give two versions"):
        compare(module("f"))
