"""The one stratified hold-out. Copies of an example stay together, or a model would be scored on what it was taught."""

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from sgc_dgl.kernels.hashing import scramble

NEVER_HELD_OUT = -1
_ENTRIES_AT_ONCE = 2**20


def stratified_parts(
    classes: NDArray, n_parts: int, random: np.random.RandomState, copies: NDArray | None = None
) -> NDArray[np.int64]:
    """Deal the examples into parts 0 to `n_parts - 1`, each with about the same share of every class.

    Examples with the same id in `copies` are dealt as one, under the class of the first. A class that would lose all
    of its examples with one part gets `NEVER_HELD_OUT` instead. (scikit-learn's `StratifiedGroupKFold` refuses small
    classes, and loops over the groups in Python.)
    """
    codes = np.unique(classes, return_inverse=True)[1]
    ids = np.arange(len(codes)) if copies is None else copies
    _, first_of_group, group = np.unique(ids, return_index=True, return_inverse=True)
    n_groups = len(first_of_group)

    shuffled_within_class = np.lexsort((random.permutation(n_groups), codes[first_of_group]))
    part_of_group = np.empty(n_groups, np.int64)
    part_of_group[shuffled_within_class] = np.arange(n_groups) % n_parts

    parts = part_of_group[group]
    present = np.zeros((codes.max(initial=-1) + 1, n_parts), bool)
    present[codes, parts] = True
    in_one_part = present.sum(1) == 1
    part_of_group[group[in_one_part[codes]]] = NEVER_HELD_OUT
    return part_of_group[group]


def find_copies(*matrices: NDArray | sp.csr_array) -> NDArray[np.int64]:
    """For each row, the number of the first row that equals it in all of `matrices`, dense or sparse.

    Rows are compared by a 64-bit hash, so among a million of them two are confused once in 30 million times.
    """
    hashes = np.zeros(matrices[0].shape[0], np.int64)
    for matrix in matrices:
        hashes = scramble(hashes) + _row_hashes(matrix)
    _, first, group = np.unique(hashes, return_index=True, return_inverse=True)
    return first[group]


def _row_hashes(matrix: NDArray | sp.csr_array) -> NDArray[np.int64]:
    """The sum of a hash of each entry's column and value. Zeros add nothing, stored or not."""
    n_rows = matrix.shape[0]
    rows_at_once = max(1, _ENTRIES_AT_ONCE * n_rows // max(matrix.size, 1))
    hashes = np.zeros(n_rows, np.int64)
    for start in range(0, n_rows, rows_at_once):
        block = sp.csr_array(matrix[start : start + rows_at_once], dtype=np.float64, copy=True)
        block.sum_duplicates()
        block.eliminate_zeros()
        entries = scramble(scramble(block.data.view(np.int64)) + block.indices.astype(np.int64))
        running = np.concatenate([np.zeros(1, np.int64), entries.cumsum()])
        hashes[start : start + rows_at_once] = np.diff(running[block.indptr])
    return hashes
