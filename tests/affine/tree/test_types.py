"""Memref types and layouts, against mlir-opt and NumPy."""

import re
from itertools import product

import numpy as np
import pytest

from polyregion.affine import (
    AffineMap,
    MemRefType,
    ParseError,
    StridedLayout,
    canonical_strided_expr,
    dim,
    symbol,
)

SHAPES = [shape for rank in range(4) for shape in product("013?", repeat=rank)]
LAYOUTS = [
    "strided<[8, 2], offset: 3>",
    "strided<[?, -1], offset: ?>",
    "affine_map<(i, j) -> (i + j * 3 + 5)>",
    "affine_map<(i, j) -> (j)>",
    "affine_map<(i, j) -> (i, j)>",
    "affine_map<(i, j) -> (j, i)>",
    "affine_map<(i, j) -> (i floordiv 2 + j)>",
    "affine_map<(i, j) -> ((i * 8 + j * 2) floordiv 2)>",
    "affine_map<(i, j) -> ((i + j) * 4 - j)>",
]


def test_strides_equal_those_of_mlir(mlir_opt):
    types = [f"memref<{''.join(f'{size}x' for size in shape)}f32>" for shape in SHAPES]
    types += [f"memref<3x4xf32, {layout}>" for layout in LAYOUTS]
    allocations = (
        f"memref.alloc({', '.join(['%n'] * t.partition('f32')[0].count('?'))})[{', '.join(['%n'] * t.partition('f32')[2].count('?'))}] : {t}"
        for t in types
    )
    text = "func.func @f(%n: index) {\n" + "\n".join(allocations) + "\nreturn }"
    printed = mlir_opt(text, "--pass-pipeline=builtin.module(func.func(test-memref-stride-calculation))")
    answers = re.findall(
        r"^MemRefType (?:offset: (\S+) strides: (.*)|.* cannot be converted.*)$", printed, re.M
    )
    assert len(answers) == len(types)
    for type, (offset, strides) in zip(map(MemRefType.parse, types), answers, strict=True):
        numbers = [
            None if word == "?" else int(word) for word in re.findall(r"-?\d+|\?", f"{offset} {strides}")
        ]
        assert type.is_strided == bool(numbers), type
        assert not numbers or type.strides_and_offset() == (tuple(numbers[1:]), numbers[0]), type


@pytest.mark.parametrize(
    ("text", "strides", "count", "size"),
    [
        ("memref<f64>", (), 1, 8),
        ("memref<0x4xf32>", (4, 1), 0, 0),
        ("memref<4x0xf32>", (None, 1), 0, 0),
        ("memref<3x0x1xf32>", (None, 1, 1), 0, 0),
        ("memref<?x0xi8>", (None, 1), 0, 0),
        ("memref<2x?x4xf32>", (None, 4, 1), None, None),
        ("memref<9 x 9 x i1, 2>", (9, 1), 81, 81),
        ("memref<2xvector<3x3xf32>>", (1,), 2, 96),
        ("memref<5xcomplex<f32>>", (1,), 5, 40),
    ],
)
def test_sizes(text, strides, count, size):
    type = MemRefType.parse(text)
    assert (type.strides_and_offset(), type.num_elements, type.byte_size) == ((strides, 0), count, size)
    assert MemRefType.parse(str(type)) == type


def test_contiguity_is_numpys():
    for shape, strides in product(product((0, 1, 3), repeat=2), product((1, 2, 3), repeat=2)):
        array = np.lib.stride_tricks.as_strided(np.zeros(20, np.int8), shape, strides)
        assert (
            MemRefType.parse(f"memref<{shape[0]}x{shape[1]}xi8, {StridedLayout(strides)}>").is_contiguous
            == array.flags.c_contiguous
        )


def test_old_and_new_spellings_are_one_type():
    assert MemRefType.parse("memref<2x3xf32, offset: ?, strides: [3, 1]>") == MemRefType.parse(
        "memref<2x3xf32, strided<[3, 1], offset: ?>>"
    )
    assert MemRefType.parse("memref<2xf32, (d0) -> (d0), 0>") == MemRefType.parse("memref<2xf32>")


def test_layouts_to_maps_and_back():
    layout = StridedLayout((None, 4, 0), None)
    assert layout.to_map() == AffineMap.parse("(i, j, k)[o, s] -> (o + i * s + j * 4)")
    assert StridedLayout.from_map(layout.to_map()) == layout
    assert canonical_strided_expr([]) == 0 and canonical_strided_expr([0, 4]) == 4 * dim(0) + dim(1)
    assert canonical_strided_expr([4, 0]) == symbol(0) * dim(0) + dim(1)


def test_unranked():
    type = MemRefType.parse("memref<*xf32, 1>")
    assert (type.rank, type.num_elements, type.is_strided, str(type)) == (
        None,
        None,
        False,
        "memref<*xf32, 1>",
    )


@pytest.mark.parametrize(
    "text", ["tensor<2xf32>", "memref<2x>", "memref<2xf32, strided<[1, 1]>>", "memref<2xf32"]
)
def test_bad_types(text):
    with pytest.raises(ParseError):
        MemRefType.parse(text)
