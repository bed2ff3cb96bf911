"""Tables that give a graph in another way than by one edge a row. Read as edge lists, they would lose most edges."""

import numpy as np

from sgc_dgl.learning.columns.numbers import parse_numbers
from sgc_dgl.tables import names
from sgc_dgl.tables.table import Table

_WIDE = 20  # columns; of a wider matrix, only the first rows are at hand
_IF_NOT = "If it does list one edge a row, pass `source=0` `target=1`."


def refuse_adjacency_matrix(edges: Table) -> None:
    has_labels = edges.names is not None and edges.names[1 : len(edges) + 1] == edges.text(0).to_pylist()
    entries = range(1, edges.width) if has_labels else range(edges.width)
    has_header = all(edges.text(position, 1)[0].as_py() == str(position) for position in entries)  # of pandas
    is_square = len(edges) == len(entries) or (has_header and len(edges) == len(entries) + 1) or len(entries) > _WIDE
    if len(entries) < 3 or not is_square or edges.named(*names.SOURCES) is not None:
        return
    values = np.column_stack([parse_numbers(edges.text(position)) for position in entries[:_WIDE]])
    is_like_one = np.isin(values, (0, 1)).all() or np.array_equal(values, values.T) or (values == 0).mean() > 0.4
    if has_labels or (is_like_one and not np.isnan(values).any()):
        raise ValueError(f"{edges.path} looks like an adjacency matrix. Save it with scipy.sparse.save_npz. {_IF_NOT}")


def refuse_adjacency_list(edges: Table, with_ids: list[int]) -> None:
    """Without a header, ids in five columns, or in a fourth that some rows lack, are neither weights nor times."""
    if edges.names is None and (len(with_ids) > 4 or (3 in with_ids and edges.columns[3].null_count)):
        raise ValueError(f"{edges.path} has many ids in a row, as an adjacency list has. List each edge. {_IF_NOT}")
