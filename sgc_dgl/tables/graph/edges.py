"""An edge list as a sparse matrix whose `[source, target]` is the edge's weight."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse

from sgc_dgl.questions import Choice, Question
from sgc_dgl.tables.cells import listing, with_prefix
from sgc_dgl.tables.graph.false_rows import refuse_row_of_counts
from sgc_dgl.tables.graph.features import read_numbers
from sgc_dgl.tables.graph.index import IdIndex
from sgc_dgl.tables.layout import Options
from sgc_dgl.tables.roles.edges import EdgeList
from sgc_dgl.tables.stacking import stack
from sgc_dgl.tables.table import Table, run_all

Ask = Callable[[str], Question]  # from an end that is no id to what can be done about it


class _Found(NamedTuple):
    """What one block of `edges` holds."""

    edges: EdgeList
    pairs: NDArray[np.int64]
    weights: Table | None
    dropped_rows: NDArray[np.int64]


def look_up_edges(
    edge_lists: Sequence[EdgeList], index: IdIndex, options: Options, ask: Ask | None
) -> tuple[NDArray[np.int64], Table | None]:
    """Each edge as `source << 32 | target`, and a table of the weights alone.

    An undirected edge has its smaller node first. Without a question to `ask`, edges to unknown ids are dropped.
    """
    found = run_all(
        job for edges in edge_lists for job in edges.blocks.jobs(partial(_look_up, edges, index, options, ask))
    )
    weights = []
    for edges in edge_lists:
        own = [block for block in found if block.edges is edges]
        if len(rows := np.concatenate([block.dropped_rows for block in own])):
            edges.sample.note(f"dropped {len(rows):,} edges to unknown nodes (row {listing(rows[:5].tolist())}).")
        if not (n_edges := sum(len(block.pairs) for block in own)):
            raise ValueError(f"{edges.sample.path}: no edge joins two of the nodes. Use the same ids in all files.")
        refuse_row_of_counts(edges, len(index.ids), n_edges, options)
        if edges.weight is not None:
            weights.append(Table.of_blocks([block.weights for block in own if block.weights is not None]))
    pairs = np.concatenate([block.pairs for block in found])
    return pairs, stack(weights, [{"weight": 0}] * len(weights)) if weights else None


def _look_up(edges: EdgeList, index: IdIndex, options: Options, ask: Ask | None, block: Table) -> _Found:
    ends = [block.text(end) for end in edges.ends]
    if edges.prefix:
        if (is_taken := pc.starts_with(ends[0], edges.prefix)).true_count:
            raise block.error(
                pc.index(is_taken, True).as_py(), f"only targets may start with {edges.prefix!r}. Rename it."
            )
        ends[1] = with_prefix(edges.prefix, ends[1])
    source, target = map(index.find, ends)
    is_unknown = (source < 0) | (target < 0)
    dropped = block.rows[is_unknown]
    if len(dropped):
        for name, cells in zip(("source", "target"), ends, strict=True):
            if (row := pc.index(cells, "").as_py()) >= 0:
                raise block.error(row, f"the {name} is empty. Fill it in or delete the row.")
        if ask is not None:
            row = is_unknown.argmax()
            doubt = ask(cell := ends[int(source[row] >= 0)][row].as_py())
            raise block.error(row, f"{listing([cell])} is not a node's id. {doubt.problem}", *doubt.choices)
        kept = np.flatnonzero(~is_unknown)
        source, target, block = source[kept], target[kept], block[kept]
    if not options.directed:
        source, target = np.minimum(source, target), np.maximum(source, target)
    weights = None if edges.weight is None else block.column(edges.weight)
    return _Found(edges, source.astype(np.int64) << 32 | target, weights, dropped)


def adjacency(pairs: NDArray[np.int64], weights: Table | None, n_nodes: int, options: Options) -> sparse.coo_array:
    """One entry for each pair, and one each way if the graph is undirected. `pairs` is overwritten."""
    adds_up = options.directed or options.sum_weights
    values = None
    if weights is None:
        pairs.sort()
        is_first = _starts_a_run(pairs)
        if adds_up:
            values = np.diff(np.flatnonzero(is_first), append=len(pairs))
    else:
        values, order = _read_weights(weights, options.decimal), np.argsort(pairs)
        order = order if values.all() else order[values[order] > 0]  # A row of weight 0 says that there is no edge.
        pairs, values = pairs[order], values[order]
        is_first = _starts_a_run(pairs)
        if not adds_up:
            _refuse_conflicts(weights, order, values, is_first)
        values = np.add.reduceat(values, np.flatnonzero(is_first), dtype=np.float64) if adds_up else values[is_first]
    n_distinct = np.count_nonzero(is_first)
    pairs[:n_distinct] = pairs[is_first]  # The caller still holds `pairs`, so a copy would add to the peak.
    return _as_matrix(pairs[:n_distinct], values, n_nodes, options.directed)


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
    with np.errstate(over="ignore"), weights.locating_cells():
        values = read_numbers(weights, decimal, weights.text(0)).astype(np.float32)
    if not values.any():
        raise Question(f"{weights.path}: every weight is 0.", Choice("to keep the edges", unweighted=True))
    if (is_faulty := ~np.isfinite(values) | (values < 0)).any():
        row = is_faulty.argmax()
        cell = weights.text(0)[row].as_py()
        fault = "negative" if values[row] < 0 else "not a finite number"
        problem = f"{listing([cell])} is {fault}" if cell else "is empty"
        raise weights.error(row, f"the weight {problem}. Correct it.", Choice("to use no weights", unweighted=True))
    return values


def _refuse_conflicts(weights: Table, order: NDArray, values: NDArray, is_first: NDArray[np.bool_]) -> None:
    if (conflicts := _starts_a_run(values) & ~is_first).any():
        earlier, later = sorted(order[conflicts.argmax() - 1 :][:2])
        one, other = (weights.text(0)[row].as_py() for row in (earlier, later))
        problem = f"the weight {other} conflicts with {one} for the same pair in {weights.where(earlier)}."
        choices = Choice("to add them up", sum_weights=True), Choice("if each direction has its own", directed=True)
        raise weights.error(later, problem, *choices)
