"""An edge list as a sparse matrix whose `[source, target]` is the edge's weight."""

from dataclasses import dataclass
from itertools import takewhile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse

from sgc_dgl.tables.delimited import TextFile
from sgc_dgl.tables.files import kind_of, read_edge_array, read_parquet
from sgc_dgl.tables.index import IdIndex
from sgc_dgl.tables.lines import Row, usual
from sgc_dgl.tables.numeric import is_number, read_numbers
from sgc_dgl.tables.table import Block, Column, Table, as_text, fold, listing

SOURCE_NAMES = ("source", "src", "from", "source_id", "src_id", "from_id")
TARGET_NAMES = ("target", "dst", "to", "destination", "dest", "target_id", "dst_id", "to_id")
WEIGHT_NAMES = ("weight", "weights", "edge_weight", "w")
_PIECE = 1 << 16


@dataclass(frozen=True)
class EdgeRules:
    """What the user said about the edges."""

    source: Column | None = None
    target: Column | None = None
    weight: Column | None = None
    unweighted: bool = False
    directed: bool = False

    def or_else(self, earlier: "EdgeRules") -> "EdgeRules":
        """These rules, with the `earlier` ones wherever nothing was said."""
        weights = self if self.weight is not None or self.unweighted else earlier
        return EdgeRules(
            earlier.source if self.source is None else self.source,
            earlier.target if self.target is None else self.target,
            weights.weight,
            weights.unweighted,
            self.directed or earlier.directed,
        )


def open_edges(file: TextFile, index: IdIndex) -> Table:
    kind = kind_of(file.path)
    if kind == "npy":
        return read_edge_array(file.path)
    if kind != "text":
        return read_parquet(file.path, "edges")
    hash_ids = pc.any(pc.starts_with(index.ids, "#")).as_py()
    return file.read(lambda head: _find_header(head, index), hash_ids, {"source", "src", "weight"})


def _find_header(head: list[Row], index: IdIndex) -> int:
    """The header is the first row, below any titles, if neither of its first two cells is a node id."""
    above = list(takewhile(lambda row: (index.find(pa.array(row.cells[:2])) < 0).all(), head))
    width = usual(len(row.cells) for row in head[len(above) :] or head)
    named = [row for row in above if not set(SOURCE_NAMES).isdisjoint(map(fold, row.cells))]
    fitting = [row for row in above if row.filled > 1 and abs(len(row.cells) - width) <= row.cells.count("")]
    candidates = [row for row in named if row in fitting] or fitting or above[-1:]
    return candidates[0].number if candidates else 0


def read_edges(
    table: Table, index: IdIndex, rules: EdgeRules, decimal: str | None, drop_unknown: bool
) -> tuple[sparse.coo_array, bool]:
    """The graph, and whether the file gave weights."""
    ends, weight = _columns(table, rules)

    def look_up(block: Block) -> tuple[NDArray[np.int64], Block | None]:
        text = [as_text(block.cells.column(position)) for position in ends]
        source, target = map(index.find, text)
        known = (source | target) >= 0
        if not known.all():
            _check_unknown(table, block, text, [source, target], drop_unknown)
            dropped.append(block.rows[~known])
            source, target, block = source[known], target[known], Block(block.cells.filter(known), block.rows[known])
        if not rules.directed:
            source, target = np.minimum(source, target), np.maximum(source, target)
        pairs = source.astype(np.int64) << 32 | target
        if weight is None:
            return pairs, None
        blank = pa.nulls(len(pairs))  # The weights keep their position, and the rest takes no memory.
        return pairs, Block(pa.table({**{str(i): blank for i in range(weight)}, "": block.cells[weight]}), block.rows)

    dropped: list[NDArray[np.int64]] = []
    parts = table.map(look_up)
    pairs = np.concatenate([part for part, _ in parts])
    weighted = [block for _, block in parts if block is not None]
    del parts
    if not len(pairs):
        raise ValueError(f"{table.path}: no edge joins two of the nodes. Check that the files use the same ids.")
    if dropped:
        rows = np.sort(np.concatenate(dropped))
        shown = listing(map(str, rows[:5])) + ("..." if len(rows) > 5 else "")
        table.notes.append(f"{table.path}: dropped {len(rows):,} edges to unknown nodes (row {shown}).")
    if weight is None:
        pairs.sort()
        return _matrix(pairs, None, len(index.ids), rules.directed), False
    pairs, weights = _sorted_with_weights(table, Block.join(weighted), weight, pairs, decimal, rules.directed)
    return _matrix(pairs, weights, len(index.ids), rules.directed), True


def _columns(table: Table, rules: EdgeRules) -> tuple[list[int], int | None]:
    """The positions of the two ends and of the weight."""
    if table.width < 2:
        raise table.error(table.first_row, "an edge needs two cells, its source and its target, but there is one.")
    source = table.named(*SOURCE_NAMES) if rules.source is None else table.find(rules.source, "--source")
    target = table.named(*TARGET_NAMES) if rules.target is None else table.find(rules.target, "--target")
    weight = table.named(*WEIGHT_NAMES) if rules.weight is None else table.find(rules.weight, "--weight")
    if table.names and table.separator and source is None and target is None:
        table.notes.append(f"{table.path}: took {listing(map(repr, table.names))} to be the header.")
    used = [any(row[position] for row in table.head) or position < 2 for position in range(table.width)]
    rest = [position for position in range(table.width) if used[position] and position not in (source, target, weight)]
    if table.names and not table.names[0] and len(rest) > 2:  # pandas writes its row numbers under no name.
        rest = rest[1:]
    ends = [rest.pop(0) if end is None and rest else end for end in (source, target)]
    if ends[0] is None or ends[1] is None or len({*ends, weight}) < 3:
        raise ValueError(f"{table.path} needs different columns for --source, --target and any --weight. Name them.")
    if rules.unweighted:
        return [ends[0], ends[1]], None
    if weight is None and table.names is None and len(rest) == 1:
        weight = rest.pop()
    for position in rest if weight is None else ():
        counts_rows = table.names and fold(table.names[position]) in ("", "id", "edge_id", "unnamed: 0")
        if not counts_rows and any(is_number(row[position]) for row in table.head):
            column = table.flag_value(position)
            way_out = f"Pass --weight {column} or --unweighted.{table.other_readings}"
            raise ValueError(f"{table.path}: column {column} may hold weights. {way_out}")
    if rest:
        table.notes.append(f"{table.path}: did not use column {listing(map(table.flag_value, rest))}.")
    return [ends[0], ends[1]], weight


def _check_unknown(table: Table, block: Block, text: list[pa.Array], nodes: list[NDArray], may_drop: bool) -> None:
    empty = [pc.binary_length(cells).to_numpy() == 0 for cells in text]
    faulty = np.stack(empty if may_drop else [found < 0 for found in nodes], axis=1)
    if faulty.any():
        i, end = divmod(int(faulty.argmax()), 2)
        if empty[end][i]:
            raise table.error(block.rows[i], f"the {('source', 'target')[end]} is empty. Fill it in or delete the row.")
        cell = listing([repr(text[end][i].as_py())])
        raise table.error(block.rows[i], f"{cell} is not a node's id. Add the node, or pass --drop-unknown.")


def _sorted_with_weights(
    table: Table, block: Block, position: int, pairs: NDArray[np.int64], decimal: str | None, directed: bool
) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    [weights] = read_numbers(table, block, [position], decimal, "pass --unweighted")
    if weights.min() < 0:
        i = np.argmax(weights < 0)
        raise table.error(block.rows[i], f"the weight {weights[i]:g} is negative. Correct it, or pass --unweighted.")
    order = np.argsort(pairs)
    pairs, weights = pairs[order], weights[order]
    conflicts = np.flatnonzero((pairs[1:] == pairs[:-1]) & (weights[1:] != weights[:-1]))
    if len(conflicts) and not directed:
        (earlier, first), (later, second) = sorted((block.rows[order[i]], weights[i]) for i in conflicts[0] + [0, 1])
        raise table.error(
            later,
            f"the weight {second} conflicts with {first} for the same pair in row {earlier}. "
            "Keep one of them, or pass --directed.",
        )
    if len(conflicts):  # Parallel edges are added up later, and a sum of floats depends on its order.
        parallel = np.flatnonzero(np.isin(pairs, pairs[conflicts]))
        weights[parallel] = weights[parallel][np.lexsort((weights[parallel], pairs[parallel]))]
    return pairs, weights


def _matrix(pairs: NDArray[np.int64], weights: NDArray | None, num_nodes: int, directed: bool) -> sparse.coo_array:
    """From sorted `source << 32 | target`. Undirected pairs, which have the smaller node first, go once each way."""
    is_new = np.concatenate([[True], pairs[1:] != pairs[:-1]])
    ends = np.empty((2, len(pairs) if directed else 2 * len(pairs)), np.int32)
    values = np.ones(ends.shape[1], np.float32)
    size = 0
    for start in range(0, len(pairs), _PIECE):  # in pieces, because large temporary arrays cost more than the work
        piece = slice(start, start + _PIECE)
        source, target = (pairs[piece] >> 32).astype(np.int32), pairs[piece].astype(np.int32)
        forth = is_new[piece] | directed
        back = forth & (source != target) & (not directed)
        for first, second, kept in (source, target, forth), (target, source, back):
            out = slice(size, size := size + int(np.count_nonzero(kept)))
            ends[0, out], ends[1, out] = first[kept], second[kept]
            if weights is not None:
                values[out] = weights[piece][kept]
    return sparse.coo_array((values[:size], tuple(ends[:, :size])), shape=(num_nodes, num_nodes))
