"""The nodes: their order, and the rows that look like nodes and are none."""

from dataclasses import replace
from os.path import commonprefix

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sgc_dgl.learning.columns.numbers import is_missing, parse_numbers
from sgc_dgl.tables.cells import are_numbers, canonical, composed, fold, listing
from sgc_dgl.tables.graph.index import IdIndex
from sgc_dgl.tables.layout import EdgeRoles, NodeRoles
from sgc_dgl.tables.table import Blocks, Table

MAX_ID_BYTES = 10_000
_TOTALS = ("total", "totals", "total:", "sum", "grand total")


def without_blank_end(nodes: Table) -> Table:
    """Forget the columns that only a separator at the end of each row makes."""
    while nodes.names is None and nodes.width > 1 and not pc.max(pc.binary_length(nodes.text(-1))).as_py():
        nodes = replace(nodes, columns=nodes.columns[:-1])
    return nodes


def nodes_of_edges(edges: Blocks, roles: EdgeRoles) -> Table:
    """A table of the ids that the edges name. `12.0` beside `12` is none, nor is a lone `NA` among numbers."""
    parts = edges.map(lambda block: pc.unique(pa.chunked_array([block.text(roles.source), block.text(roles.target)])))
    ids = pc.unique(composed(pc.unique(pa.chunked_array(parts))))
    spellings = canonical(ids)
    is_id = pc.or_(pc.equal(spellings, ids), pc.invert(pc.is_in(spellings, ids)))
    is_number = pc.match_substring_regex(spellings, r"^-?\d+$")
    if is_number.false_count <= 2 and is_number.true_count >= 10:
        is_id = pc.and_(is_id, is_number)
    ids = ids.filter(pc.and_(is_id, pc.not_equal(ids, "")))
    return Table.of(edges.first().path, [ids.take(_order(ids))], names=None)


def sort_by_id(nodes: Table, position: int) -> tuple[pa.Array, NDArray[np.int64]]:
    """The ids in order, and their rows, so that nothing later can depend on the order in the file."""
    ids = nodes.text(position)
    lengths = pc.binary_length(ids).to_numpy()
    if not lengths.all():
        raise nodes.error(lengths.argmin(), "the id is empty. Fill it in or delete the row.")
    if lengths.max() > MAX_ID_BYTES:
        raise nodes.error(lengths.argmax(), f"the id is over {MAX_ID_BYTES:,} bytes long. Check `id=`.")
    order = _order(composed(ids))
    ids = ids.take(order)
    keys = composed(ids)
    if (index := pc.index(pc.equal(keys[1:], keys[:-1]), True).as_py()) >= 0:
        earlier, later = sorted(order[index : index + 2])
        raise nodes.error(
            later,
            f"the id {listing([ids[index].as_py()])} is already in row {nodes.rows[earlier]}. "
            "Keep one row for each node, name the column of ids with `id=`, or add one.",
        )
    return ids, order


def refuse_short_rows(nodes: Table, roles: NodeRoles) -> None:
    """A row may stop before empty cells of text. If it lacks a cell further left, the others have slipped."""
    if not nodes.columns[-1].null_count:
        return
    short = nodes[np.flatnonzero(nodes.columns[-1].is_null())]
    last_words = pc.unique(nodes.columns[-1].drop_null())
    for position, cells in enumerate(short.columns):
        lacks_cell = cells.is_null().to_numpy()
        if not lacks_cell.any():
            continue
        is_unlabelled = position == roles.label and nodes.separator == "space"  # Spaces cannot mark an empty cell.
        lacks_number = not is_unlabelled and are_numbers(nodes.text(position, 100)).any()
        before = short.text(position - 1)
        is_foreign = position - 1 == roles.id or are_numbers(nodes.text(position - 1, 100)).any()
        has_slipped = pc.is_in(before, last_words).to_numpy(zero_copy_only=False) & ~are_numbers(before) & is_foreign
        if (faulty := lacks_cell & (lacks_number | has_slipped)).any():
            way_out = "write NA" if nodes.separator == "space" else f"put a {nodes.separator} for each empty one"
            raise short.error(faulty.argmax(), f"a cell is missing. Fill it in, or {way_out}.")


def refuse_other_numbering(own: Table, nodes: Table, index: IdIndex) -> None:
    """A matrix whose nodes count from 1 would slip by one, unseen, beside a table that counts from 0."""
    if (is_unknown := index.find(own.text(0)) < 0).any():
        cell = own.text(0)[is_unknown.argmax()].as_py()
        raise ValueError(f"{own.path} has a node {cell!r}, but {nodes.path} has none. Number the nodes alike.")


def refuse_false_nodes(
    nodes: Table, roles: NodeRoles, order: NDArray[np.int64], pairs: NDArray[np.int64], may_lack_header: bool
) -> None:
    """A header of numbers, a row of units and a row of totals all read as a node that no edge names."""

    def is_alone(row: int) -> bool:
        return np.argmax(order == row) not in pairs.view(np.int32)  # The halves of a pair are its ends.

    numeric = [position for position in roles.features[:20] if are_numbers(nodes.text(position, 10)).mean() > 0.5]
    if numeric and is_alone(0):
        cells = pa.concat_arrays([nodes.text(position, 1) for position in numeric])
        numbers = parse_numbers(cells)
        if may_lack_header and len(numbers) > 1 and (numbers % 1 == 0).all() and (np.diff(numbers) > 0).all():
            way_out = f"Pass `nodes_header={nodes.rows[0]}` if it is, and `nodes_header=0` if it is a node."
            raise nodes.error(0, f"this may be a header of numbers. {way_out}")
        if len(cells) > 1 and not (are_numbers(cells) | is_missing(cells)).any():
            raise nodes.error(0, f"this row has {listing(cells.to_pylist())} above numbers, and is no node. Delete it.")
    last = len(nodes) - 1
    if last > 2 and is_alone(last):
        columns = [parse_numbers(nodes.text(position)) for position in numeric]
        are_sums = [np.isclose(np.nansum(cells), 2 * cells[last], 1e-3) for cells in columns if abs(cells[last]) > 0]
        if (len(are_sums) > 1 and all(are_sums)) or fold(nodes.text(roles.id)[last].as_py()) in _TOTALS:
            raise nodes.error(last, "this row is the total of those above it, and not a node. Delete it.")


def _order(ids: pa.Array) -> NDArray[np.int64]:
    """As numbers if all ids are, and else as text."""
    keys = {"id": ids}
    if are_numbers(ids[:10]).all() and pc.all(pc.ascii_is_decimal(digits := canonical(ids))).as_py():
        keys = {"length": pc.binary_length(digits), "digits": digits, "id": ids}
    # Arrow sorts text several times faster once it is roughly in order: by eight bytes that differ, as one number.
    shared = len(commonprefix(ids[:100].cast(pa.binary()).to_pylist()))  # noqa: RUF071 (these are no paths)
    starts = pc.binary_slice(pc.ascii_rpad(ids, shared + 8).cast(pa.binary()), shared, shared + 8).cast(pa.binary(8))
    rough = np.argsort(np.frombuffer(starts.buffers()[1], ">u8", len(ids)).astype(np.uint64))
    return rough[pc.sort_indices(pa.table(keys).take(rough), [(key, "ascending") for key in keys]).to_numpy()]
