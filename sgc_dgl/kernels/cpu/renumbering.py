"""A matrix as the hop kernel reads it: as it is, or, once it has been used enough, with its nodes renumbered.

Renumbering puts rows of equal length next to each other. The processor then predicts where a row ends, which nearly
halves a narrow hop on a graph of low degree. A row's entries keep their order, so no bit of a result changes.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sgc_dgl.kernels.cpu.memory import as_array, empty
from sgc_dgl.kernels.jit import jit
from sgc_dgl.kernels.matrix import Matrix, Pattern

PAYS_AFTER = 12  # The hops of one panel after which renumbering has paid for itself.
WINDOW = 2048  # The rows that are sorted together. Few enough to keep the locality that the graph's own order has.
LONG = 64  # From this length on, the end of a row no longer matters.
ROW_COST = 4  # Starting a row takes about as long as this many entries.
UNCHANGED = np.empty(0, np.int32)


class Arrays(NamedTuple):
    """A `Matrix` whose row i is node `nodes[i]`, or node i where `nodes` is empty."""

    indptr: np.ndarray
    indices: np.ndarray
    values: np.ndarray | None
    row_scale: np.ndarray
    col_scale: np.ndarray
    nodes: np.ndarray


@dataclass
class _Use:
    hops: int = 0


def arrays_for(matrix: Matrix, hops: int) -> Arrays:
    """The arrays to run `hops` more hops of one panel on."""
    pattern = matrix.pattern
    use = pattern.memo(_new_use)
    use.hops += hops
    if use.hops < PAYS_AFTER or pattern.single_use or pattern.nnz > LONG * pattern.size or not pattern.is_square:
        return matrix.memo(_as_it_is)
    return matrix.memo(_renumbered)


@jit
def first_row(indptr: np.ndarray, share: int, shares: int) -> int:
    """Where a share of the rows starts, when they are cut into `shares` of equal work."""
    low, high = 0, len(indptr) - 1
    work = (indptr[high] + ROW_COST * high) * share // shares
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if indptr[middle] + ROW_COST * middle < work else (low, middle)
    return low


def _new_use(_: Pattern) -> _Use:
    return _Use()


def _as_it_is(matrix: Matrix) -> Arrays:
    return Arrays(
        indptr=as_array(matrix.pattern.indptr),
        indices=as_array(matrix.pattern.indices),
        values=None if matrix.values is None else as_array(matrix.values),
        row_scale=as_array(matrix.row_scale),
        col_scale=as_array(matrix.col_scale),
        nodes=UNCHANGED,
    )


def _renumbered(matrix: Matrix) -> Arrays:
    old = matrix.memo(_as_it_is)
    indptr, indices, nodes = matrix.pattern.memo(_renumbered_pattern)
    values = None if old.values is None else _move_rows(old.indptr, old.values, nodes, np.empty_like(old.values))
    return Arrays(indptr, indices, values, old.row_scale[nodes], old.col_scale[nodes], nodes)


def _renumbered_pattern(pattern: Pattern) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    indptr, indices = as_array(pattern.indptr), as_array(pattern.indices)
    lengths = np.diff(indptr)
    keys = np.arange(pattern.size) // WINDOW * (LONG + 1) + np.minimum(lengths, LONG)
    nodes = np.argsort(keys, kind="stable").astype(np.int32)
    new_ids = np.empty_like(nodes)
    new_ids[nodes] = np.arange(pattern.size)
    new_indices = _move_rows(indptr, indices, nodes, empty(indices.shape, indices.dtype))
    _look_up(new_indices, new_ids)
    return np.concatenate([indptr[:1], lengths[nodes].cumsum()]), new_indices, nodes


@jit
def _move_rows(indptr: np.ndarray, entries: np.ndarray, rows: np.ndarray, out: np.ndarray) -> np.ndarray:
    at = 0
    for row in rows:
        for entry in range(indptr[row], indptr[row + 1]):
            out[at] = entries[entry]
            at += 1
    return out


@jit
def _look_up(keys: np.ndarray, table: np.ndarray) -> None:
    for at in range(len(keys)):
        keys[at] = table[keys[at]]
