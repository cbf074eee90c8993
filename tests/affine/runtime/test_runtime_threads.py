"""Launches and parallel loops with barriers compute what NumPy does."""

import threading

import numpy as np
import pytest
from support import function

from polyregion.affine import parse
from polyregion.affine.runtime import Fault, LimitError, run

ROW = "memref<?xindex>"
TILE = "memref<8xindex, 3>"
#: Each block of 8 threads replaces its part of %m by the running sums.
SCAN = f"""%i = affine.apply affine_map<(b, t) -> (b * 8 + t)>(%b, %t)
%own = memref.load %m[%i] : {ROW}
%sum = affine.for %k = 0 to 3 iter_args(%so_far = %own) -> index {{
  memref.store %so_far, %tile[%t] : {TILE}
  SYNC
  %stride = arith.shli %c1, %k : index
  %has = arith.cmpi uge, %t, %stride : index
  %j = arith.subi %t, %stride : index
  %more = scf.if %has -> index {{ %v = memref.load %tile[%j] : {TILE}
    scf.yield %v : index }} else {{ scf.yield %c0 : index }}
  SYNC
  %next = arith.addi %so_far, %more : index
  affine.yield %next : index
}}
memref.store %sum, %m[%i] : {ROW}"""
CONSTANTS = "\n".join(f"%c{n} = arith.constant {n} : index" for n in (0, 1, 2, 8))


def launch(body, threads=8):
    grid = "blocks(%b, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1)"
    block = f"threads(%t, %ty, %tz) in (%sx = %c{threads}, %sy = %c1, %sz = %c1)"
    text = f"gpu.launch {grid} {block} workgroup(%tile: {TILE}) {{\n{body}\ngpu.terminator }}"
    return function(text, f"%m: {ROW}", "func.func @wait() { gpu.barrier\nreturn }\n")


def outlined(attributes):
    body = SCAN.replace("SYNC", "gpu.barrier")
    return parse(f"""func.func @f(%m: {ROW}) {{ {CONSTANTS}
      gpu.launch_func @g::@k blocks in (%c2, %c1, %c1) threads in (%c8, %c1, %c1) args(%m : {ROW})
      return }}
    gpu.module @g {{ gpu.func @k(%m: {ROW}) workgroup(%tile: {TILE}) kernel attributes {{{attributes}}} {{
      {CONSTANTS}\n%b = gpu.block_id x\n%t = gpu.thread_id x\n{body}\ngpu.return }} }}""")["f"]


def loops():
    body = SCAN.replace("SYNC", '"my.sync"() : () -> ()')
    text = f"""func.func @f(%m: {ROW}) {{ {CONSTANTS}
      affine.parallel (%b) = (0) to (2) {{ %tile = memref.alloca() : {TILE}
        affine.parallel (%t) = (0) to (8) {{ {body} }} }}
      return }}"""
    return parse(text, ops={"my.sync": "barrier"})["f"]


FORMS = {
    "launch": lambda: launch(SCAN.replace("SYNC", "gpu.barrier")),
    "barrier in a callee": lambda: launch(SCAN.replace("SYNC", "func.call @wait() : () -> ()")),
    "outlined": lambda: outlined(""),
    "known block": lambda: outlined("known_block_size = array<i32: 8, 1, 1>"),
    "known grid": lambda: outlined("known_grid_size = array<i32: 2, 1, 1>"),
    "declared barrier": loops,
}


@pytest.mark.parametrize("form", FORMS)
def test_a_scan(form):
    numbers = np.arange(16) ** 2
    wanted = numbers.reshape(2, 8).cumsum(axis=1).ravel()
    run(FORMS[form](), numbers)
    assert numbers.tolist() == wanted.tolist()


def test_threads_at_different_barriers_fault():
    body = "%f = arith.cmpi ult, %t, %c2 : index\nscf.if %f { gpu.barrier } else { gpu.barrier }"
    with pytest.raises(Fault, match="thread 2 of block 0 waits at this barrier, and thread 0 of block 0"):
        run(launch(body), np.zeros(1, int))


@pytest.mark.parametrize(
    ("body", "threads", "error"),
    [
        (f"gpu.barrier\nmemref.store %t, %m[%t] : {ROW}\ngpu.barrier", 8, Fault),
        ("affine.for %k = 0 to 1000000 { gpu.barrier }", 8, LimitError),
        ("gpu.barrier", 10**9, LimitError),
    ],
)
def test_a_run_that_ends_early_leaves_no_thread_waiting(body, threads, error):
    before = set(threading.enumerate())
    with pytest.raises(error):
        run(launch(body, threads), np.zeros(4, int), max_steps=1000)
    assert set(threading.enumerate()) <= before
