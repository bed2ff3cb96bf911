"""Rows of a text table that look like nodes or edges and are none, or whose cells have slipped into other columns."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sgc_dgl.learning.columns.numbers import is_missing, parse_numbers
from sgc_dgl.tables.cells import are_numbers, fold, listing
from sgc_dgl.tables.layout import NodeRoles
from sgc_dgl.tables.table import Table

_TOTALS = ("total", "totals", "total:", "sum", "grand total")
_FEWEST_COUNTED = 10  # In a smaller graph, a real edge fits the counts by chance.


def refuse_short_rows(nodes: Table, roles: NodeRoles) -> None:
    """A row may stop before empty cells of text. If it lacks a cell further left, the others have slipped."""
    if not nodes.columns[-1].null_count:
        return
    short = nodes[np.flatnonzero(nodes.columns[-1].is_null())]
    last_words = pc.unique(nodes.columns[-1].drop_null())
    for position in range(1, nodes.width):
        lacks_cell = short.columns[position].is_null().to_numpy()
        may_be_left_out = position == roles.label and nodes.separator == "space"  # Spaces cannot mark an empty cell.
        if lacks_cell.any() and (may_be_left_out or not _holds_numbers(nodes, position)):
            before = short.text(position - 1)
            has_last_word = pc.is_in(before, last_words).to_numpy(zero_copy_only=False) & ~are_numbers(before)
            lacks_cell &= has_last_word & _holds_numbers(nodes, position - 1)
        if lacks_cell.any():
            way_out = "write NA" if nodes.separator == "space" else f"put a {nodes.separator} for each empty one"
            raise short.error(lacks_cell.argmax(), f"a cell is missing. Fill it in, or {way_out}.")


def refuse_false_nodes(
    nodes: Table, roles: NodeRoles, order: NDArray[np.int64], pairs: NDArray[np.int64], may_lack_header: bool
) -> None:
    """A header of numbers, a row of units and a row of totals all read as a node that no edge names."""

    def is_alone(row: int) -> bool:
        return np.argmax(order == row) not in pairs.view(np.int32)  # The halves of a pair are its ends.

    numeric = [position for position in roles.features[:20] if _holds_numbers(nodes, position)]
    if len(numeric) > 1 and is_alone(0):
        cells = pa.concat_arrays([nodes.text(position, 1) for position in numeric])
        numbers = parse_numbers(cells)
        if may_lack_header and (numbers % 1 == 0).all() and (np.diff(numbers) > 0).all():
            way_out = f"Pass `nodes_header={nodes.rows[0]}` if it is, and `nodes_header=0` if it is a node."
            raise nodes.error(0, f"this may be a header of numbers. {way_out}")
        if not (are_numbers(cells) | is_missing(cells)).any():
            raise nodes.error(0, f"this row has {listing(cells.to_pylist())} above numbers, and is no node. Delete it.")
    last = len(nodes) - 1
    if last > 2 and is_alone(last):
        columns = [parse_numbers(nodes.text(position)) for position in numeric]
        are_sums = [np.isclose(np.nansum(cells[:-1]), cells[-1], 1e-3) for cells in columns if abs(cells[-1]) > 0]
        is_sure = len(are_sums) > 1 or (len(are_sums) == 1 and last > 20)  # One small sum may fit by chance.
        if (is_sure and all(are_sums)) or fold(nodes.text(roles.id)[last].as_py()) in _TOTALS:
            raise nodes.error(last, "this row is the total of those above it, and not a node. Delete it.")


def refuse_row_of_counts(edges: Table, ends: tuple[int, int], n_nodes: int, n_edges: int) -> None:
    """Some edge lists begin with their numbers of nodes and of edges, which read as one more edge."""
    nodes_said, edges_said = (parse_numbers(edges.text(position, 1))[0] for position in ends)
    is_node_count = n_nodes - 2 <= nodes_said <= n_nodes  # The two counts may have become nodes themselves.
    if is_node_count and edges_said == n_edges - 1 >= _FEWEST_COUNTED:
        way_out = f"Pass `edges_header={edges.rows[0]}` if it does, and `edges_header=0` if it is an edge."
        raise edges.error(0, f"this row may count the nodes and the edges. {way_out}")


def _holds_numbers(nodes: Table, position: int) -> bool:
    cells = nodes.text(position, 100)
    return 2 * are_numbers(cells).sum() > (~is_missing(cells)).sum()
