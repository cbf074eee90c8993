"""A launch of an outlined kernel is a call that passes its sizes."""

import json

import numpy as np
import pytest

from polyregion.affine import parse
from polyregion.affine.runtime import replay, run
from polyregion.analysis import check_bounds

ROW = "memref<?xindex>"
FILL = f"%i = gpu.global_id x\nmemref.store %i, %m[%i] : {ROW}"
GUARDED = f"""%i = gpu.global_id x
  %in = arith.cmpi ult, %i, %n : index
  scf.if %in {{ memref.store %i, %m[%i] : {ROW} }}"""
ONE_CELL = f"%i = gpu.thread_id x\nmemref.store %i, %m[%n] : {ROW}"


def program(kernel, blocks="%tiles", threads="%c4", count="%size", attributes=""):
    launch = f"blocks in ({blocks}, %c1, %c1) threads in ({threads}, %c1, %c1) args(%device : {ROW}, {count} : index)"
    return f"""module attributes {{gpu.container_module}} {{
  func.func @host(%host: {ROW}) {{
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %size = memref.dim %host, %c0 : {ROW}
    %tiles = arith.ceildivui %size, %c4 : index
    %t0 = gpu.wait async
    %device, %t1 = gpu.alloc async [%t0] (%size) : {ROW}
    %t2 = gpu.launch_func async [%t1] @kernels::@k {launch}
    %t3 = gpu.memcpy async [%t2] %host, %device : {ROW}, {ROW}
    %t4 = gpu.dealloc async [%t3] %device : {ROW}
    gpu.wait [%t4]
    return
  }}
  gpu.module @kernels {{
    gpu.func @k(%m: {ROW}, %n: index) kernel {attributes} {{
      {kernel}
      gpu.return
    }}
  }}
}}"""


KNOWN = "attributes {known_block_size = array<i32: 4, 1, 1>}"


def launch_check(text):
    return check_bounds(parse(text)["host"])[0]


def report(cli, text):
    done = cli("check", "--strict", "--fail-on", "warning", "--format", "json", "-", stdin=text)
    (file,) = json.loads(done.out)["files"]
    return done.status, sorted(found["rule"] for found in file["findings"]), file["unchecked"]


@pytest.mark.parametrize("attributes", ["", KNOWN])
def test_a_kernel_whose_launches_are_safe_raises_nothing(cli, attributes):
    assert report(cli, program(GUARDED, attributes=attributes)) == (0, [], [])


@pytest.mark.parametrize("attributes", ["", KNOWN])
def test_a_launch_with_a_partial_block_fails_and_replays(attributes):
    text = program(FILL, attributes=attributes)
    check = launch_check(text)
    assert (check.verdict, check.witness.parameters) == ("conditional", {"host_dim0": 1})
    assert replay(check).index == (1,)
    (inside,) = check_bounds(parse(text)["k"])
    assert inside.verdict == "conditional" and list(replay(inside).index) == list(inside.witness.index)


def test_the_condition_of_a_kernel_can_be_assumed():
    kernel = parse(program(FILL))["k"]
    (check,) = check_bounds(kernel)
    assert "%grid_dim_x" in check.safe_if
    assert [each.verdict for each in check_bounds(kernel, assume=check.safe_if)] == ["safe"]


def test_an_empty_grid_runs_nothing():
    assert launch_check(program(ONE_CELL, "%size", "%c1", "%c0")).verdict == "safe"


def test_a_launch_that_breaks_the_declared_size_is_unknown():
    assert launch_check(program(GUARDED, threads="%c1", attributes=KNOWN)).verdict == "unknown"


def test_races_depend_on_the_launch(cli):
    one_cell = f"%size = memref.dim %m, %n : {ROW}\n%any = arith.cmpi ne, %size, %n : index\nscf.if %any {{ {ONE_CELL} }}"
    assert "race" in report(cli, program(one_cell, "%c1", "%c4", "%c0"))[1]
    assert "race" not in report(cli, program(one_cell, "%c1", "%c1", "%c0"))[1]


def test_a_kernel_with_a_barrier_or_with_no_launch_is_checked_for_races(cli):
    alone = f"gpu.module @kernels {{ gpu.func @k(%m: {ROW}, %n: index) kernel {{ {ONE_CELL} gpu.return }} }}"
    for text in (program(f"{ONE_CELL}\ngpu.barrier", count="%c0"), alone):
        _, rules, unchecked = report(cli, text)
        assert "race" in rules and not unchecked


@pytest.mark.parametrize("attributes", ["", KNOWN])
def test_it_runs(attributes):
    host = np.zeros(6, np.int64)
    run(parse(program(GUARDED, attributes=attributes))["host"], host)
    assert host.tolist() == list(range(6))


@pytest.mark.parametrize("flags", [(), ("--mlir-print-op-generic",)])
def test_printed_forms_mean_the_same(mlir_opt, cli, flags):
    for kernel, verdict in ((GUARDED, "safe"), (FILL, "conditional")):
        text = mlir_opt(program(kernel), *flags)
        assert launch_check(text).verdict == verdict
        assert mlir_opt(str(parse(text))) == mlir_opt(text)
    assert report(cli, mlir_opt(program(GUARDED), *flags)) == (0, [], [])


@pytest.mark.parametrize(("factor", "verdict"), [("%c1", "safe"), ("%c4", "conditional")])
def test_a_constant_argument_is_no_variable_of_the_launch(factor, verdict):
    kernel = f"""%b = gpu.block_id x
      %square = arith.muli %n, %n : index
      %i = arith.muli %b, %square : index
      memref.store %i, %m[%i] : {ROW}"""
    check = launch_check(program(kernel, "%size", "%c1", factor))
    assert check.verdict == verdict and check.safe_when_exact
    if check.witness:
        assert check.witness.parameters == {"host_dim0": 2} and replay(check).index == (16,)
