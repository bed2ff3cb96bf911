"""Small loops over the entries of a CSR matrix, for which NumPy would need several passes and copies."""

import numpy as np

from sgc_dgl.kernels.cpu.simd import item, prefetch_line
from sgc_dgl.kernels.jit import jit, kernel

ROWS_AHEAD = 4


def take_rows(indptr: np.ndarray, entries: np.ndarray, rows: np.ndarray, out: np.ndarray) -> np.ndarray:
    """Copy the entries of `rows` to `out`, row after row. Return the offsets of the rows there."""
    offsets = np.zeros(len(rows) + 1, np.int64)
    _take_rows(indptr, entries, rows.astype(np.int64, copy=False), out, offsets)
    return offsets


@kernel
def _take_rows(indptr: np.ndarray, entries: np.ndarray, rows: np.ndarray, out: np.ndarray, offsets: np.ndarray) -> None:
    for number in range(len(rows)):
        prefetch_line(entries, item(indptr, item(rows, min(number + ROWS_AHEAD, len(rows) - 1))))
        start, at = item(indptr, item(rows, number)), item(offsets, number)
        length = item(indptr, item(rows, number) + 1) - start
        for entry in range(length):
            out[np.uint64(at + entry)] = item(entries, start + entry)
        offsets[number + 1] = at + length


@kernel
def mark(ids: np.ndarray, mask: np.ndarray) -> None:
    """`mask[ids] = True`."""
    for node in ids:
        mask[np.uint32(node)] = True


@kernel
def look_up(ids: np.ndarray, table: np.ndarray) -> None:
    """`ids[:] = table[ids]`."""
    for at in range(len(ids)):
        ids[at] = item(table, ids[at])


@jit
def row_sums(indptr: np.ndarray, edge_ids: np.ndarray, rows: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Sum the weights of each of `rows`. An edge past the end of `weight` is an added self-loop, and weighs 1.

    A weight that is negative or NaN makes its row NaN.
    """
    sums = np.zeros(len(rows))
    for number, row in enumerate(rows):
        upcoming = rows[min(number + ROWS_AHEAD, len(rows) - 1)]
        for entry in range(indptr[upcoming], indptr[upcoming + 1]):
            prefetch_line(weight, item(edge_ids, entry))
        for entry in range(indptr[row], indptr[row + 1]):
            edge = item(edge_ids, entry)
            value = item(weight, edge) if edge < len(weight) else 1.0
            sums[number] += value if value >= 0 else np.nan
    return sums
