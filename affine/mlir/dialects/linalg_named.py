"""What the names of linalg's ops stand for: their indexing maps and their formulas.

A convolution or a pooling needs no entry. Its name has the layouts of its input and filter, as in
`conv_2d_nhwc_hwcf`, and the maps follow from those.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from ...algebra.expressions import dim
from ...algebra.maps import AffineMap
from ...tree.structured import Formula

#: By the number of their inputs. Each is also a `kind` of `linalg.elementwise`.
FUNCTIONS = {
    name: arity
    for arity, names in (
        (1, "exp log abs ceil floor negf reciprocal round sqrt rsqrt square tanh erf"),
        (2, "add sub mul div div_unsigned max_signed min_signed max_unsigned min_unsigned powf"),
        (3, "select"),
    )
    for name in names.split()
}
#: The ops that apply one function to operands of one shape, with that function.
ELEMENTWISE = {
    **{name: name for name in FUNCTIONS if not name.startswith(("max", "min"))},
    **{"max": "max_signed", "min": "min_signed", "copy": "first", "fill": "first", "fill_rng_2d": "random"},
}
#: The loops, and then the subscripts of the two factors and of the result, as in an einsum.
CONTRACTIONS = {
    "dot": "k:k,k,",
    "matvec": "mk:mk,k,m",
    "vecmat": "nk:k,kn,n",
    "matmul": "mnk:mk,kn,mn",
    "matmul_unsigned": "mnk:mk,kn,mn",
    "matmul_transpose_a": "mnk:km,kn,mn",
    "matmul_transpose_b": "mnk:mk,nk,mn",
    "quantized_matmul": "mnk:mk,kn,mn",
    "mmt4d": "MNKmnk:MKmk,NKnk,MNmn",
    "batch_matvec": "bmk:bmk,bk,bm",
    "batch_vecmat": "bnk:bk,bkn,bn",
    "batch_matmul": "bmnk:bmk,bkn,bmn",
    "batch_matmul_transpose_a": "bmnk:bkm,bkn,bmn",
    "batch_matmul_transpose_b": "bmnk:bmk,bnk,bmn",
    "batch_reduce_matmul": "bmnk:bmk,bkn,mn",
    "quantized_batch_matmul": "bmnk:bmk,bkn,bmn",
    "batch_mmt4d": "bMNKmnk:bMKmk,bNKnk,bMNmn",
}


def _prefixed(prefix: str, names: str) -> list[str]:
    return [f"{prefix}_{name}" for name in names.split()]


WINDOWED = (
    *_prefixed("conv", "1d 2d 3d 1d_nwc_wcf 1d_ncw_fcw 3d_ndhwc_dhwcf 3d_ndhwc_dhwcf_q 3d_ncdhw_fcdhw"),
    *_prefixed("conv_2d", "nhwc_hwcf nhwc_hwcf_q nhwc_fhwc nhwc_fhwc_q nchw_fchw nchw_fchw_q"),
    *_prefixed("conv_2d", "ngchw_fgchw ngchw_gfchw ngchw_gfchw_q nhwgc_gfhwc nhwgc_gfhwc_q"),
    *_prefixed("depthwise_conv_1d", "nwc_wc ncw_cw nwc_wcm"),
    *_prefixed("depthwise_conv_2d", "nhwc_hwc nhwc_hwc_q nchw_chw nhwc_hwcm nhwc_hwcm_q"),
    *_prefixed("depthwise_conv_3d", "ndhwc_dhwc ncdhw_cdhw ndhwc_dhwcm"),
    *_prefixed("pooling_nwc", "sum max max_unsigned min min_unsigned"),
    *_prefixed("pooling_nhwc", "sum max max_unsigned min min_unsigned"),
    *_prefixed("pooling", "ncw_sum ncw_max nchw_sum nchw_max ndhwc_sum ndhwc_max ndhwc_min"),
)
_SPATIAL = "dhw"


class Layouts(NamedTuple):
    """A letter for each dimension: batch n, group g, channel c, filter f, multiplier m, and d, h and w."""

    input: str
    filter: str
    output: str

    @property
    def spatial(self) -> str:
        return "".join(letter for letter in self.input if letter in _SPATIAL)


@lru_cache
def layouts_of(name: str) -> Layouts:
    words = name.removeprefix("depthwise_").split("_")
    if words[0] == "pooling":
        return Layouts(words[1], Layouts(words[1], "", "").spatial, words[1])
    if len(words) == 2:
        spatial = _SPATIAL[-int(words[1][0]) :]
        return Layouts(spatial, spatial, spatial)
    image, filter = words[2:4]
    if name.startswith("depthwise"):
        return Layouts(image, filter, f"{image}m" if "m" in filter else image)
    return Layouts(image, filter, image.replace("c", "f"))


@lru_cache(maxsize=1024)
def windowed_maps(layouts: Layouts, strides: tuple[int, ...], dilations: tuple[int, ...]) -> list[AffineMap]:
    """The loops are those of the output, and then the rest of the filter's. Capitals go over the window."""
    window = [letter.upper() if letter in _SPATIAL else letter for letter in layouts.filter]
    loops = {letter: dim(k) for k, letter in enumerate(dict.fromkeys((*layouts.output, *window)))}
    image = dict(loops)
    for letter, stride, dilation in zip(layouts.spatial, strides, dilations, strict=True):
        image[letter] = loops[letter] * stride + loops[letter.upper()] * dilation
    return [_map(image, layouts.input), _map(loops, window), _map(loops, layouts.output)]


@lru_cache
def contraction_maps(name: str) -> list[AffineMap]:
    letters, _, operands = CONTRACTIONS[name].partition(":")
    loops = {letter: dim(k) for k, letter in enumerate(letters)}
    return [_map(loops, subscripts) for subscripts in operands.split(",")]


def _map(loops: Mapping[str, object], subscripts: Sequence[str]) -> AffineMap:
    return AffineMap(len(loops), 0, tuple(loops[letter] for letter in subscripts))


def accumulation(name: str) -> Formula:
    """The formula of a contraction, a convolution or a pooling."""
    is_unsigned = name.endswith("_unsigned")
    if name.startswith("pooling"):
        operator = name.split("_")[2]
        sign = "unsigned" if is_unsigned else "signed"
        return Formula("first", "add" if operator == "sum" else f"{operator}_{sign}", is_unsigned)
    is_quantized = name.startswith("quantized") or name.endswith("_q")
    return Formula("quantized_mul" if is_quantized else "mul", "add", is_unsigned)
