"""Following a pattern's entries outwards from some rows, one hop at a time, and numbering the nodes as they are met."""

import numpy as np
import torch
from torch import Tensor

from sgc_dgl.kernels.cpu.memory import as_array
from sgc_dgl.kernels.cpu.simd import item, prefetch_line
from sgc_dgl.kernels.jit import jit
from sgc_dgl.kernels.matrix import Pattern

ROWS_AHEAD = 4


def count_entries(pattern: Pattern, rows: Tensor) -> int:
    """How many entries `rows` have."""
    if rows.is_cpu:
        return _count_entries(as_array(pattern.indptr), as_array(rows))
    return int((pattern.indptr[rows + 1] - pattern.indptr[rows]).sum())


def cut_rows(pattern: Pattern, rows: Tensor, entries: int) -> tuple[Pattern, Tensor]:
    """Return `rows` of a square pattern as a pattern of their own, and the nodes that its columns stand for.

    Those nodes start with `rows`, repeats included. `entries` is what `count_entries` gives.
    """
    if not rows.is_cpu:
        return cut_rows_by_tensors(pattern, rows)
    indptr, indices = np.empty(len(rows) + 1, np.int64), np.empty(entries, np.int32)
    nodes = np.empty(len(rows) + min(entries, pattern.size) + 1, np.int64)
    places = np.zeros(pattern.size, np.int32)
    count = _cut_rows(
        as_array(pattern.indptr), as_array(pattern.indices), as_array(rows), places, indptr, indices, nodes
    )
    part = Pattern(torch.from_numpy(indptr), torch.from_numpy(indices), single_use=True, width=count)
    return part, torch.from_numpy(nodes[:count])


def cut_rows_by_tensors(pattern: Pattern, rows: Tensor) -> tuple[Pattern, Tensor]:
    entries, lengths = pattern.entries_of(rows)
    columns = pattern.indices[entries].long()
    is_new = torch.zeros(pattern.size, dtype=torch.bool, device=rows.device)
    is_new.index_fill_(0, columns, True).index_fill_(0, rows, False)
    nodes = torch.cat([rows, is_new.nonzero()[:, 0]])
    numbers = torch.arange(len(nodes), dtype=torch.int32, device=rows.device)
    places = numbers.new_zeros(pattern.size).scatter_reduce_(0, nodes, numbers, "amax")  # The last of any repeats.
    indptr = torch.cat([lengths.new_zeros(1), lengths.cumsum(0)])
    return Pattern(indptr, places[columns], single_use=True, width=len(nodes)), nodes


@jit
def _count_entries(indptr: np.ndarray, rows: np.ndarray) -> int:
    total = 0
    for row in rows:
        total += indptr[row + 1] - indptr[row]
    return total


@jit
def _cut_rows(
    indptr: np.ndarray,
    indices: np.ndarray,
    rows: np.ndarray,
    places: np.ndarray,
    new_indptr: np.ndarray,
    new_indices: np.ndarray,
    nodes: np.ndarray,
) -> int:
    """Fill the last three arrays, and count the nodes. `places` has each node's number plus one, once it is met."""
    new_indptr[0] = at = 0
    for number, row in enumerate(rows):
        nodes[number], places[row] = row, number + 1
        prefetch_line(indices, indptr[rows[min(number + ROWS_AHEAD, len(rows) - 1)]])
        for entry in range(indptr[row], indptr[row + 1]):
            new_indices[np.uint64(at)] = item(indices, entry)
            at += 1
        new_indptr[number + 1] = at
    count = len(rows)
    for entry in range(at):
        prefetch_line(places, item(new_indices, min(entry + 32, at - 1)))
        node = np.uint32(new_indices[entry])
        known = places[node]
        nodes[np.uint64(count)] = node  # Without a branch, which could not be predicted.
        count += known == 0
        places[node] = place = count if known == 0 else known
        new_indices[entry] = place - 1
    return count
