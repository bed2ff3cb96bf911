"""An edge list as a sparse matrix whose `[source, target]` is the edge's weight."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse

from sgc_dgl.tables.cells import listing
from sgc_dgl.tables.graph.index import IdIndex
from sgc_dgl.tables.graph.numbers import NumberReader
from sgc_dgl.tables.layout import EdgeRoles, EdgeRules
from sgc_dgl.tables.table import Blocks, Table

Advice = Callable[[str], str]  # from an end that is no id to what can be done about it


def look_up_edges(
    edges: Blocks, roles: EdgeRoles, index: IdIndex, directed: bool, advice: Advice | None
) -> tuple[NDArray[np.int64], Table | None]:
    """Each edge as `source << 32 | target`, and a table of the weights alone.

    An undirected edge has its smaller node first. Without `advice` to refuse them with, unknown ends are dropped.
    """

    def look_up(block: Table) -> tuple[NDArray[np.int64], Table | None, NDArray[np.int64]]:
        source, target = index.find(block.text(roles.source)), index.find(block.text(roles.target))
        is_unknown = (source < 0) | (target < 0)
        dropped = block.rows[is_unknown]
        if len(dropped):
            _refuse_unknown(block, roles, np.stack([source, target], axis=1) < 0, advice)
            kept = np.flatnonzero(~is_unknown)
            source, target, block = source[kept], target[kept], block[kept]
        if not directed:
            source, target = np.minimum(source, target), np.maximum(source, target)
        pairs = source.astype(np.int64) << 32 | target
        if roles.weight is None:
            return pairs, None, dropped
        return pairs, replace(block, names=None, columns=[block.columns[roles.weight]]), dropped

    pairs, weights, dropped = zip(*edges.map(look_up), strict=True)
    if len(rows := np.concatenate(dropped)):
        edges.first().note(f"dropped {len(rows):,} edges to unknown nodes (row {listing(rows[:5].tolist())}).")
    if not any(map(len, pairs)):
        path = edges.first().path
        raise ValueError(f"{path}: no edge joins two of the nodes. Check that the files use the same ids.")
    return np.concatenate(pairs), None if roles.weight is None else Table.join(weights)


def _refuse_unknown(block: Table, roles: EdgeRoles, is_unknown: NDArray[np.bool_], advice: Advice | None) -> None:
    ends = [block.text(roles.source), block.text(roles.target)]
    is_empty = np.stack([pc.binary_length(cells).to_numpy() == 0 for cells in ends], axis=1)
    is_faulty = is_unknown if advice else is_empty
    if is_faulty.any():
        row, end = divmod(int(is_faulty.argmax()), 2)
        if advice is None or is_empty[row].any():
            empty = "source" if is_empty[row, 0] else "target"
            raise block.error(row, f"the {empty} is empty. Fill it in or delete the row.")
        cell = ends[end][row].as_py()
        raise block.error(row, f"{listing([cell])} is not a node's id. {advice(cell)}")


def adjacency(
    pairs: NDArray[np.int64], weights: Table | None, n_nodes: int, rules: EdgeRules, decimal: str | None
) -> sparse.coo_array:
    """One entry for each pair, and one each way if the graph is undirected. `pairs` is sorted in place."""
    adds_up = rules.directed or rules.sum_weights
    values = None
    if weights is None:
        pairs.sort()
        is_first = _starts_a_run(pairs)
        if adds_up:
            values = np.diff(np.flatnonzero(is_first), append=len(pairs))
    else:
        order = np.argsort(pairs)
        pairs, values = pairs[order], _read_weights(weights, decimal)[order]
        is_first = _starts_a_run(pairs)
        if not adds_up:
            _refuse_conflicts(weights, order, values, is_first)
        values = np.add.reduceat(values, np.flatnonzero(is_first), dtype=np.float64) if adds_up else values[is_first]
    return _as_matrix(pairs[is_first], values, n_nodes, rules.directed)


def _as_matrix(pairs: NDArray[np.int64], values: NDArray | None, n_nodes: int, directed: bool) -> sparse.coo_array:
    """Mirroring the pairs as they lie is several times faster than `learning.symmetry`, which sorts them into rows."""
    target, source = pairs.astype("<i8", copy=False).view("<i4").reshape(-1, 2).T  # the low and the high half
    goes_back = slice(0) if directed else source != target
    ends = np.concatenate([source, target[goes_back]]), np.concatenate([target, source[goes_back]])
    entries = np.ones(len(ends[0]), np.float32)
    if values is not None:
        np.concatenate([values, values[goes_back]], out=entries)
    return sparse.coo_array((entries, ends), shape=(n_nodes, n_nodes))


def _starts_a_run(values: NDArray) -> NDArray[np.bool_]:
    return np.concatenate([[True], values[1:] != values[:-1]])


def _read_weights(weights: Table, decimal: str | None) -> NDArray[np.float32]:
    with np.errstate(over="ignore"):
        values = NumberReader(weights, [0], decimal).read(0).astype(np.float32)
    if (is_faulty := ~np.isfinite(values) | (values < 0)).any():
        row = is_faulty.argmax()
        cell = weights.text(0)[row].as_py()
        fault = "negative" if values[row] < 0 else "not a finite number"
        problem = f"{listing([cell])} is {fault}" if cell else "is empty"
        raise weights.error(row, f"the weight {problem}. Correct it, or pass `unweighted=True`.")
    return values


def _refuse_conflicts(weights: Table, order: NDArray, values: NDArray, is_first: NDArray[np.bool_]) -> None:
    if (conflicts := _starts_a_run(values) & ~is_first).any():
        earlier, later = sorted(order[conflicts.argmax() - 1 :][:2])
        one, other = (weights.text(0)[row].as_py() for row in (earlier, later))
        raise weights.error(
            later,
            f"the weight {other} conflicts with {one} for the same pair in row {weights.rows[earlier]}. Pass "
            "`sum_weights=True` to add them up, or `directed=True` if each direction has its own.",
        )
