"""The `"numba"` back end.

Feature columns do not mix, so they are cut into panels a few cache lines wide, and a panel makes all k hops while it
is in the cache. With `S = diag(r) A diag(c)`, Horner's rule is one loop, from i = k down to 0:

    H = weights[i] X + r * (A Z)        Z = c * H

Z alternates between two packed buffers, `even` and `odd`, and the last H is the result.
An unweighted A needs no stored values.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numba.extending import register_jitable
from torch import Tensor

from sgc_dgl.kernels.cpu.edge_dots import edge_dots
from sgc_dgl.kernels.cpu.memory import as_array, as_dtype, as_tensor, empty
from sgc_dgl.kernels.cpu.panels import Run, cut_columns
from sgc_dgl.kernels.cpu.renumbering import UNCHANGED, arrays_for
from sgc_dgl.kernels.cpu.simd import (
    CACHE_LINE,
    CACHED_BYTES,
    item,
    lanes_of,
    load,
    load_first,
    prefetch,
    prefetch_unaligned,
    prototype,
    store,
    store_first,
    times_item,
    zeros,
)
from sgc_dgl.kernels.cpu.team import ALONE, LEADER, Team, fork, share
from sgc_dgl.kernels.horner import horner
from sgc_dgl.kernels.jit import kernel
from sgc_dgl.kernels.matrix import Matrix
from sgc_dgl.kernels.threads import threads

__all__ = ["edge_dots", "polynomial"]

TRIFLING_BYTES = 2**20  # Buffers of this size are worth it, however small the result is.
ROWS_AHEAD = 16  # How far ahead X and the result are fetched.
BYTES_AHEAD = 8192  # The same for neighbours in the cache. Those in memory are fetched twice as far ahead.
RUN = 256  # A hub's neighbours are summed in runs of this many, or rounding would grow with its degree.
ROW_COST = 4  # Starting a row takes about as long as this many entries.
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
    even: np.ndarray  # One buffer for all threads, or one for each.
    odd: np.ndarray
    first_column: int
    like: np.ndarray


def polynomial(matrix: Matrix, x: Tensor, weights: Sequence[float] | Tensor, bias: Tensor | None) -> Tensor:
    """See `Backend`."""
    pattern, k = matrix.pattern, len(weights) - 1
    if k == 0:
        return horner([], x, weights, bias)
    features = as_array(x.float() if x.dtype == torch.float16 else x)  # Not every processor converts float16.
    (rows, width), stored = features.shape, features.dtype
    runs = cut_columns(width, stored.itemsize, pattern)
    widest = runs[0]
    arrays = arrays_for(matrix, k * widest.panels, polynomial)

    summed = arrays.row_scale.dtype
    hop_weights = np.array(weights.tolist() if isinstance(weights, Tensor) else weights, summed)
    offsets = np.zeros(width, summed) if bias is None else as_array(as_dtype(bias, matrix.dtype))
    lines = (k * pattern.nnz + (k + 2) * rows) * max(width * stored.itemsize / CACHE_LINE, 0.6)
    with threads(lines * LINE_SECONDS) as team:
        apart = _suits_threads_apart(runs, team.size, buffer_bytes=rows * widest.lanes * stored.itemsize)
        shape = team.size if apart else 1, rows, widest.lanes
        even = empty(shape, stored)
        odd = empty(shape, stored) if k > 1 else even
        if k > 1 and widest.lanes / 2 < width <= widest.lanes:
            out = np.ndarray((rows, width), stored, odd if k % 2 else even)  # The last hop leaves this one idle.
        else:
            out = empty((pattern.size, width), stored)
        for run in runs:
            like = prototype(summed, run.lanes)
            job = Job(*arrays, features, hop_weights, offsets, out, even, odd, run.first_column, like)
            _run_steps(team, 0, run.panels * (k + 1), job)
    return as_dtype(as_tensor(out), x.dtype)


def gather(matrix: Matrix, z: Tensor, out: Tensor) -> None:
    """`out = r * (A Z)` with no other memory, for a Z that is one packed panel. This is one step of a long job."""
    source, values = z.numpy(), None if matrix.values is None else matrix.values.numpy()
    scale, lanes = matrix.row_scale.numpy(), source.shape[1]
    arrays = matrix.pattern.indptr.numpy(), matrix.pattern.indices.numpy(), values, scale, scale, UNCHANGED
    weights, bias, buffer = np.array([0, 1], source.dtype), np.zeros(lanes, source.dtype), source[None]
    job = Job(*arrays, source, weights, bias, out.numpy(), buffer, buffer, 0, prototype(source.dtype, lanes))
    with threads(math.inf) as team:
        _run_steps(team, 1, 2, job)


def _suits_threads_apart(runs: list[Run], count: int, buffer_bytes: int) -> bool:
    """Threads are fastest with panels of their own, while their buffers stay in the cache and cost little memory."""
    panels = runs[0].panels if len(runs) == 1 else 0
    if panels >= 3 * count:  # The buffers are smaller than the result.
        return count * buffer_bytes <= CACHED_BYTES
    return panels > 0 and panels % count == 0 and count * buffer_bytes <= TRIFLING_BYTES


@kernel
def _run_steps(team: Team, first_step: int, stop_step: int, job: Job) -> None:
    """Each panel takes k + 1 steps: one that packs the first Z, and the hops.

    Threads with buffers of their own take whole panels. Otherwise they share the rows, and meet after each step.
    """
    indptr, indices, values, row_scale, col_scale, nodes, x, weights, bias, out, even, odd, first_column, like = job
    lanes, width, k, apart = lanes_of(like), x.shape[1], len(weights) - 1, len(even) > 1
    if team.thread == LEADER:
        together = stop_step if apart else 1
        for step in range(first_step, stop_step, together):
            fork(team, step, step + together, job)
        return

    buffer, rows = 0, team
    if apart:
        first_panel, stop_panel = share(team, stop_step // (k + 1))
        first_step, stop_step = first_panel * (k + 1), stop_panel * (k + 1)
        buffer, rows = team.thread * even.shape[1] * even.shape[2], ALONE
    is_cached = even.size * x.itemsize <= CACHED_BYTES
    entries_ahead = (BYTES_AHEAD if is_cached else 2 * BYTES_AHEAD) // max(lanes * x.itemsize, 2 * CACHE_LINE)

    for step in range(first_step, stop_step):
        column, hop = first_column + step // (k + 1) * lanes, step % (k + 1)
        z, target = (even, odd) if hop % 2 else (odd, even)
        source = z, buffer, indices, values, like
        weight, columns = item(weights, k - hop), width - column
        offset = load_first(bias, column, columns, like)
        start, stop = _share_rows(rows, indptr) if hop else share(rows, len(x))
        for row in range(start, stop):
            total = zeros(like)
            if hop:
                end = item(indptr, row + 1)
                ahead = min(entries_ahead, len(indices) - end)
                for entry in range(item(indptr, row), end, RUN):
                    total += _sum_run(source, entry, min(end, entry + RUN), ahead)
                total = total * item(row_scale, row)
            if weight != 0 or hop == k:
                later = min(row + ROWS_AHEAD, stop - 1)
                here = (item(nodes, row) if len(nodes) else row) * width + column
                upcoming = (item(nodes, later) if len(nodes) else later) * width + column
            if weight != 0:
                prefetch_unaligned(x, upcoming, like)
                total += load_first(x, here, columns, like) * weight
            if hop < k:
                store(target, buffer + row * lanes, total * item(col_scale, row))
            else:
                prefetch_unaligned(out, upcoming, like)
                store_first(out, here, columns, total + offset)


@register_jitable(_nrt=False)
def _share_rows(team: Team, indptr: np.ndarray) -> tuple[int, int]:
    """This thread's rows, when they are cut into shares of equal work."""
    rows = len(indptr) - 1
    work_before, work_up_to = share(team, item(indptr, rows) + ROW_COST * rows)
    start = stop = 0
    for bit in range(31, -1, -1):  # Two binary searches.
        row = min(start + (1 << bit), rows)
        start = row if item(indptr, row) + ROW_COST * row <= work_before else start
        row = min(stop + (1 << bit), rows)
        stop = row if item(indptr, row) + ROW_COST * row <= work_up_to else stop
    return start, stop


@register_jitable(_nrt=False, forceinline=True)
def _sum_run(source: tuple[Any, ...], start: int, stop: int, ahead: int) -> Any:
    """The sum of the messages of the entries from `start` to `stop`. Four are added at a time, to wait less."""
    _, _, _, _, like = source
    total, entry = zeros(like), start
    while entry + 4 <= stop:
        first = _message(source, entry, ahead) + _message(source, entry + 1, ahead)
        second = _message(source, entry + 2, ahead) + _message(source, entry + 3, ahead)
        total, entry = total + (first + second), entry + 4
    if entry + 2 <= stop:
        total, entry = total + (_message(source, entry, ahead) + _message(source, entry + 1, ahead)), entry + 2
    if entry < stop:
        total += _message(source, entry, ahead)
    return total


@register_jitable(_nrt=False, forceinline=True)
def _message(source: tuple[Any, ...], entry: int, ahead: int) -> Any:
    """The row of Z that an entry reads, times its value. This also fetches that of a later entry."""
    z, buffer, indices, values, like = source
    prefetch(z, buffer + item(indices, entry + ahead) * lanes_of(like), like)
    return times_item(load(z, buffer + item(indices, entry) * lanes_of(like), like), values, entry)
