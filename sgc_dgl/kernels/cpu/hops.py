"""The `"numba"` back end.

Feature columns do not mix, so they are cut into panels a few cache lines wide, and a panel makes all k hops while it
is in the cache. With `S = diag(r) A diag(c)`, Horner's rule is one loop, from i = k down to 0:

    H = weights[i] X + r * (A Z)        Z = c * H

Z alternates between two packed buffers, and the last H is the result. An unweighted A needs no stored values.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor

from sgc_dgl.kernels.cpu.memory import as_array, empty
from sgc_dgl.kernels.cpu.simd import (
    CACHE_LINE,
    item,
    lanes_of,
    load,
    load_first,
    prefetch,
    prototype,
    store,
    store_first,
    sum_lanes,
    zeros,
)
from sgc_dgl.kernels.jit import jit, parallel_jit, threads
from sgc_dgl.kernels.matrix import Matrix, Pattern

PANEL_BYTES = 4 * CACHE_LINE  # Wider sums no longer fit in the registers of AVX2.
EDGES_AHEAD, ROWS_AHEAD = 48, 12  # How far ahead memory is fetched.
RUN = 256  # A hub's neighbours are summed in runs of this many, or rounding would grow with its degree.
ROW_COST = 4  # Starting a row takes about as long as this many edges.
THREADED_WORK = 400_000  # Edges times columns below which a second thread does not pay.


def polynomial(
    matrix: Matrix, x: Tensor, weights: Sequence[float] | Tensor, bias: Tensor | None, in_place: bool = False
) -> Tensor:
    """See `Backend`. `in_place` may overwrite `x`, each row of which is last read as its result is written."""
    features, pattern = as_array(x.to(matrix.dtype)), matrix.pattern
    (rows, width), dtype = features.shape, features.dtype
    lanes = panel_width(width, dtype.itemsize)
    panels = -(-width // lanes)
    out = features if in_place else empty((rows, width), dtype)
    job = (
        *matrix.memo(_arrays),
        features,
        np.array(weights.tolist() if isinstance(weights, Tensor) else weights, dtype),
        np.zeros(width, dtype) if bias is None else as_array(bias.to(matrix.dtype)),
        out,
        prototype(dtype, lanes),
    )
    with threads(pattern.nnz * max(width, 16) >= THREADED_WORK) as count:
        if count == 1:
            _run_panels(0, panels, empty((2, rows, lanes), dtype), job)
        elif panels >= 3 * count:  # Threads that share no buffers are faster, where that memory is little.
            _share_panels(panels, empty((count, 2, rows, lanes), dtype), job)
        else:
            _share_rows(panels, pattern.memo(_even_shares, count), empty((2, rows, lanes), dtype), job)
    return torch.from_numpy(out).to(x.dtype)


def panel_width(width: int, itemsize: int) -> int:
    """Choose the columns of a panel. A matrix that needs several gets at least three, so that two buffers are less."""
    line = CACHE_LINE // itemsize
    if width <= line:
        return max(line // 4, 1 << (width - 1).bit_length())
    panels = -(-width * itemsize // PANEL_BYTES)
    return -(-width // (line * (1 if panels == 1 else max(panels, 3)))) * line


def _arrays(matrix: Matrix) -> tuple[np.ndarray | None, ...]:
    tensors = matrix.pattern.indptr, matrix.pattern.indices, matrix.values, matrix.row_scale, matrix.col_scale
    return tuple(None if tensor is None else as_array(tensor) for tensor in tensors)


def _even_shares(pattern: Pattern, count: int) -> np.ndarray:
    """Cut the rows into `count` ranges of about equal work."""
    work = as_array(pattern.indptr) + ROW_COST * np.arange(pattern.size + 1)
    return np.searchsorted(work, work[-1] * np.arange(count + 1) // count)


@jit
def _step(
    panel: int,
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
    column = panel * lanes
    columns = min(lanes, width - column)
    source, target = buffers[1 - step % 2], buffers[step % 2]
    weight, last_edge = item(weights, k - step), len(indices) - 1
    for row in range(start, stop):
        total = run = zeros(like)
        if step > 0:
            edge, end = item(indptr, row), item(indptr, row + 1)
            while edge < end:
                prefetch(source, item(indices, min(edge + EDGES_AHEAD, last_edge)) * lanes, like)
                message = load(source, item(indices, edge) * lanes, like)
                run += message if values is None else message * item(values, edge)
                edge += 1
                if (end - edge) % RUN == RUN - 1:
                    total, run = total + run, zeros(like)
            total = (total + run) * item(row_scale, row)
        here = row * width + column
        ahead = here + ROWS_AHEAD * width
        if weight != 0:
            prefetch(x, ahead, like)
            total += load_first(x, here, columns, like) * weight
        if step < k:
            store(target, row * lanes, total * item(col_scale, row))
        else:
            prefetch(out, ahead, like)
            store_first(out, here, columns, total + load_first(bias, column, columns, like))


@jit
def _run_panels(first: int, last: int, buffers: np.ndarray, job: Any) -> None:
    weights = job[6]
    for panel in range(first, last):
        for step in range(len(weights)):
            _step(panel, step, 0, buffers.shape[1], buffers, *job)


@parallel_jit
def _share_panels(panels: int, buffers: np.ndarray, job: Any) -> None:
    count = len(buffers)
    for thread in prange(count):
        _run_panels(panels * thread // count, panels * (thread + 1) // count, buffers[thread], job)


@parallel_jit
def _share_rows(panels: int, bounds: np.ndarray, buffers: np.ndarray, job: Any) -> None:
    weights = job[6]
    for panel in range(panels):
        for step in range(len(weights)):
            for thread in prange(len(bounds) - 1):
                _step(panel, step, bounds[thread], bounds[thread + 1], buffers, *job)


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
