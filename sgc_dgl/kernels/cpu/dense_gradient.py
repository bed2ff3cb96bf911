"""The gradients of `X W + b` with respect to W and b: `X^T dY`, and the sums of the columns of dY.

The rows are cut into parts that do not depend on the thread count, so nor do the bits.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from numba import prange
from torch import Tensor

from sgc_dgl.kernels.cpu.dense import ALL_ROWS, TILE, is_supported, product_seconds, row_start, strip_lanes
from sgc_dgl.kernels.cpu.memory import as_array, empty
from sgc_dgl.kernels.cpu.simd import item, lanes_of, load, load_first, prefetch, prototype, store
from sgc_dgl.kernels.jit import jit, parallel_jit
from sgc_dgl.kernels.sizes import ceil_div, round_up
from sgc_dgl.kernels.threads import threads

BLAS_FROM = 48  # With more columns than this on both sides, BLAS is faster.
BLOCK = 16  # The rows that are read together, and then serve every tile from the cache.
PART = 512  # The fewest rows that are summed apart from the others.


class Sums(NamedTuple):
    """`out[part] = narrow^T wide` over each part of the rows. One more row of `out` sums the columns of `wide`."""

    narrow: np.ndarray
    narrow_rows: np.ndarray
    wide: np.ndarray
    wide_rows: np.ndarray
    length: int  # The number of rows.
    with_sums: bool
    out: np.ndarray
    like: np.ndarray


def weight_gradients(x: Tensor, grad: Tensor, rows: Tensor | None, with_bias: bool) -> tuple[Tensor, Tensor | None]:
    """`grad.T @ x[rows]`, and `grad.sum(0)` if that is wanted."""
    if min(x.shape[1], grad.shape[1]) > BLAS_FROM:
        return grad.T @ (x if rows is None else x[rows]), column_sums(grad) if with_bias else None
    inputs, outputs = as_array(x), as_array(grad)
    chosen = ALL_ROWS if rows is None else as_array(rows)
    if inputs.shape[1] <= outputs.shape[1]:
        products, sums = _inner_product(inputs, chosen, outputs, ALL_ROWS, len(outputs), with_bias)
        return products.T, sums if with_bias else None
    products, _ = _inner_product(outputs, ALL_ROWS, inputs, chosen, len(outputs), False)
    return products, column_sums(grad) if with_bias else None


def column_sums(tall: Tensor) -> Tensor:
    """`tall.sum(0)`, which torch takes slowly on a few columns."""
    differentiated = tall.requires_grad and torch.is_grad_enabled()
    if differentiated or not is_supported(tall):
        return tall.sum(0)
    wide = as_array(tall)
    return _inner_product(np.empty((len(wide), 0), wide.dtype), ALL_ROWS, wide, ALL_ROWS, len(wide), True)[1]


def _inner_product(
    narrow: np.ndarray, narrow_rows: np.ndarray, wide: np.ndarray, wide_rows: np.ndarray, count: int, with_sums: bool
) -> tuple[Tensor, Tensor]:
    height, width = narrow.shape[1], wide.shape[1]
    lanes = strip_lanes(width, wide.itemsize)
    part = max(PART, 32 * height)  # The parts' results take about a thirtieth of the memory of `wide`.
    parts = round_up(ceil_div(count, part), 2)
    out = empty((parts, round_up(height, TILE) + 1, round_up(width, lanes)), wide.dtype)
    job = Sums(narrow, narrow_rows, wide, wide_rows, count, with_sums, out, prototype(wide.dtype, lanes))
    with threads(product_seconds(count, height, width)) as thread_count:
        if thread_count == 1:
            _sum_parts(0, parts, job)
        else:
            _sum_parts_threaded(thread_count, job)
    total = out.sum(0)
    return torch.from_numpy(total[:height, :width].copy()), torch.from_numpy(total[-1, :width].copy())


@jit
def _sum_parts(first: int, last: int, job: Sums) -> None:
    """A vector may run on into the next row of `wide`, and a tile past the last column. Both land in the padding."""
    narrow, narrow_rows, wide, wide_rows, count, with_sums, out, like = job
    lanes, height, width, (parts, padded_height, stride) = lanes_of(like), narrow.shape[1], wide.shape[1], out.shape
    narrow_at, wide_at = np.empty(BLOCK, np.int64), np.empty(2 * BLOCK, np.int64)
    for part in range(first, last):
        out[part] = 0
        stop = count * (part + 1) // parts
        for start in range(count * part // parts, stop, BLOCK):
            size = min(BLOCK, stop - start)
            for p in range(size):
                narrow_at[p] = row_start(narrow_rows, start + p, count, height)
            for p in range(2 * BLOCK):
                wide_at[p] = row_start(wide_rows, start + p, count, width)
            for column in range(0, stride, lanes):
                here = part * padded_height * stride + column
                for i0 in range(0, height, TILE):
                    i1, i2, i3 = min(i0 + 1, height - 1), min(i0 + 2, height - 1), min(i0 + 3, height - 1)
                    sum0, sum1 = load(out, here, like), load(out, here + stride, like)
                    sum2, sum3 = load(out, here + 2 * stride, like), load(out, here + 3 * stride, like)
                    for p in range(size):
                        at, row = item(wide_at, p) + column, item(narrow_at, p)
                        if i0 == 0:
                            prefetch(wide, item(wide_at, BLOCK + p) + column, like)
                        vector = load_first(wide, at, wide.size - at, like)
                        sum0 += vector * item(narrow, row + i0)
                        sum1 += vector * item(narrow, row + i1)
                        sum2 += vector * item(narrow, row + i2)
                        sum3 += vector * item(narrow, row + i3)
                    store(out, here, sum0)
                    store(out, here + stride, sum1)
                    store(out, here + 2 * stride, sum2)
                    store(out, here + 3 * stride, sum3)
                    here += TILE * stride
                if with_sums:
                    total = load(out, here, like)
                    for p in range(size):
                        at = item(wide_at, p) + column
                        total += load_first(wide, at, wide.size - at, like)
                    store(out, here, total)


@parallel_jit
def _sum_parts_threaded(count: int, job: Any) -> None:
    parts = len(job.out)
    for thread in prange(count):
        _sum_parts(parts * thread // count, parts * (thread + 1) // count, job)
