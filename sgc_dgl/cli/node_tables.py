"""The CSV files that have a row for each node."""

import csv
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import ArrayLike, NDArray

from sgc_dgl.tables import GraphData

# Text that already looks guarded is guarded again, so that taking off one apostrophe always gives the original.
_FORMULA = "^'*[=+\\-@\t\r\uff1d\uff0b\uff0d\uff20]"
_PLAIN_NUMBER = r"^[-+]([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$"
_NEEDS_QUOTES = '[",\r\n]'
_CELLS_AT_ONCE = 2**22


def write_nodes(path: Path, data: GraphData, columns: Mapping[str, NDArray]) -> None:
    """Write each node's id and `columns`, in the order in which the nodes were listed."""
    columns = {"id": data.ids, **columns}
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerow(columns)

    order = data.places.argsort()
    step = max(1, _CELLS_AT_ONCE // len(columns))
    with path.open("ab") as file:
        for start in range(0, len(order), step):
            rows = order[start : start + step]
            table = pa.table({name: _as_cells(values[rows]) for name, values in columns.items()})
            options = pyarrow.csv.WriteOptions(include_header=False, quoting_style=_quoting(table))
            pyarrow.csv.write_csv(table, file, options)


def write_embeddings(path: Path, data: GraphData, embedding: ArrayLike) -> None:
    vectors = np.asarray(embedding, np.float32)
    write_nodes(path, data, {f"e{place}": column for place, column in enumerate(vectors.T)})


def as_inert_text(text: pa.Array) -> pa.Array:
    """Put an apostrophe before each cell that a spreadsheet would run as a formula."""
    is_formula = pc.and_not(pc.match_substring_regex(text, _FORMULA), pc.match_substring_regex(text, _PLAIN_NUMBER))
    return pc.if_else(is_formula, pc.binary_join_element_wise("'", text, ""), text)


def _as_cells(values: NDArray) -> pa.Array:
    return pa.array(values) if values.dtype.kind in "iuf" else as_inert_text(pa.array(values, pa.string()))


def _quoting(table: pa.Table) -> str:
    """Arrow quotes all text or none, and most tables need none."""
    text = (cells for cells in table.columns if cells.type == pa.string())
    return "needed" if any(pc.any(pc.match_substring_regex(cells, _NEEDS_QUOTES)).as_py() for cells in text) else "none"
