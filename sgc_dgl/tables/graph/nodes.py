"""The nodes and their order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from os.path import commonprefix
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sgc_dgl.learning.columns.numbers import are_numbers
from sgc_dgl.questions import Choice
from sgc_dgl.tables.cells import canonical, composed, listing, with_prefix
from sgc_dgl.tables.graph.index import IdIndex
from sgc_dgl.tables.table import Table, run_all

if TYPE_CHECKING:
    from sgc_dgl.tables.roles.edges import EdgeList

MAX_ID_BYTES = 10_000


@dataclass(frozen=True)
class Nodes:
    """A table with its ids in order, so that nothing later can depend on the order in the file."""

    table: Table
    id: int  # the column
    ids: pa.Array
    order: NDArray[np.int64]  # Each id's place in the table.
    prefix: str = ""  # What was put before each id.

    @classmethod
    def of(cls, table: Table, id: int) -> "Nodes":
        ids = table.text(id)
        lengths = pc.binary_length(ids).to_numpy()
        if not lengths.all():
            raise table.error(lengths.argmin(), "the id is empty. Fill it in or delete the row.")
        if lengths.max() > MAX_ID_BYTES:
            raise table.error(lengths.argmax(), f"the id is over {MAX_ID_BYTES:,} bytes long.", Choice(id=...))
        order = _order(composed(ids))
        ids = ids.take(order)
        keys = composed(ids)
        if (index := pc.index(pc.equal(keys[1:], keys[:-1]), True).as_py()) >= 0:
            earlier, later = sorted(order[index : index + 2])
            problem = f"the id {listing([ids[index].as_py()])} is already in {table.where(earlier)}."
            way_out = Choice("if the ids are in another column", id=...)
            raise table.error(later, f"{problem} Keep one row for each node.", way_out)
        return cls(table, id, ids, order)

    @classmethod
    def of_edges(cls, edge_lists: Sequence["EdgeList"], ends: Sequence[int]) -> "Nodes":
        """The ids at some ends of the edges. `12.0` beside `12` is none, nor is a lone `NA` among numbers."""

        def distinct(edges: "EdgeList", block: Table) -> pa.Array:
            return pc.unique(pa.chunked_array([block.text(edges.ends[end]) for end in ends]))

        parts = run_all(job for edges in edge_lists for job in edges.blocks.jobs(partial(distinct, edges)))
        ids = pc.unique(composed(pc.unique(pa.chunked_array(parts))))
        spellings = canonical(ids)
        is_id = pc.or_(pc.equal(spellings, ids), pc.invert(pc.is_in(spellings, ids)))
        is_number = pc.match_substring_regex(spellings, r"^-?\d+$")
        if is_number.false_count <= 2 and is_number.true_count >= 10:
            is_id = pc.and_(is_id, is_number)
        ids = ids.filter(pc.and_(is_id, pc.not_equal(ids, "")))
        ids = ids.take(_order(ids))
        return cls(Table.of(edge_lists[0].sample.path, [ids], names=None), 0, ids, np.arange(len(ids)))

    @cached_property
    def index(self) -> IdIndex:
        return IdIndex(composed(self.ids))

    def prefixed(self, prefix: str) -> "Nodes":
        if not prefix:
            return self
        columns = list(self.table.columns)
        columns[self.id] = pa.chunked_array([with_prefix(prefix, self.table.text(self.id))])
        return replace(Nodes.of(replace(self.table, columns=columns), self.id), prefix=prefix)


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
