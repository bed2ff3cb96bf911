"""The gradients of `X W + b` with respect to W and b: `X^T dY`, and the sums of the columns of dY.

A loss on some nodes leaves dY zero in the rows of all others, and those are skipped. The rows are cut into parts that
do not depend on the thread count, so nor do the bits.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from llvmlite.binding import get_host_cpu_name
from torch import Tensor

from sgc_dgl.kernels.cpu.dense import ALL_ROWS, TILE, is_supported, product_seconds, row_start, strip_lanes
from sgc_dgl.kernels.cpu.memory import as_array, empty
from sgc_dgl.kernels.cpu.simd import (
    CACHE_LINE,
    any_lane,
    item,
    lanes_of,
    load,
    load_first,
    on_stack,
    prefetch,
    prototype,
    register_bytes,
    store,
    zeros,
)
from sgc_dgl.kernels.cpu.team import LEADER, Team, fork, share
from sgc_dgl.kernels.jit import kernel
from sgc_dgl.kernels.sizes import ceil_div, round_up
from sgc_dgl.kernels.threads import threads

BLAS_FROM = 48  # With more columns than this on both sides, a BLAS that uses the whole processor is faster.
BLOCK = 24  # The rows that are read together, and then serve every tile from the cache.
WITH_NEXT_BLOCK = 2 * BLOCK
PART = 512  # The fewest rows whose products are summed apart from the others.
SCANNED = 128  # The rows whose columns are summed apart from the others.


class Sums(NamedTuple):
    """`out[part] = narrow[narrow_rows]^T wide[wide_rows]` over each part of the rows."""

    narrow: np.ndarray
    narrow_rows: np.ndarray
    wide: np.ndarray
    wide_rows: np.ndarray
    length: int  # The number of rows.
    out: np.ndarray
    like: np.ndarray


def weight_gradients(x: Tensor, grad: Tensor, rows: Tensor | None) -> tuple[Tensor, Tensor]:
    """`grad.T @ x[rows]` and `grad.sum(0)`."""
    inputs, outputs = as_array(x), as_array(grad)
    sums, is_nonzero = _scan(outputs)
    count = int(np.count_nonzero(is_nonzero))
    if count == len(outputs):
        output_rows, input_rows = ALL_ROWS, ALL_ROWS if rows is None else as_array(rows)
    else:
        output_rows = np.flatnonzero(is_nonzero)
        input_rows = output_rows if rows is None else as_array(rows)[output_rows]
    if min(x.shape[1], grad.shape[1]) > BLAS_FROM and 2 * count > len(outputs) and not _blas_is_at_half_speed():
        return grad.T @ (x if rows is None else x[rows]), sums
    if inputs.shape[1] <= outputs.shape[1]:
        return _inner_product(inputs, input_rows, outputs, output_rows, count).T, sums
    return _inner_product(outputs, output_rows, inputs, input_rows, count), sums


def column_sums(tall: Tensor) -> Tensor:
    """`tall.sum(0)`, which torch takes slowly on a few columns."""
    differentiated = tall.requires_grad and torch.is_grad_enabled()
    return tall.sum(0) if differentiated or not is_supported(tall) else _scan(as_array(tall))[0]


@cache
def _blas_is_at_half_speed() -> bool:
    """MKL leaves the AVX-512 of AMD's processors unused."""
    return register_bytes() == 64 and get_host_cpu_name().startswith("znver") and torch.backends.mkl.is_available()


def _scan(tall: np.ndarray) -> tuple[Tensor, np.ndarray]:
    """The sums of the columns, and a mask of the rows that are not all zeros."""
    (count, width), lanes = tall.shape, CACHE_LINE // tall.itemsize
    sums, is_nonzero = np.empty((ceil_div(count, SCANNED), round_up(width, lanes)), tall.dtype), np.zeros(count, bool)
    with threads(product_seconds(count, 0, width)) as team:
        _scan_parts(team, tall, sums, is_nonzero, prototype(tall.dtype, lanes))
    return torch.from_numpy(sums[:, :width].sum(0)), is_nonzero


def _inner_product(
    narrow: np.ndarray, narrow_rows: np.ndarray, wide: np.ndarray, wide_rows: np.ndarray, count: int
) -> Tensor:
    height, width = narrow.shape[1], wide.shape[1]
    lanes = strip_lanes(width, wide.itemsize)
    part = max(PART, 32 * height)  # The parts' results take about a thirtieth of the memory of `wide`.
    parts = round_up(ceil_div(count, part), 2)
    out = empty((parts, round_up(height, TILE), round_up(width, lanes)), wide.dtype)
    with threads(product_seconds(count, height, width)) as team:
        _sum_parts(team, Sums(narrow, narrow_rows, wide, wide_rows, count, out, prototype(wide.dtype, lanes)))
    return torch.from_numpy(out[:, :height, :width].sum(0))


@kernel
def _scan_parts(team: Team, tall: np.ndarray, sums: np.ndarray, is_nonzero: np.ndarray, like: np.ndarray) -> None:
    if team.thread == LEADER:
        return fork(team, tall, sums, is_nonzero, like)
    (count, width), lanes = tall.shape, lanes_of(like)
    first, last = share(team, len(sums))
    for part in range(first, last):
        start, stop = part * SCANNED, min(count, (part + 1) * SCANNED)
        for column in range(0, width, lanes):
            total = zeros(like)
            for row in range(start, stop):
                prefetch(tall, stop * width + column * SCANNED + (row - start) * min(lanes, width - column), like)
                vector = load_first(tall, row * width + column, width - column, like)
                is_nonzero[np.uint64(row)] |= any_lane(vector)
                total += vector
            store(sums, part * sums.shape[1] + column, total)


@kernel
def _sum_parts(team: Team, job: Sums) -> None:
    """The threads share the strips of all parts. A tile past the last column lands in the padding."""
    if team.thread == LEADER:
        return fork(team, job)
    narrow, narrow_rows, wide, wide_rows, count, out, like = job
    lanes, height, width, (parts, padded_height, stride) = lanes_of(like), narrow.shape[1], wide.shape[1], out.shape
    strips, tiles = stride // lanes, padded_height // TILE
    narrow_at, wide_at = on_stack(WITH_NEXT_BLOCK), on_stack(WITH_NEXT_BLOCK)
    first, last = share(team, parts * strips)
    for part in range(first // strips, (last + strips - 1) // strips):
        columns = range(max(first - part * strips, 0) * lanes, min(last - part * strips, strips) * lanes, lanes)
        for row in range(part * padded_height, (part + 1) * padded_height):
            for column in columns:
                store(out, row * stride + column, zeros(like))
        stop = count * (part + 1) // parts
        for start in range(count * part // parts, stop, BLOCK):
            for p in range(WITH_NEXT_BLOCK):
                narrow_at[p] = row_start(narrow_rows, start + p, count, height)
                wide_at[p] = row_start(wide_rows, start + p, count, width)
            for p in range(BLOCK, WITH_NEXT_BLOCK):
                for at in range(narrow_at[p], narrow_at[p] + height, lanes):
                    prefetch(narrow, at, like)
            for column in columns:
                here = part * padded_height * stride + column
                for i0 in range(0, height, TILE):
                    i1, i2, i3 = min(i0 + 1, height - 1), min(i0 + 2, height - 1), min(i0 + 3, height - 1)
                    sum0, sum1 = load(out, here, like), load(out, here + stride, like)
                    sum2, sum3 = load(out, here + 2 * stride, like), load(out, here + 3 * stride, like)
                    turn = i0 // TILE  # The tiles take turns to fetch the next block, so that none waits long.
                    for p in range(min(BLOCK, stop - start)):
                        if p == turn:
                            prefetch(wide, wide_at[BLOCK + p] + column, like)
                            turn += tiles
                        vector, row = load_first(wide, wide_at[p] + column, width - column, like), narrow_at[p]
                        sum0 += vector * item(narrow, row + i0)
                        sum1 += vector * item(narrow, row + i1)
                        sum2 += vector * item(narrow, row + i2)
                        sum3 += vector * item(narrow, row + i3)
                    store(out, here, sum0)
                    store(out, here + stride, sum1)
                    store(out, here + 2 * stride, sum2)
                    store(out, here + 3 * stride, sum3)
                    here += TILE * stride
