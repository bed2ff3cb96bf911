"""The `"numba"` back end.

Feature columns do not mix, so they are cut into panels a few cache lines wide, and a panel makes all k hops while it
is in the cache. With `S = diag(r) A diag(c)`, Horner's rule is one loop, from i = k down to 0:

    H = weights[i] X + r * (A Z)        Z = c * H

Z alternates between two packed buffers, and the last H is the result. An unweighted A needs no stored values.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor

from sgc_dgl.kernels.cpu.memory import as_array, as_tensor, empty
from sgc_dgl.kernels.cpu.simd import (
    CACHE_LINE,
    item,
    lanes_of,
    load,
    load_first,
    prefetch,
    prefetch_line,
    prototype,
    store,
    store_first,
    sum_lanes,
    zeros,
)
from sgc_dgl.kernels.jit import jit, parallel_jit, threads
from sgc_dgl.kernels.matrix import Matrix, Pattern

PANEL_BYTES = 4 * CACHE_LINE  # Wider sums no longer fit in the registers of AVX2.
ROWS_AHEAD, BYTES_AHEAD = 24, 8192  # How far ahead a panel in the cache is fetched. A larger one needs twice that.
CACHED_BYTES = 2**24
HALVE_FROM = 128  # The mean degree from which staying in the cache gains more than narrower panels cost.
RUN = 256  # A hub's neighbours are summed in runs of this many, or rounding would grow with its degree.
ROW_COST = 4  # Starting a row takes about as long as this many edges.
THREADED_WORK = 400_000  # Edges times columns below which a second thread does not pay.


def polynomial(
    matrix: Matrix, x: Tensor, weights: Sequence[float] | Tensor, bias: Tensor | None, in_place: bool = False
) -> Tensor:
    """See `Backend`. `in_place` may overwrite `x`, each row of which is last read as its result is written."""
    stored = torch.float32 if x.dtype == torch.float16 else x.dtype  # Not every processor converts float16.
    features, pattern, operator = as_array(x.to(stored)), matrix.pattern, matrix.memo(_arrays)
    (rows, width), dtype, summed = features.shape, features.dtype, operator[-1].dtype
    out = features if in_place else empty((rows, width), dtype)
    arrays = (
        *operator,
        features,
        np.array(weights.tolist() if isinstance(weights, Tensor) else weights, summed),
        np.zeros(width, summed) if bias is None else as_array(bias.to(matrix.dtype)),
        out,
    )
    runs = _cut(width, dtype.itemsize, pattern.nnz > HALVE_FROM * rows)
    _, most_panels, most_lanes = runs[0]
    with threads(pattern.nnz * max(width, 16) >= THREADED_WORK) as count:
        # Threads are fastest with buffers of their own, while those stay in the cache and smaller than the result.
        apart = count > 1 and len(runs) == 1 and most_panels >= 3 * count and count * rows * PANEL_BYTES <= CACHED_BYTES
        scratch = empty((count if apart else 1, 2, rows, most_lanes), dtype)
        for first, panels, lanes in runs:
            job, buffers = (*arrays, prototype(summed, lanes)), np.ndarray((2, rows, lanes), dtype, scratch)
            if apart:
                _share_panels(panels, scratch, job)
            elif count > 1:
                _share_rows(first, panels, pattern.memo(_even_shares, count), buffers, job)
            else:
                _run_panels(first, panels, buffers, job)
    return as_tensor(out).to(x.dtype)


@cache
def _cut(width: int, itemsize: int, halve: bool = False) -> list[tuple[int, int, int]]:
    """Cut the columns into runs of equal panels: `(first column, panels, lanes)`.

    Columns that need several panels get at least three, so that two buffers are smaller than the result. Where the
    padding of the last one would be a large share of the work, it is a narrower one.
    """
    line = CACHE_LINE // itemsize
    if width <= line:
        return [(0, 1, max(line // 4, 1 << (width - 1).bit_length()))]
    fewest = -(-width * itemsize // PANEL_BYTES)
    count = 1 if fewest == 1 else max(fewest * (2 if halve else 1), 3)
    lanes = -(-width // (line * count)) * line
    whole, rest = divmod(width, lanes)
    if 0 < rest <= lanes - line and whole < 5:
        return [(0, whole, lanes), (whole * lanes, 1, _cut(rest, itemsize)[0][2])]
    return [(0, -(-width // lanes), lanes)]


def _arrays(matrix: Matrix) -> tuple[Any, ...]:
    tensors = matrix.pattern.indptr, matrix.pattern.indices, matrix.values, matrix.row_scale, matrix.col_scale
    return tuple(None if tensor is None else as_array(tensor) for tensor in tensors)


def _even_shares(pattern: Pattern, count: int) -> np.ndarray:
    """Cut the rows into `count` ranges of about equal work."""
    work = as_array(pattern.indptr) + ROW_COST * np.arange(pattern.size + 1)
    return np.searchsorted(work, work[-1] * np.arange(count + 1) // count)


@jit
def _step(
    column: int,
    step: int,
    start: int,
    stop: int,
    buffers: np.ndarray,
    indptr: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray | None,
    row_scale: np.ndarray,
    col_scale: np.ndarray,
    x: np.ndarray,
    weights: np.ndarray,
    bias: np.ndarray,
    out: np.ndarray,
    like: np.ndarray,
) -> None:
    """One round of Horner's rule for the rows from `start` to `stop` of a panel. Step 0 has no hop: it packs X."""
    lanes, width, k = lanes_of(like), x.shape[1], len(weights) - 1
    columns = min(lanes, width - column)
    source, target = buffers[1 - step % 2], buffers[step % 2]
    weight, last_edge = item(weights, k - step), len(indices) - 1
    edges_ahead = BYTES_AHEAD * (1 if source.nbytes <= CACHED_BYTES else 2) // max(lanes * x.itemsize, CACHE_LINE)
    for row in range(start, stop):
        total = run = zeros(like)
        if step > 0:
            edge, end = item(indptr, row), item(indptr, row + 1)
            while True:
                run_end = min(end, edge + RUN)
                while edge < run_end:
                    prefetch(source, item(indices, min(edge + edges_ahead, last_edge)) * lanes, like)
                    message = load(source, item(indices, edge) * lanes, like)
                    run += message if values is None else message * item(values, edge)
                    edge += 1
                if edge == end:
                    break
                total, run = total + run, zeros(like)
            total = (total + run) * item(row_scale, row)
        here = row * width + column
        ahead = here + ROWS_AHEAD * width
        if weight != 0:
            prefetch(x, ahead, like)
            prefetch_line(x, ahead + lanes - 1)  # Its rows need not start on a cache line.
            total += load_first(x, here, columns, like) * weight
        if step < k:
            store(target, row * lanes, total * item(col_scale, row))
        else:
            prefetch(out, ahead, like)
            prefetch_line(out, ahead + lanes - 1)
            store_first(out, here, columns, total + load_first(bias, column, columns, like))


@jit
def _run_panels(first: int, panels: int, buffers: np.ndarray, job: Any) -> None:
    (_, rows, lanes), weights = buffers.shape, job[6]
    for panel in range(panels):
        for step in range(len(weights)):
            _step(first + panel * lanes, step, 0, rows, buffers, *job)


@parallel_jit
def _share_panels(panels: int, buffers: np.ndarray, job: Any) -> None:
    count, _, _, lanes = buffers.shape
    for thread in prange(count):
        start, stop = panels * thread // count, panels * (thread + 1) // count
        _run_panels(start * lanes, stop - start, buffers[thread], job)


@parallel_jit
def _share_rows(first: int, panels: int, bounds: np.ndarray, buffers: np.ndarray, job: Any) -> None:
    lanes, weights = buffers.shape[2], job[6]
    for panel in range(panels):
        for step in range(len(weights)):
            for thread in prange(len(bounds) - 1):
                _step(first + panel * lanes, step, bounds[thread], bounds[thread + 1], buffers, *job)


def edge_dots(pattern: Pattern, left: Tensor, right: Tensor) -> Tensor:
    first, second = as_array(left), as_array(right)
    out = empty((pattern.nnz,), first.dtype)
    like = prototype(first.dtype, CACHE_LINE // first.itemsize)
    _edge_dots(as_array(pattern.indptr), as_array(pattern.indices), first, second, out, like)
    return torch.from_numpy(out)


@jit
def _edge_dots(
    indptr: np.ndarray, indices: np.ndarray, left: np.ndarray, right: np.ndarray, out: np.ndarray, like: np.ndarray
) -> None:
    lanes, width, last_edge = lanes_of(like), left.shape[1], len(indices) - 1
    for row in range(len(left)):
        for edge in range(indptr[row], indptr[row + 1]):
            here, ahead = item(indices, edge) * width, item(indices, min(edge + ROWS_AHEAD, last_edge)) * width
            total = zeros(like)
            for column in range(0, width, lanes):
                prefetch(right, ahead + column, like)
                mine = load_first(left, row * width + column, width - column, like)
                total += mine * load_first(right, here + column, width - column, like)
            out[edge] = sum_lanes(total)
