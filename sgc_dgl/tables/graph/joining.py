"""Two tables of nodes as one."""

from dataclasses import replace

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from sgc_dgl.tables.cells import canonical
from sgc_dgl.tables.graph.nodes import Nodes
from sgc_dgl.tables.stacking import column_keys, stack
from sgc_dgl.tables.table import Table


def join(left: Nodes, right: Nodes) -> Nodes:
    """The nodes and the columns of both. Where both have a cell for a node, the two must agree."""
    left_keys, right_keys = column_keys(left.table, left.id), column_keys(right.table, right.id)
    right_keys = {key: at for key, at in right_keys.items() if not right.table.is_row_number(at, right.id)}
    both = stack([left.table, right.table], [left_keys, right_keys])

    # Each node has a first row in `both`, and a last one, which differs only if it is in both tables.
    found, n_left = left.index.find(right.table.text(right.id)), len(left.table)
    first = np.concatenate([np.arange(n_left), n_left + np.flatnonzero(found < 0)])
    last = first.copy()
    last[left.order[found[found >= 0]]] = n_left + np.flatnonzero(found >= 0)

    joined = replace(both[: len(first)], rows=both.rows[first])  # The left's own columns end in nulls, and are ready.
    for position, key in enumerate(left_keys | right_keys):
        if key in right_keys:
            column = both.column(position)
            rows = first if position == left.id else _agreeing(column, first, last) if key in left_keys else last
            joined.columns[position], joined.origins[position] = column.columns[0].take(rows), column.rows[rows]
    if len(joined) == n_left:
        return replace(left, table=joined)
    if right.table.path != left.table.path:
        joined.note(f"{len(joined) - n_left:,} nodes are only in {right.table.path}.", named=False)
    return Nodes.of(joined, left.id)


def _agreeing(column: Table, first: NDArray[np.int64], last: NDArray[np.int64]) -> NDArray[np.int64]:
    """For each node, the one of its two rows that has a value."""
    text = canonical(column.text(0))
    is_filled = pc.binary_length(text).to_numpy() > 0
    differs = pc.not_equal(text.take(first), text.take(last)).to_numpy(zero_copy_only=False)
    if (conflicts := differs & is_filled[first] & is_filled[last]).any():
        one, other = first[conflicts.argmax()], last[conflicts.argmax()]
        problem = f"{column.name(0)!r} is {text[other].as_py()!r}, but {text[one].as_py()!r} in {column.where(one)}."
        raise column.error(other, f"{problem} Correct one, or rename the column in one file.")
    return np.where(is_filled[first] | ~column.columns[0].take(last).is_valid().to_numpy(), first, last)
