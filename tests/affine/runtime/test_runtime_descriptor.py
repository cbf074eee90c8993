"""Descriptors against NumPy, and their C structs against MLIR's runner library."""

import ctypes
import gc
import itertools
import random

import numpy as np
import pytest
from runtime_support import runner_libraries

from polyregion.affine.runtime import MemRef, copy

GRID = np.arange(24.0).reshape(4, 6)
ARRAYS = {
    "contiguous": GRID,
    "transposed": GRID.T,
    "reversed": GRID[::-1, ::-2],
    "column": GRID[1:, 2],
    "broadcast": np.broadcast_to(GRID[1], (3, 6)),
    "new axis": GRID[:, None, ::2],
    "rank 0": GRID[2, 3, ...],
}


def random_memref(rng, sizes, first):
    strides = [rng.randint(-5, 5) for _ in sizes]
    return MemRef(np.arange(first, first + 120, dtype=np.int32), rng.randint(55, 65), sizes, strides)


def positions(memref):
    indices = itertools.product(*map(range, memref.sizes))
    return [memref.offset + sum(map(int.__mul__, index, memref.strides)) for index in indices]


def random_pairs():
    rng = random.Random(3)
    for _ in range(300):
        sizes = [rng.randint(0, 4) for _ in range(rng.randint(0, 3))]
        yield random_memref(rng, sizes, 0), random_memref(rng, sizes, 1000)


@pytest.mark.parametrize("array", ARRAYS.values(), ids=ARRAYS)
def test_conversions_share_memory(array):
    memref = MemRef.from_array(array)
    assert memref.storage[positions(memref)].tolist() == array.ravel().tolist()
    assert memref.is_contiguous == array.flags.c_contiguous
    for back in (
        memref.to_array(),
        np.asarray(memref),
        MemRef.from_ctypes(memref.to_ctypes(), float).to_array(),
    ):
        assert np.array_equal(back, array) and np.shares_memory(back, array)
    assert memref.to_array().flags.writeable == array.flags.writeable


@pytest.mark.parametrize(
    ("shape", "strides", "count"),
    [((), (), 1), ((0, 4), (4, 1), 0), ((4, 0), (0, 1), 0), ((3, 0, 1), (0, 1, 1), 0)],
)
def test_degenerate_shapes_keep_a_stride_for_each_dimension(shape, strides, count):
    memref = MemRef.from_array(np.zeros(shape))
    assert (memref.strides, memref.num_elements, memref.to_array().shape) == (strides, count, shape)
    assert MemRef.from_ctypes(memref.to_ctypes(), float).sizes == shape


@pytest.mark.parametrize(
    ("offset", "sizes", "strides", "message"),
    [
        (0, (3, 2), (2, 1), "lie at 0..5"),
        (1, (3,), (-1,), "lie at -1..1"),
        (5, (), (), "lie at 5..5"),
        (0, (-1,), (1,), "negative"),
        (0, (1, 1), (1,), "as many strides"),
    ],
)
def test_descriptor_must_stay_in_its_storage(offset, sizes, strides, message):
    with pytest.raises(ValueError, match=message):
        MemRef(np.zeros(5), offset, sizes, strides)


def test_arrays_that_no_memref_describes_are_refused():
    with pytest.raises(ValueError, match="whole elements"):
        MemRef.from_array(np.zeros(3, [("a", "i4"), ("b", "i1")])["a"])
    with pytest.raises(ValueError, match="object"):
        MemRef.from_array(np.zeros(3, object))
    with pytest.raises(ValueError, match="contiguous"):
        MemRef(np.zeros(6)[::2], 0, (3,), (1,))


def test_struct_has_no_arrays_at_rank_0():
    assert [ctypes.sizeof(MemRef.ctypes_type(rank)) for rank in range(3)] == [24, 40, 56]
    assert not hasattr(MemRef.from_array(np.array(1.0)).to_ctypes(), "sizes")


def test_struct_keeps_its_storage_alive():
    struct = MemRef.from_array(np.full(2**20, 7.0)).to_ctypes()
    gc.collect()
    assert MemRef.from_ctypes(struct, float).to_array().sum() == 7 * 2**20


def test_copy_equals_a_loop_over_the_elements():
    for source, target in random_pairs():
        expected = target.storage.copy()
        for here, there in zip(positions(source), positions(target), strict=True):
            expected[there] = source.storage[here]
        copy(source, target)
        assert target.storage.tolist() == expected.tolist()


@pytest.mark.parametrize("step", [1, 2])
def test_copy_reads_before_it_writes(step):
    array = np.arange(12)
    view = array[::step]
    expected = [0, *view[:-1]]
    copy(view[:-1], view[1:])
    assert view.tolist() == expected


def test_copy_needs_equal_shapes_and_types():
    with pytest.raises(ValueError, match=r"shape \[0, 2\] to shape \[2, 0\]"):
        copy(np.zeros((0, 2)), np.zeros((2, 0)))
    with pytest.raises(ValueError, match="float64 to int64"):
        copy(np.zeros(2), np.zeros(2, np.int64))


def test_copy_equals_the_runner_librarys():
    library = ctypes.CDLL(runner_libraries()[1])
    for source, target in random_pairs():
        twin = MemRef(target.storage.copy(), target.offset, target.sizes, target.strides)
        sides = [ctypes.byref(side.to_unranked_ctypes()) for side in (source, twin)]
        library.memrefCopy(ctypes.c_int64(4), *sides)
        copy(source, target)
        assert target.storage.tolist() == twin.storage.tolist()


def test_runner_library_reads_the_structs(capfd):
    library = ctypes.CDLL(runner_libraries()[0])
    grid = GRID.astype(np.float32)
    library._mlir_ciface_printMemref0dF32(ctypes.byref(MemRef.from_array(grid[1, 1, ...]).to_ctypes()))
    library._mlir_ciface_printMemref2dF32(ctypes.byref(MemRef.from_array(grid[:2, ::-3]).to_ctypes()))
    out = " ".join(capfd.readouterr().out.split())
    assert "rank = 0 offset = 0 sizes = [] strides = [] data = [7]" in out
    assert "rank = 2 offset = 3 sizes = [2, 2] strides = [6, -3] data = [[5, 2], [11, 8]]" in out
