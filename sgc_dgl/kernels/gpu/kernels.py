"""The code that runs on the GPU. Each program holds a tile of ROWS by LANES sums.

Triton cuts an argument annotated `int` to 32 bits, so a count of entries or of words is `tl.int64`.
"""

import triton
import triton.language as tl

UNROLL = tl.constexpr(8)  # Loads in flight for each thread.

# Triton compiles anew for aligned pointers and round numbers. That pays only for the features and their width.
_ARRAYS = ["starts", "lengths", "targets", "indices", "values", "row_scale", "col_scale", "weights", "bias"]
_COUNTS = ["runs", "size", "partial_sums", "source_rows", "first_panel", "hop"]


@triton.jit(do_not_specialize=_ARRAYS + _COUNTS)
def step(
    starts: tl.tensor,
    lengths: tl.tensor,
    targets: tl.tensor,
    indices: tl.tensor,
    values: tl.tensor,
    row_scale: tl.tensor,
    col_scale: tl.tensor,
    x: tl.tensor,
    weights: tl.tensor,
    bias: tl.tensor,
    source: tl.tensor,
    target: tl.tensor,
    partial: tl.tensor,
    runs: int,
    size: int,
    partial_sums: int,
    source_rows: int,
    width: int,
    first_panel: int,
    hop: int,
    UNPACKED: tl.constexpr,
    ADD: tl.constexpr,
    LAST: tl.constexpr,
    PANEL: tl.constexpr,
    LANES: tl.constexpr,
    ROWS: tl.constexpr,
) -> None:
    """One round of Horner's rule, `H = weights[hop] X + r * (A Z)`. It stores `c * H`, or `H + bias` if it is LAST.

    `source`, `target` and `partial` hold packed panels, one for each program on axis 1. The LAST target is the result.
    With no `source` there is no hop, and a run is a row. An UNPACKED source is X itself, in place of the first Z.
    """
    run = tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]
    lane = tl.arange(0, LANES)[None, :]
    slot = tl.program_id(1).to(tl.int64)
    column = (first_panel + slot) * PANEL + lane
    live = run < runs
    inside = (lane < PANEL) & (column < width)
    # Whole groups of four lanes are in or out, which lets the packed panels be read sixteen bytes at a time.
    packed = (lane < PANEL) & ((first_panel + slot) * PANEL + lane // 4 * 4 < width)
    total = tl.zeros((ROWS, LANES), row_scale.dtype.element_ty)
    if source is None:
        row = run.to(tl.int64)
    else:
        start, length = tl.load(starts + run, live, 0), tl.load(lengths + run, live, 0)
        source += column if UNPACKED else slot * source_rows * PANEL + lane
        done, longest = 0, tl.max(length)
        while done < longest:
            for ahead in tl.static_range(UNROLL):
                there = done + ahead < length
                node = tl.load(indices + start + done + ahead, there, 0).to(tl.int64)
                if UNPACKED:
                    message = tl.load(source + node * width, there & inside, 0).to(total.dtype)
                    message *= tl.load(col_scale + node, there, 0)
                else:
                    message = tl.load(source + node * PANEL, there & packed, 0)
                if values is not None:
                    message *= tl.load(values + start + done + ahead, there, 0)
                total += message
            done += UNROLL
        if UNPACKED:
            total *= tl.load(weights + hop + 1)
        row = tl.load(targets + run, live, 0).to(tl.int64)
        tl.store(partial + (slot * partial_sums - 1 - row) * PANEL + lane, total, (row < 0) & packed)
        live &= row >= 0
        total *= tl.load(row_scale + row, live, 0)
    if ADD:
        total += tl.load(weights + hop) * tl.load(x + row * width + column, live & inside, 0).to(total.dtype)
    if LAST:
        if bias is not None:
            total += tl.load(bias + column, inside, 0).to(total.dtype)
        tl.store(target + row * width + column, total, live & inside)
    else:
        total *= tl.load(col_scale + row, live, 0)
        tl.store(target + (slot * size + row) * PANEL + lane, total, live & packed)


@triton.jit(do_not_specialize=["nnz"])
def edge_dots(
    rows: tl.tensor,
    columns: tl.tensor,
    left: tl.tensor,
    right: tl.tensor,
    out: tl.tensor,
    nnz: tl.int64,
    width: int,
    LANES: tl.constexpr,
    ROWS: tl.constexpr,
) -> None:
    """`out[entry] = left[row] . right[column]`."""
    entry = tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS)
    live = entry < nnz
    left += tl.load(rows + entry, live, 0).to(tl.int64)[:, None] * width
    right += tl.load(columns + entry, live, 0).to(tl.int64)[:, None] * width
    total, done = tl.zeros((ROWS, LANES), out.dtype.element_ty), 0
    while done < width:
        lane = done + tl.arange(0, LANES)[None, :]
        inside = live[:, None] & (lane < width)
        total += tl.load(left + lane, inside, 0) * tl.load(right + lane, inside, 0)
        done += LANES
    tl.store(out + entry, tl.sum(total, 1), live)


@triton.jit(do_not_specialize=["count"])
def digest(
    words: tl.tensor,
    sums: tl.tensor,
    count: tl.int64,
    STRIDE: tl.constexpr,
    FIRST: tl.constexpr,
    SECOND: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """Each block's share of the sum that `kernels/fingerprint.py` describes."""
    at = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    word = tl.load(words + at, at < count, 0).to(tl.uint64) + at.to(tl.uint64) * STRIDE
    word = (word ^ word >> 30) * FIRST
    word = (word ^ word >> 27) * SECOND
    tl.store(sums + tl.program_id(0), tl.sum(word ^ word >> 31).to(tl.int64))
