"""Rows that look like nodes or edges and are none, or whose cells have slipped into other columns."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sgc_dgl.learning.columns.numbers import are_numbers, is_missing, parse_numbers
from sgc_dgl.questions import Choice
from sgc_dgl.tables.cells import fold, listing, loosely
from sgc_dgl.tables.files.graphs import GraphFile
from sgc_dgl.tables.graph.nodes import Nodes
from sgc_dgl.tables.layout import NodeRoles, Options
from sgc_dgl.tables.roles.edges import EdgeList
from sgc_dgl.tables.stacking import unstack
from sgc_dgl.tables.table import ROWS_PER_FILE, Table

_TOTALS = ("total", "totals", "total:", "sum", "grand total")
_FEWEST_COUNTED = 10  # In a smaller graph, a real edge fits the counts by chance.


def refuse_other_numbering(graphs: Sequence[GraphFile | None], nodes: Nodes) -> None:
    """A matrix whose nodes count from 1 would slip by one, unseen, beside a table that counts from 0."""
    for own in (graph.nodes for graph in graphs if graph and len(graph.nodes) == len(nodes.ids)):
        if (is_unknown := nodes.index.find(own.text(0)) < 0).any():
            cell = own.text(0)[is_unknown.argmax()].as_py()
            raise ValueError(
                f"{own.path} has a node {cell!r}, but {nodes.table.path} has none. Number the nodes alike."
            )


def refuse_false_nodes(
    parts: Sequence[Nodes], nodes: Nodes, roles: NodeRoles, pairs: NDArray[np.int64], options: Options
) -> None:
    """`nodes` were joined from `parts`. A false node is one that no edge names."""
    ends = pairs.view(np.int32)  # The halves of a pair.
    label = None if roles.label is None else nodes.table.name(roles.label)

    def is_alone(id: pa.Array) -> bool:
        node = nodes.index.find(id)[0]
        return not any(node in part for part in np.array_split(ends, 64))  # A linked one is soon found.

    for part in parts:
        for file in filter(lambda file: file.separator, unstack(part.table)):
            features = [at for at in range(file.width) if at != part.id and file.name(at) != label]
            numeric = [at for at in features[:20] if not file.is_row_number(at, part.id) and _holds_numbers(file, at)]
            _refuse_short_rows(file, features)
            _refuse_first_and_last(file, part.id, numeric, is_alone, options)
    if len(parts) > 1:
        _refuse_respelt_ids(nodes, ends)


def _refuse_respelt_ids(nodes: Nodes, ends: NDArray[np.int32]) -> None:
    """A spreadsheet makes `1001` of `01001`. Joined to another file, that would be a node of its own."""
    is_linked = np.zeros(len(nodes.ids), bool)
    is_linked[ends] = True
    if is_linked.all():
        return
    alone, linked, words = nodes.order[~is_linked], nodes.order[is_linked], loosely(nodes.ids)
    twins = pc.index_in(pc.filter(words, ~is_linked), pc.filter(words, is_linked)).fill_null(-1).to_numpy()
    files, ids = nodes.table.rows // ROWS_PER_FILE, nodes.table.text(nodes.id)
    if (is_respelt := (twins >= 0) & (files[alone] != files[linked[twins]])).any():
        row, twin = alone[is_respelt.argmax()], linked[twins[is_respelt.argmax()]]
        problem = f"the id {ids[row].as_py()!r} is {ids[twin].as_py()!r} in {nodes.table.where(twin)}."
        raise nodes.table.error(row, f"{problem} Write the ids alike in both files.")


def _refuse_short_rows(nodes: Table, features: list[int]) -> None:
    """A row may stop before empty cells of text. If it lacks a cell further left, the others have slipped."""
    if not nodes.columns[-1].null_count:
        return
    short = nodes[np.flatnonzero(nodes.columns[-1].is_null())]
    last_words = pc.unique(nodes.columns[-1].drop_null())
    for position in range(1, nodes.width):
        lacks_cell = short.columns[position].is_null().to_numpy()
        may_be_left_out = position not in features and nodes.separator == "space"  # Spaces cannot mark an empty cell.
        if lacks_cell.any() and (may_be_left_out or not _holds_numbers(nodes, position)):
            before = short.text(position - 1)
            has_last_word = pc.is_in(before, last_words).to_numpy(zero_copy_only=False) & ~are_numbers(before)
            lacks_cell &= has_last_word & _holds_numbers(nodes, position - 1)
        if lacks_cell.any():
            way_out = "write NA" if nodes.separator == "space" else f"put a {nodes.separator} for each empty one"
            raise short.error(lacks_cell.argmax(), f"a cell is missing. Fill it in, or {way_out}.")


def _refuse_first_and_last(
    nodes: Table, id: int, numeric: list[int], is_alone: Callable[[pa.Array], bool], options: Options
) -> None:
    """A header of numbers, a row of units and a row of totals."""
    if len(numeric) > 1 and is_alone(nodes.text(id, 1)):
        may_lack_header = nodes.names is None and options.nodes_header is None
        cells = pa.concat_arrays([nodes.text(position, 1) for position in numeric])
        numbers = parse_numbers(cells)
        if may_lack_header and (numbers % 1 == 0).all() and (np.diff(numbers) > 0).all():
            choices = Choice("if it is", nodes_header=int(nodes.rows[0])), Choice("if it is a node", nodes_header=0)
            raise nodes.error(0, "this may be a header of numbers.", *choices)
        if not (are_numbers(cells) | is_missing(cells)).any():
            raise nodes.error(0, f"this row has {listing(cells.to_pylist())} above numbers, and is no node. Delete it.")
    last = len(nodes) - 1
    if last > 2 and is_alone(nodes[last:].text(id)):
        columns = [parse_numbers(nodes.text(position)) for position in numeric]
        are_sums = [np.isclose(np.nansum(cells[:-1]), cells[-1], 1e-3) for cells in columns if abs(cells[-1]) > 0]
        is_sure = len(are_sums) > 1 or (len(are_sums) == 1 and last > 20)  # One small sum may fit by chance.
        if (is_sure and all(are_sums)) or fold(nodes.text(id)[last].as_py()) in _TOTALS:
            raise nodes.error(last, "this row is the total of those above it, and not a node. Delete it.")


def refuse_row_of_counts(edges: EdgeList, n_nodes: int, n_edges: int, options: Options) -> None:
    """Some edge lists begin with their numbers of nodes and of edges, which read as one more edge."""
    first = edges.sample
    if first.separator and first.names is None and options.edges_header is None:
        nodes_said, edges_said = (parse_numbers(first.text(position, 1))[0] for position in edges.ends)
        is_node_count = n_nodes - 2 <= nodes_said <= n_nodes  # The two counts may have become nodes themselves.
        if is_node_count and edges_said == n_edges - 1 >= _FEWEST_COUNTED:
            choices = Choice("if it does", edges_header=int(first.rows[0])), Choice("if it is an edge", edges_header=0)
            raise first.error(0, "this row may count the nodes and the edges.", *choices)


def _holds_numbers(nodes: Table, position: int) -> bool:
    cells = nodes.text(position, 100)
    return 2 * are_numbers(cells).sum() > (~is_missing(cells)).sum()
