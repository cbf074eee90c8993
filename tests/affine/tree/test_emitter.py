from polyregion.affine import parse
from polyregion.affine.tree import If, ValueMap
from polyregion.affine.tree.emitter import Body, Emitter
from polyregion.affine.tree.rewriting import replace_op
from polyregion.affine.tree.verifier import verify

TEXT = "func.func @f(%n: index) {\n  return\n}"


def test_new_ops_stand_at_the_position_of_an_old_one():
    function = parse(TEXT).functions[0]
    (last,), (n,) = function.children(), function.arguments
    emitter = Emitter(last)
    is_small = emitter.compare("slt", n, emitter.value(4))
    emitter.select(emitter.negate(is_small), n, emitter.apply(ValueMap.of(n, 4), "affine.min"))
    replace_op(last, [*emitter.take(), last])
    verify(function)
    assert {op.location for op in function.walk()} == {last.location}
    assert emitter.take() == []


def test_a_gap_is_filled_after_what_follows_it():
    function = parse(TEXT).functions[0]
    (last,), (n,) = function.children(), function.arguments
    emitter, arms = Emitter(last), (Body(), Body())
    gap = emitter.reserve()
    choice = If("scf.if", [emitter.compare("eq", n, n)])
    emitter.result(choice, n.type)
    emitter.attach(choice, *arms)
    with emitter.inside(gap):
        arms[0].yielded.append(emitter.constant(1))
    with emitter.inside(arms[1]):
        arms[1].yielded.append(emitter.binary("arith.addi", n, n))
    replace_op(last, [*emitter.take(), last])
    verify(function)
    names = [op.name.partition(".")[2] for op in function.walk()]
    assert names == ["constant", "cmpi", "if", "yield", "addi", "yield", "return"]
