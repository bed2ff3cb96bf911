"""Finding columns that give the label away, as `label_code` or a `refund_date` does for a label `refunded`."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sgc_dgl.learning.columns.cells import Columns, Text, is_date_type, is_list_type, is_map_type, is_number_type

if TYPE_CHECKING:
    from pandas import DataFrame

_MOST_ROWS, _FEWEST_ROWS = 5000, 20
_SLIPS = 0.02  # A copy may leave this share of the disagreement that chance would.
_TARGET_SLIPS = 0.002  # the same for numbers, as a share of the variance of their ranks


def label_copies(
    frame: "DataFrame | Columns", labels: ArrayLike, nodes: ArrayLike, *, numeric: bool = False
) -> list[str]:
    """The columns that alone give the labels at `nodes`, which are classes or, if `numeric`, numbers.

    With the rows in the order of such a column, each has the label of the row before it, but for a few.
    """
    rows = np.random.RandomState(0).permutation(np.arange(frame.shape[0])[np.asarray(nodes)])[:_MOST_ROWS]
    _, ranks, counts = np.unique(np.asarray(labels)[rows], return_inverse=True, return_counts=True)
    if len(rows) < _FEWEST_ROWS or len(counts) < 2:
        return []
    table = Columns.of(frame).take(rows)
    copies = []
    for name in table.cells:
        keys, is_ordered = _sort_keys(table, name)
        order = np.argsort(keys, kind="stable")  # The rows were shuffled, so ties tell nothing.
        before, after = order[:-1], order[1:]
        if not is_ordered:
            is_same_level = keys[before] == keys[after]
            before, after = before[is_same_level], after[is_same_level]
        if 2 * len(before) < len(rows):
            continue
        if numeric:
            is_copy = np.mean((ranks[before] - ranks[after]) ** 2) <= _TARGET_SLIPS * 2 * ranks.var()
        else:
            is_copy = _share_of_changes(ranks[before], ranks[after], counts, is_ordered) <= _SLIPS
        if is_copy:
            copies.append(name)
    return copies


def _sort_keys(table: Columns, name: str) -> tuple[NDArray, bool]:
    """Each row's key, and whether near keys mean near values."""
    cells = table[name]
    if is_number_type(cells) or is_date_type(cells):
        return cells.to_numpy(zero_copy_only=False), True
    if is_list_type(cells) or is_map_type(cells):
        return np.arange(len(cells)), False
    return Text.of(cells).codes, False


def _share_of_changes(before: NDArray, after: NDArray, counts: NDArray, is_ordered: bool) -> float:
    """How often the class changes from row to row, as a share of how often it would by chance."""
    by_chance = len(before) * (1 - np.sum((counts / counts.sum()) ** 2))
    unavoidable = len(counts) - 1 if is_ordered else 0
    if by_chance - unavoidable < _FEWEST_ROWS / 4:  # Too few rows are of other classes than the commonest.
        return 1.0
    return float((np.count_nonzero(before != after) - unavoidable) / (by_chance - unavoidable))
