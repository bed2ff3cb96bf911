"""The nodes and their order."""

from dataclasses import replace
from os.path import commonprefix

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sgc_dgl.tables.cells import are_numbers, canonical, composed, listing
from sgc_dgl.tables.graph.index import IdIndex
from sgc_dgl.tables.layout import EdgeRoles
from sgc_dgl.tables.table import Blocks, Table

MAX_ID_BYTES = 10_000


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


def refuse_other_numbering(own: Table, nodes: Table, index: IdIndex) -> None:
    """A matrix whose nodes count from 1 would slip by one, unseen, beside a table that counts from 0."""
    if (is_unknown := index.find(own.text(0)) < 0).any():
        cell = own.text(0)[is_unknown.argmax()].as_py()
        raise ValueError(f"{own.path} has a node {cell!r}, but {nodes.path} has none. Number the nodes alike.")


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
