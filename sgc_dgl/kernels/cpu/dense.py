"""The dense product `X W + b`, for a tall X.

BLAS is not tuned for a few columns, and on some processors not at all. These kernels read X once, copy none of it, and
can take it at chosen rows. `dense_gradient.py` has the product `X^T dY`.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from numba.extending import register_jitable
from torch import Tensor

from sgc_dgl.kernels.cpu.memory import as_array, as_dtype, empty
from sgc_dgl.kernels.cpu.simd import (
    CACHE_LINE,
    CACHED_BYTES,
    item,
    lanes_of,
    load,
    load_first,
    load_repeated,
    prefetch_line,
    prefetch_unaligned,
    prototype,
    register_bytes,
    store_first,
    sum_parts,
    zeros,
)
from sgc_dgl.kernels.cpu.team import LEADER, Team, fork, share
from sgc_dgl.kernels.jit import kernel
from sgc_dgl.kernels.sizes import ceil_div, round_up
from sgc_dgl.kernels.threads import threads

THIN = 512  # With more columns than this on both sides, BLAS is as good.
TILE = 4  # The rows whose sums are in the registers together.
AHEAD = 8  # How many rows ahead X and a large result are fetched.
ALL_ROWS = np.empty(0, np.int64)


class Product(NamedTuple):
    """`out = x[rows] @ W.T + bias`."""

    x: np.ndarray
    rows: np.ndarray
    w: np.ndarray  # As `_tiles` or `_dots` wants it.
    bias: np.ndarray
    out: np.ndarray
    like: np.ndarray
    register: np.ndarray  # The prototype of one register.


def suits(x: Tensor, weight: Tensor) -> bool:
    """Tell whether these kernels beat torch on `x @ weight.T`."""
    return is_supported(x) and is_supported(weight) and x.dtype == weight.dtype and min(weight.shape) <= THIN


def is_supported(tensor: Tensor) -> bool:
    """Tell whether `tensor` is an ordinary one of full precision, on a processor with registers for a tile."""
    return (
        type(tensor) in (Tensor, torch.nn.Parameter)
        and tensor.is_cpu
        and tensor.dtype in (torch.float32, torch.float64)
        and tensor.numel() > 0
        and register_bytes() >= 32
    )


def product(tall: Tensor, weight: Tensor, bias: Tensor | None = None, rows: Tensor | None = None) -> Tensor:
    """`tall[rows] @ weight.T + bias`. The rows must be in range, and there must be some."""
    x, w = as_array(tall), as_array(weight)
    width, depth = w.shape
    out = empty((len(x if rows is None else rows), width), x.dtype)
    register = register_bytes() // x.itemsize
    if width <= max(register, 8) and depth >= 8 * register:
        groups = ceil_div(width, register_bytes() // 8)  # The sums of three rows take three quarters of the registers.
        multiply, lanes = _dots, ceil_div(width, groups) * register
        packed = empty((groups, ceil_div(depth, register), lanes // register, register), x.dtype)
        _cut_into_chunks(w, packed)
    else:
        multiply, lanes = _tiles, strip_lanes(width, x.itemsize)
        packed = empty((ceil_div(width, lanes), depth, lanes), x.dtype)
        _cut_into_strips(w, packed)
    job = Product(
        x=x,
        rows=ALL_ROWS if rows is None else as_array(rows),
        w=packed,
        bias=np.zeros(width, x.dtype) if bias is None else as_array(as_dtype(bias, tall.dtype)),
        out=out,
        like=prototype(x.dtype, lanes),
        register=prototype(x.dtype, register),
    )
    with threads(product_seconds(len(out), depth, width)) as team:
        multiply(team, job)
    return torch.from_numpy(out)


def product_seconds(rows: int, depth: int, width: int) -> float:
    """About how long one thread takes: for the arithmetic, and to move each row in and out."""
    return rows * (25e-12 * depth * width + 200e-12 * (depth + width) + 3e-9)


@cache
def strip_lanes(width: int, itemsize: int) -> int:
    """The width of the strips that cover `width` columns soonest. A tile of them must fit in the registers."""
    register = register_bytes() // itemsize
    most = 4 if register_bytes() == 64 else 3
    slowdowns = {1: 1.6, 2: 1.1, 3: 1.0, 4: 1.0}  # A small tile waits for its own sums.
    best = min(range(most, 0, -1), key=lambda registers: round_up(width, registers * register) * slowdowns[registers])
    return best * register


@kernel
def _cut_into_strips(w: np.ndarray, strips: np.ndarray) -> None:
    """For `_tiles`: `strips[s, p]` holds the weights of input p in the outputs of strip s, padded with zeros."""
    count, depth, lanes = strips.shape
    for strip in range(count):
        for p in range(depth):
            for lane in range(lanes):
                column = strip * lanes + lane
                strips[strip, p, lane] = w[column, p] if column < len(w) else 0


@kernel
def _cut_into_chunks(w: np.ndarray, chunks: np.ndarray) -> None:
    """For `_dots`: `chunks[g, c, j]` is chunk c of the weights of output j of group g.

    The last chunk ends where a row of X does, and has zeros where that makes it overlap the one before.
    """
    (width, depth), (groups, count, group, lanes) = w.shape, chunks.shape
    for column in range(groups * group):
        for chunk in range(count):
            start = min(chunk * lanes, depth - lanes)
            for p in range(start, start + lanes):
                weight = w[column, p] if column < width and p >= chunk * lanes else 0
                chunks[column // group, chunk, column % group, p - start] = weight


@register_jitable(_nrt=False)
def row_start(rows: np.ndarray, at: int, count: int, stride: int) -> int:
    """Where the row at `rows[at]` starts. No `rows` means all `count`, and past the end comes the last one again."""
    at = min(at, count - 1)
    return stride * (item(rows, at) if len(rows) else at)


@kernel
def _tiles(team: Team, job: Product) -> None:
    """The product in tiles of four rows by one strip. A tile past the end repeats the last row."""
    if team.thread == LEADER:
        return fork(team, job)
    x, rows, w, bias, out, like, _ = job
    start, stop = share(team, len(out))
    lanes, depth, (count, width), line = lanes_of(like), x.shape[1], out.shape, CACHE_LINE // x.itemsize
    for i0 in range(start, stop, TILE):
        i1, i2, i3 = min(i0 + 1, stop - 1), min(i0 + 2, stop - 1), min(i0 + 3, stop - 1)
        x0, x1 = row_start(rows, i0, stop, depth), row_start(rows, i1, stop, depth)
        x2, x3 = row_start(rows, i2, stop, depth), row_start(rows, i3, stop, depth)
        for strip in range(len(w)):
            for upcoming in range(i0 + AHEAD + strip, i0 + AHEAD + TILE, len(w)):
                ahead = row_start(rows, upcoming, count, depth)
                for p in range(0, depth + line - 1, line):
                    prefetch_line(x, ahead + p)
            column = strip * lanes
            if out.size * out.itemsize > CACHED_BYTES:
                for upcoming in range(i0 + AHEAD, i0 + AHEAD + TILE):
                    prefetch_unaligned(out, upcoming * width + column, like)
            sum0 = sum1 = sum2 = sum3 = load_first(bias, column, width - column, like)
            for p in range(depth):
                vector = load(w, (strip * depth + p) * lanes, like)
                sum0 += vector * item(x, x0 + p)
                sum1 += vector * item(x, x1 + p)
                sum2 += vector * item(x, x2 + p)
                sum3 += vector * item(x, x3 + p)
            store_first(out, i0 * width + column, width - column, sum0)
            store_first(out, i1 * width + column, width - column, sum1)
            store_first(out, i2 * width + column, width - column, sum2)
            store_first(out, i3 * width + column, width - column, sum3)


@kernel
def _dots(team: Team, job: Product) -> None:
    """The product as dot products, of three rows of X with a group of W's columns at a time, a register for each."""
    if team.thread == LEADER:
        return fork(team, job)
    x, rows, w, bias, out, like, register = job
    start, stop = share(team, len(out))
    lanes, depth, (count, width), (groups, chunks, group, _) = lanes_of(register), x.shape[1], out.shape, w.shape
    ahead = 3 if depth > 256 else 9
    for i in range(start, stop, 3):
        a, next_a = row_start(rows, i, stop, depth), row_start(rows, i + ahead, count, depth)
        b, next_b = row_start(rows, i + 1, stop, depth), row_start(rows, i + ahead + 1, count, depth)
        c, next_c = row_start(rows, i + 2, stop, depth), row_start(rows, i + ahead + 2, count, depth)
        for number in range(groups):
            first, column = number * chunks, number * group
            sums_a = sums_b = sums_c = zeros(like)
            for chunk in range(chunks):
                fetched = (first + chunk) * (lanes if groups == 1 else lanes // 2)
                prefetch_line(x, next_a + fetched)
                prefetch_line(x, next_b + fetched)
                prefetch_line(x, next_c + fetched)
                p, weights = min(chunk * lanes, depth - lanes), load(w, (first + chunk) * lanes_of(like), like)
                sums_a += weights * load_repeated(x, a + p, register, like)
                sums_b += weights * load_repeated(x, b + p, register, like)
                sums_c += weights * load_repeated(x, c + p, register, like)
            columns = min(group, width - column)
            offset = load_first(bias, column, columns, register)
            store_first(out, i * width + column, columns, sum_parts(sums_a, register) + offset)
            store_first(out, min(i + 1, stop - 1) * width + column, columns, sum_parts(sums_b, register) + offset)
            store_first(out, min(i + 2, stop - 1) * width + column, columns, sum_parts(sums_c, register) + offset)
