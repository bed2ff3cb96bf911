"""Dense products with one thin side.

Once a layer projects first, `X W` and its gradient are most of its time, and BLAS is not tuned for a few columns.
These kernels read the large operand once and pack nothing.
"""

from functools import cache
from typing import Any

import numba
import numpy as np
import torch
from numba import prange
from numba.core.codegen import get_host_cpu_features
from torch import Tensor

from sgc_dgl.kernels.cpu.memory import as_array, empty
from sgc_dgl.kernels.cpu.simd import (
    CACHE_LINE,
    item,
    lanes_of,
    load,
    load_first,
    prefetch,
    prefetch_line,
    prototype,
    store_first,
    sum_lanes,
    zeros,
)
from sgc_dgl.kernels.jit import jit, parallel_jit, threads

THIN = 256  # With more columns than this on both sides, BLAS is as good.
FEW = 8  # Up to this many columns would leave a vector half empty, so they are done as dot products.
ROWS, DEPTH = 64, 512  # The block of one task.
THREADED_WORK = 100_000  # Size of the large operand below which a second thread does not pay.


def suits(x: Tensor, weight: Tensor) -> bool:
    """Tell whether these kernels beat torch on `x @ weight.T`."""
    return (
        x.device.type == weight.device.type == "cpu"
        and x.dtype == weight.dtype
        and x.dtype in (torch.float32, torch.float64)
        and x.numel() > 0
        and 0 < min(weight.shape) <= THIN
        and _widest_vector() > 0
    )


def product(tall: Tensor, small: Tensor) -> Tensor:
    """`tall @ small`."""
    a, b = as_array(tall), small.numpy(force=True)
    (rows, depth), width, line = a.shape, b.shape[1], CACHE_LINE // a.itemsize
    out = empty((rows, width), a.dtype)
    if width <= FEW and depth >= 4 * line:
        lanes = min(line, _widest_vector() // a.itemsize // 2)
        job: Any = a, _padded(b.T, 4, lanes), out, prototype(a.dtype, lanes)
        _launch(_dots, _dots_threaded, -(-rows // 2), a.size, job)
    else:
        lanes = _lanes(width, a.itemsize)
        job = a, depth, 1, _padded(b, 1, lanes), depth, out[None], prototype(a.dtype, lanes)
        _launch(_tiles, _tiles_threaded, -(-rows // ROWS) * -(-width // lanes), a.size + out.size, job)
    return torch.from_numpy(out)


def inner_product(left: Tensor, right: Tensor) -> Tensor:
    """`left.T @ right`, for two tall matrices. The blocks do not depend on the thread count, so nor do the bits."""
    if left.shape[1] > right.shape[1]:
        return inner_product(right, left).T
    a, b = as_array(left), as_array(right)
    (depth, rows), width, line = a.shape, b.shape[1], CACHE_LINE // a.itemsize
    lanes = min(_lanes(width, a.itemsize), width // line * line)
    if lanes == 0:
        return left.T @ right
    block = max(DEPTH, 16 * rows)  # The blocks' results take at most a sixteenth of the memory of `right`.
    out = empty((-(-depth // block), rows, width), a.dtype)
    job = a, 1, rows, b, block, out, prototype(a.dtype, lanes)
    _launch(_tiles, _tiles_threaded, len(out) * -(-rows // ROWS) * -(-width // lanes), b.size, job)
    return torch.from_numpy(out).sum(0)


@cache
def _widest_vector() -> int:
    """The bytes of which four sums fit in the registers: 0 on processors for which torch's own product is kept."""
    features = numba.config.CPU_FEATURES
    features = get_host_cpu_features() if features is None else features
    return 4 * CACHE_LINE if "+avx512f" in features else CACHE_LINE if "+avx2" in features else 0


def _lanes(width: int, itemsize: int) -> int:
    """Cut `width` columns evenly into the fewest vectors of whole cache lines."""
    lines = -(-width * itemsize // CACHE_LINE)
    vectors = -(-lines * CACHE_LINE // _widest_vector())
    return -(-lines // vectors) * CACHE_LINE // itemsize


def _padded(matrix: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """Copy `matrix`, with zeros up to a multiple of `rows` and of `columns`."""
    height, width = matrix.shape
    padded = empty((height + -height % rows, width + -width % columns), matrix.dtype)
    padded.fill(0)
    padded[:height, :width] = matrix
    return padded


def _launch(serial: Any, threaded: Any, tasks: int, work: int, job: Any) -> None:
    with threads(work >= THREADED_WORK) as count:
        if count == 1:
            serial(0, tasks, *job)
        else:
            threaded(tasks, count, job)


@jit
def _tiles(
    first: int,
    last: int,
    a: np.ndarray,
    row_stride: int,
    depth_stride: int,
    b: np.ndarray,
    block: int,
    out: np.ndarray,
    like: np.ndarray,
) -> None:
    """`out[part, i] = sum of a[i, p] * b[p]` over each part of `block` values of p, four rows at a time.

    A tile that would cross an edge is moved back inside, and writes some results a second time.
    """
    lanes, (_, rows, width), (depth, stride) = lanes_of(like), out.shape, b.shape
    strips, bands = -(-width // lanes), -(-rows // ROWS)
    for task in range(first, last):
        part, band = divmod(task // strips, bands)
        column = min(task % strips * lanes, stride - lanes)
        for i0 in range(band * ROWS, min(band * ROWS + ROWS, rows), 4):
            i1, i2, i3 = min(i0 + 1, rows - 1), min(i0 + 2, rows - 1), min(i0 + 3, rows - 1)
            sum0 = sum1 = sum2 = sum3 = zeros(like)
            for p in range(part * block, min(part * block + block, depth)):
                if row_stride == 1:
                    prefetch(b, (p + 16) * stride + column, like)
                else:
                    prefetch_line(a, (i0 + 8) * row_stride + 4 * p)
                vector = load(b, p * stride + column, like)
                sum0 += vector * item(a, i0 * row_stride + p * depth_stride)
                sum1 += vector * item(a, i1 * row_stride + p * depth_stride)
                sum2 += vector * item(a, i2 * row_stride + p * depth_stride)
                sum3 += vector * item(a, i3 * row_stride + p * depth_stride)
            origin = part * rows * width + column
            store_first(out, origin + i0 * width, width - column, sum0)
            store_first(out, origin + i1 * width, width - column, sum1)
            store_first(out, origin + i2 * width, width - column, sum2)
            store_first(out, origin + i3 * width, width - column, sum3)


@parallel_jit
def _tiles_threaded(tasks: int, count: int, job: Any) -> None:
    for thread in prange(count):
        _tiles(tasks * thread // count, tasks * (thread + 1) // count, *job)


@jit
def _dots(first: int, last: int, a: np.ndarray, b: np.ndarray, out: np.ndarray, like: np.ndarray) -> None:
    """`out[i, j] = a[i] . b[j]`, for two rows of `a` and four of `b` at a time."""
    lanes, (rows, depth), width, stride = lanes_of(like), a.shape, out.shape[1], b.shape[1]
    for pair in range(first, last):
        top, low = 2 * pair, min(2 * pair + 1, rows - 1)
        for j in range(0, width, 4):
            top0 = top1 = top2 = top3 = low0 = low1 = low2 = low3 = zeros(like)
            for p in range(0, depth, lanes):
                prefetch(a, (top + 2) * depth + p, like)
                prefetch(a, (top + 3) * depth + p, like)
                if p + lanes <= depth:
                    x, y = load(a, top * depth + p, like), load(a, low * depth + p, like)
                else:
                    x, y = (
                        load_first(a, top * depth + p, depth - p, like),
                        load_first(a, low * depth + p, depth - p, like),
                    )
                b0, b1 = load(b, j * stride + p, like), load(b, (j + 1) * stride + p, like)
                b2, b3 = load(b, (j + 2) * stride + p, like), load(b, (j + 3) * stride + p, like)
                top0, top1, top2, top3 = top0 + x * b0, top1 + x * b1, top2 + x * b2, top3 + x * b3
                low0, low1, low2, low3 = low0 + y * b0, low1 + y * b1, low2 + y * b2, low3 + y * b3
            tops = sum_lanes(top0), sum_lanes(top1), sum_lanes(top2), sum_lanes(top3)
            lows = sum_lanes(low0), sum_lanes(low1), sum_lanes(low2), sum_lanes(low3)
            for offset in range(min(4, width - j)):
                out[top, j + offset], out[low, j + offset] = tops[offset], lows[offset]


@parallel_jit
def _dots_threaded(tasks: int, count: int, job: Any) -> None:
    for thread in prange(count):
        _dots(tasks * thread // count, tasks * (thread + 1) // count, *job)
