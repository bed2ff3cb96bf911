"""The `"numba"` back end.

Feature columns do not mix, so they are cut into panels a few cache lines wide, and a panel makes all k hops while it
is in the cache. With `S = diag(r) A diag(c)`, Horner's rule is one loop, from i = k down to 0:

    H = weights[i] X + r * (A Z)        Z = c * H

Z alternates between two packed buffers, `even` and `odd`, and the last H is the result.
An unweighted A needs no stored values.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numba import prange
from numba.extending import register_jitable
from torch import Tensor

from sgc_dgl.kernels.cpu.edge_dots import edge_dots
from sgc_dgl.kernels.cpu.memory import as_array, as_dtype, as_tensor, empty
from sgc_dgl.kernels.cpu.panels import Run, cut_columns
from sgc_dgl.kernels.cpu.renumbering import arrays_for, first_row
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
    times_item,
    zeros,
)
from sgc_dgl.kernels.horner import horner
from sgc_dgl.kernels.jit import jit, parallel_jit
from sgc_dgl.kernels.matrix import Matrix
from sgc_dgl.kernels.threads import threads

__all__ = ["edge_dots", "polynomial"]

CACHED_BYTES = 2**24  # What the threads can expect to keep in the last cache.
TRIFLING_BYTES = 2**20  # Buffers of this size are worth it, however small the result is.
ROWS_AHEAD, BYTES_AHEAD = 16, 8192  # How far ahead X, the result and the neighbours are fetched.
RUN = 256  # A hub's neighbours are summed in runs of this many, or rounding would grow with its degree.
LINE_SECONDS = 1.5e-9  # About what one thread takes to gather a cache line.


class Job(NamedTuple):
    """What every step of one call shares. It starts with the fields of `Arrays`."""

    indptr: np.ndarray
    indices: np.ndarray
    values: np.ndarray | None
    row_scale: np.ndarray
    col_scale: np.ndarray
    nodes: np.ndarray
    x: np.ndarray
    weights: np.ndarray
    bias: np.ndarray
    out: np.ndarray
    like: np.ndarray


def polynomial(
    matrix: Matrix, x: Tensor, weights: Sequence[float] | Tensor, bias: Tensor | None, in_place: bool = False
) -> Tensor:
    """See `Backend`. `in_place` overwrites `x` with the result."""
    pattern, k = matrix.pattern, len(weights) - 1
    if k == 0:
        scaled = horner([], x, weights, bias)
        return x.copy_(scaled) if in_place else scaled
    features = as_array(x.float() if x.dtype == torch.float16 else x)  # Not every processor converts float16.
    (rows, width), stored = features.shape, features.dtype
    runs = cut_columns(width, stored.itemsize, pattern)
    widest = runs[0]
    arrays = arrays_for(matrix, k * widest.panels, polynomial)

    summed = arrays.row_scale.dtype
    hop_weights = np.array(weights.tolist() if isinstance(weights, Tensor) else weights, summed)
    offsets = np.zeros(width, summed) if bias is None else as_array(as_dtype(bias, matrix.dtype))
    lines = (k * pattern.nnz + (k + 2) * rows) * max(width * stored.itemsize / CACHE_LINE, 0.6)
    with threads(lines * LINE_SECONDS) as count:
        apart = count > 1 and _suits_threads_apart(runs, count, buffer_bytes=rows * widest.lanes * stored.itemsize)
        shape = count if apart else 1, rows, widest.lanes
        even = empty(shape, stored)
        odd = empty(shape, stored) if k > 1 else even
        if in_place:
            out = features  # A row of X is last read as its result is written.
        elif k > 1 and widest.lanes / 2 < width <= widest.lanes:
            out = np.ndarray((rows, width), stored, odd if k % 2 else even)  # The last hop leaves this one idle.
        else:
            out = empty((pattern.size, width), stored)
        for run in runs:
            job = Job(*arrays, features, hop_weights, offsets, out, prototype(summed, run.lanes))
            if apart:
                _share_panels(run.panels, even, odd, job)
            elif count > 1:
                _share_rows(run.first_column, run.panels, count, even, odd, job)
            else:
                _run_panels(run.first_column, run.panels, even, odd, job)
    return as_dtype(as_tensor(out), x.dtype)


def _suits_threads_apart(runs: list[Run], count: int, buffer_bytes: int) -> bool:
    """Threads are fastest with panels of their own, while their buffers stay in the cache and cost little memory."""
    panels = runs[0].panels if len(runs) == 1 else 0
    if panels >= 3 * count:  # The buffers are smaller than the result.
        return count * buffer_bytes <= CACHED_BYTES
    return panels > 0 and panels % count == 0 and count * buffer_bytes <= TRIFLING_BYTES


@register_jitable(_nrt=False)
def _node(nodes: np.ndarray, row: int, stop: int) -> int:
    """The row of X and of the result that `row` of the matrix stands for."""
    return item(nodes, min(row, stop - 1)) if len(nodes) else row


@register_jitable(_nrt=False)
def _fetch_row(array: np.ndarray, at: int, like: np.ndarray) -> None:
    prefetch(array, at, like)
    prefetch_line(array, at + lanes_of(like) - 1)  # It need not start on a cache line.


@jit
def _pack(column: int, start: int, stop: int, target: np.ndarray, job: Job) -> None:
    """The first Z, for the rows from `start` to `stop` of the panel at `column`."""
    x, nodes, like, weight = job.x, job.nodes, job.like, job.weights[-1]
    lanes, width = lanes_of(like), x.shape[1]
    for row in range(start, stop):
        _fetch_row(x, _node(nodes, row + ROWS_AHEAD, stop) * width + column, like)
        features = load_first(x, _node(nodes, row, stop) * width + column, width - column, like)
        store(target, row * lanes, features * weight * item(job.col_scale, row))


@jit
def _hop(column: int, hop: int, start: int, stop: int, even: np.ndarray, odd: np.ndarray, job: Job) -> None:
    """One round of Horner's rule, for the rows from `start` to `stop` of the panel at `column`. Hops count from 1."""
    indptr, indices, values, row_scale, col_scale, nodes, x, weights, bias, out, like = job
    lanes, width, k = lanes_of(like), x.shape[1], len(weights) - 1
    source, target = (even, odd) if hop % 2 else (odd, even)
    weight, columns = item(weights, k - hop), width - column
    entries_ahead = BYTES_AHEAD // max(lanes * x.itemsize, 2 * CACHE_LINE)
    offset = load_first(bias, column, columns, like)
    for row in range(start, stop):
        entry, end = item(indptr, row), item(indptr, row + 1)
        ahead = min(entries_ahead, len(indices) - end)
        run_end = min(end, entry + RUN)
        total = _sum_run(source, indices, values, entry, run_end, ahead, like)
        while run_end < end:
            entry, run_end = run_end, min(end, run_end + RUN)
            total += _sum_run(source, indices, values, entry, run_end, ahead, like)
        total = total * item(row_scale, row)
        if weight != 0:
            _fetch_row(x, _node(nodes, row + ROWS_AHEAD, stop) * width + column, like)
            total += load_first(x, _node(nodes, row, stop) * width + column, columns, like) * weight
        if hop < k:
            store(target, row * lanes, total * item(col_scale, row))
        else:
            _fetch_row(out, _node(nodes, row + ROWS_AHEAD, stop) * width + column, like)
            store_first(out, _node(nodes, row, stop) * width + column, columns, total + offset)


@register_jitable(_nrt=False, forceinline=True)
def _sum_run(
    source: np.ndarray, indices: np.ndarray, values: Any, start: int, stop: int, ahead: int, like: np.ndarray
) -> Any:
    """The sum of the messages of the entries from `start` to `stop`. Four are added at a time, to wait less."""
    total, entry = zeros(like), start
    while entry + 4 <= stop:
        first = _message(source, indices, values, entry, ahead, like)
        first += _message(source, indices, values, entry + 1, ahead, like)
        second = _message(source, indices, values, entry + 2, ahead, like)
        second += _message(source, indices, values, entry + 3, ahead, like)
        total, entry = total + (first + second), entry + 4
    if entry + 2 <= stop:
        first = _message(source, indices, values, entry, ahead, like)
        total, entry = total + (first + _message(source, indices, values, entry + 1, ahead, like)), entry + 2
    if entry < stop:
        total += _message(source, indices, values, entry, ahead, like)
    return total


@register_jitable(_nrt=False, forceinline=True)
def _message(source: np.ndarray, indices: np.ndarray, values: Any, entry: int, ahead: int, like: np.ndarray) -> Any:
    prefetch(source, item(indices, entry + ahead) * lanes_of(like), like)
    return times_item(load(source, item(indices, entry) * lanes_of(like), like), values, entry)


@jit
def _run_panels(first_column: int, panels: int, even: np.ndarray, odd: np.ndarray, job: Job) -> None:
    lanes, start = lanes_of(job.like), np.int64(0)
    for column in range(first_column, first_column + panels * lanes, lanes):
        _pack(column, start, len(job.x), even, job)
        for hop in range(1, len(job.weights)):
            _hop(column, hop, start, len(job.out), even, odd, job)


@parallel_jit
def _share_panels(panels: int, even: np.ndarray, odd: np.ndarray, job: Any) -> None:
    count, _, lanes = even.shape
    for thread in prange(count):
        share = np.int64(thread)
        start, stop = panels * share // count, panels * (share + 1) // count
        _run_panels(start * lanes, stop - start, even[share : share + 1], odd[share : share + 1], job)


@parallel_jit
def _share_rows(first_column: int, panels: int, count: int, even: np.ndarray, odd: np.ndarray, job: Any) -> None:
    lanes, rows = lanes_of(job.like), len(job.x)
    for column in range(first_column, first_column + panels * lanes, lanes):
        for hop in range(len(job.weights)):
            for thread in prange(count):
                share = np.int64(thread)
                if hop == 0:
                    _pack(column, rows * share // count, rows * (share + 1) // count, even, job)
                else:
                    start, stop = first_row(job.indptr, share, count), first_row(job.indptr, share + 1, count)
                    _hop(column, hop, start, stop, even, odd, job)
