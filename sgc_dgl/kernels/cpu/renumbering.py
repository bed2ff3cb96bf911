"""A matrix as the hop kernel reads it: as it is, or, once it has been used enough, with its nodes renumbered.

Renumbering puts the nodes of a community together, so that they meet in the cache, and among those the rows of equal
length, so that the processor predicts where a row ends. A row's entries keep their order, so no bit changes.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from torch import Tensor

from sgc_dgl.kernels.communities import community_names
from sgc_dgl.kernels.cpu.entries import look_up, take_rows
from sgc_dgl.kernels.cpu.memory import as_array
from sgc_dgl.kernels.matrix import Matrix, Pattern

PAYS_AFTER = 20  # The hops of one panel after which renumbering has paid for itself.
WINDOW = 2048  # The rows that are sorted together. Few enough to keep the locality that the graph's own order has.
LONG = 64  # From this length on, the end of a row no longer matters.
REGROUP_FROM = 8192  # With fewer nodes a panel stays near in any order.
UNCHANGED = np.empty(0, np.int32)


class Arrays(NamedTuple):
    """A `Matrix` whose row i is node `nodes[i]`, or node i where `nodes` is empty."""

    indptr: np.ndarray
    indices: np.ndarray
    values: np.ndarray | None
    row_scale: np.ndarray
    col_scale: np.ndarray
    nodes: np.ndarray


def arrays_for(matrix: Matrix, hops: int, polynomial: Callable[..., Tensor]) -> Arrays:
    """The arrays on which `polynomial` is to make `hops` more hops of one panel."""
    if matrix.pattern.count_use(hops) < PAYS_AFTER:
        return matrix.memo(_as_it_is)
    return matrix.memo(_renumbered, polynomial)


def _as_it_is(matrix: Matrix) -> Arrays:
    return Arrays(
        indptr=as_array(matrix.pattern.indptr),
        indices=as_array(matrix.pattern.indices),
        values=None if matrix.values is None else as_array(matrix.values),
        row_scale=as_array(matrix.row_scale),
        col_scale=as_array(matrix.col_scale),
        nodes=UNCHANGED,
    )


def _renumbered(matrix: Matrix, polynomial: Callable[..., Tensor]) -> Arrays:
    old = matrix.memo(_as_it_is)
    indptr, indices, nodes = matrix.pattern.memo(_renumbered_pattern, polynomial)
    values = None
    if old.values is not None:
        values = np.empty_like(old.values)
        take_rows(old.indptr, old.values, nodes, values)
    return Arrays(indptr, indices, values, old.row_scale[nodes], old.col_scale[nodes], nodes)


def _renumbered_pattern(pattern: Pattern, polynomial: Callable[..., Tensor]) -> tuple[np.ndarray, ...]:
    indptr, indices = as_array(pattern.indptr), as_array(pattern.indices)
    lengths, order = np.diff(indptr), np.arange(pattern.size)
    if pattern.size >= REGROUP_FROM and not _has_near_neighbours(indptr, indices):
        order = community_names(pattern, polynomial).short().numpy().argsort(kind="stable")
    windows = np.arange(pattern.size) // WINDOW
    keys = windows * (LONG + 1) + np.minimum(lengths[order], LONG)
    nodes = order[keys.argsort(kind="stable")].astype(np.int32)
    new_ids = np.empty_like(nodes)
    new_ids[nodes] = np.arange(pattern.size)
    new_indices = np.empty_like(indices)
    new_indptr = take_rows(indptr, indices, nodes, new_indices)
    look_up(new_indices, new_ids)
    return new_indptr, new_indices, nodes


def _has_near_neighbours(indptr: np.ndarray, indices: np.ndarray) -> bool:
    """Whether the graph's own order already keeps most neighbours within a window, as a crawl's or a batch's does."""
    entries = np.arange(0, len(indices), len(indices) // 1000 + 1)
    rows = np.searchsorted(indptr, entries, side="right") - 1
    return bool(2 * np.count_nonzero(abs(indices[entries] - rows) < WINDOW // 2) >= len(entries))
