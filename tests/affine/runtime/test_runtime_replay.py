"""Replaying witnesses: made-up ones, and those of the checker on the labelled cases."""

from pathlib import Path
from types import SimpleNamespace

import pytest
from runtime_support import function
from support import ROOT

from polyregion.affine import parse, parse_file
from polyregion.affine.runtime import RunError, replay
from polyregion.affine.tree import Call
from polyregion.analysis import check_bounds

CASES = sorted((Path(__file__).parents[2] / "cases").glob("*.mlir"))


def check(node, iteration=(), assumes=(), **parameters):
    witness = SimpleNamespace(parameters=parameters, iteration=dict(enumerate(iteration)), assumes=assumes)
    return SimpleNamespace(node=node, witness=witness)


def test_replay_goes_past_other_faults_and_unknown_ops(capsys):
    body = """%handle = my.open "file" : !my.handle
    %x = func.call @external(%handle) : (!my.handle) -> f32
    %t = arith.constant dense<1> : tensor<2xi32>
    vector.print %x : f32
    affine.store %x, %m[-1] : memref<?xf32>
    affine.for %i = 0 to %n { affine.store %x, %m[%i] : memref<?xf32> }"""
    main = function(body, "%m: memref<?xf32>, %n: index, %other: tensor<4xf32>")
    fault = replay(check(main.accesses[1], [2], m_dim0=2, n=3))
    assert (fault.node, fault.iteration, fault.index, fault.shape) == (main.accesses[1], (2,), (2,), (2,))
    assert capsys.readouterr().out == ""


def test_replay_enters_an_unknown_op_around_the_access():
    main = function("my.task { affine.load %m[4] : memref<4xf32> }", "%m: memref<4xf32>")
    assert replay(check(main.accesses[0])).index == (4,)


def test_huge_buffers_take_no_memory_and_keep_what_is_written():
    type, n = "memref<?x?xindex>", 2**40
    body = f"""%copy = memref.alloc(%n, %n) : {type}
    linalg.fill ins(%c0 : index) outs(%copy : {type})
    memref.copy %m, %copy : {type} to {type}
    affine.store %n, %copy[%n - 1, 5] : {type}
    %k = affine.load %copy[%n - 1, 5] : {type}
    memref.load %m[%c0, %k] : {type}"""
    main = function(body, f"%m: {type}, %n: index")
    assert replay(check(main.accesses[-1], m_dim0=n, m_dim1=n, n=n)).index == (0, n)


def test_replay_jumps_to_a_far_iteration_if_the_loop_has_it():
    body = """affine.for %warm = 0 to %n {}
    affine.for %i = 0 to %n step 2 { affine.load %m[%i] : memref<1000000000000xf32> }"""
    main, n = function(body, "%m: memref<1000000000000xf32>, %n: index"), 10**12
    assert replay(check(main.accesses[0], [n], n=n + 1), max_steps=1000).iteration == (n,)
    with pytest.raises(RunError, match="limit"):
        replay(check(main.accesses[0], [n + 1], n=n + 2), max_steps=1000)


def test_call_fails_in_its_callee_at_any_depth():
    callees = """func.func @outer(%i: index) { func.call @inner(%i) : (index) -> () return }
    func.func @inner(%i: index) { %m = memref.alloca() : memref<2xf32>
      memref.load %m[%i] : memref<2xf32> return }"""
    body = "func.call @outer(%c3) : (index) -> ()\nfunc.call @outer(%c7) : (index) -> ()"
    second = [op for op in function(body, before=callees).walk() if isinstance(op, Call)][1]
    fault = replay(check(second))
    assert (fault.index, fault.calls[0][0], len(fault.calls)) == ((7,), second, 2)


def test_witness_that_does_not_fail_says_what_it_assumed():
    body = "%flag = my.test : i1\nscf.if %flag { affine.load %m[4] : memref<4xf32> }"
    access = function(body, "%m: memref<4xf32>").accesses[0]
    with pytest.raises(RunError, match=r"does not fail.*%flag holds.*cannot run my\.test"):
        replay(check(access, assumes=["%flag holds"]))
    with pytest.raises(ValueError, match="no witness"):
        replay(SimpleNamespace(node=access, witness=None))


def test_every_witness_of_the_labelled_cases_replays():
    checks = [found for path in CASES for found in check_bounds(parse_file(path))]
    failing = [found for found in checks if found.witness and not found.witness.assumes]
    assert len(failing) >= 10
    for found in failing:
        fault = replay(found)
        iteration = fault.calls[0][1] if fault.calls else fault.iteration
        assert iteration == tuple(found.witness.iteration.values()), str(fault)
        assert (fault.index, fault.shape) == (tuple(found.witness.index), tuple(found.witness.shape)), str(
            fault
        )


@pytest.mark.parametrize("rows", [6, 10**12])
def test_replay_reaches_an_iteration_of_a_counted_while(rows):
    text = (ROOT / "tests/inputs/counted-while.mlir").read_text()
    text = text.replace("x6x", f"x{rows}x").replace("constant 7", f"constant {rows + 1}")
    found = check_bounds(parse(text))[0]
    assert found.witness.iteration == {"t": 0, "i": rows, "j": 0}
    fault = replay(found, max_steps=1000)
    assert (fault.iteration, fault.index) == ((0, 0), (0, rows, 0))
