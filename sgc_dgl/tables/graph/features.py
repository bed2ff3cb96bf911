"""Feature columns. Numbers and vectors are parsed here, where the file gives evidence and an error can name a row.

What the other columns hold, and how each is encoded, is for `learning.columns` to learn in `fit`.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sgc_dgl.learning.columns.cells import Text, is_list_type, is_number_type, matches
from sgc_dgl.learning.columns.dates import parse_dates
from sgc_dgl.learning.columns.kinds import is_mistyped, looks_like_numbers
from sgc_dgl.learning.columns.numbers import is_missing, parse_plain_numbers, parse_vectors
from sgc_dgl.learning.columns.values import read_vectors
from sgc_dgl.tables import names
from sgc_dgl.tables.cells import is_text, listing
from sgc_dgl.tables.data import as_vectors
from sgc_dgl.tables.graph.numbers import NumberReader
from sgc_dgl.tables.layout import CellRules

_TRUE_OR_FALSE = "(?i)^(true|false)$"
_GLANCE = 1000  # cells, enough to tell what a column holds


def read_feature(numbers: NumberReader, position: int, rules: CellRules, kind: str | None) -> pa.Array:
    """A column as numbers, true and false, vectors, or as it is. `kind` is what it held in an earlier table."""
    cells = numbers.table.columns[position]
    if is_list_type(cells):
        vectors = read_vectors(cells.combine_chunks())
        return cells.combine_chunks() if vectors is None else as_vectors(vectors.astype(np.float32))
    if is_number_type(cells) and kind != "other" and not rules.missing:
        return cells.combine_chunks().cast(pa.float64(), safe=False)
    if not is_text(cells) and not is_number_type(cells):
        return cells.combine_chunks()

    text = numbers.table.text(position)
    if rules.missing:
        text = pc.if_else(is_missing(text, rules.missing), "", text)
    parsed = None if kind == "other" else _parse(numbers, position, text, kind)
    if parsed is None and rules.day_first is not None and (seconds := parse_dates(text, rules.day_first)) is not None:
        return pa.array(seconds, from_pandas=True).cast(pa.int64()).cast(pa.timestamp("s"))
    return text if parsed is None else parsed


def kind_of(cells: pa.Array) -> str:
    if pa.types.is_fixed_size_list(cells.type):
        return "vector"
    return "number" if cells.type in (pa.float64(), pa.bool_()) else "other"


def _parse(numbers: NumberReader, position: int, text: pa.Array, kind: str | None) -> pa.Array | None:
    values = None if numbers.expects_commas else parse_plain_numbers(text)  # Most columns of a wide table are so.
    if values is not None and np.isnan(values).all() and kind is None:
        return None  # A later table may fill an empty column with anything.
    if values is not None and (kind or not matches(text[:_GLANCE], r"^0\d+$").any()):  # Leading zeros mark codes.
        return pa.array(values)
    is_gap = is_missing(text)
    rows = np.flatnonzero(~is_gap)
    sample = text.take(rows[:: len(rows) // _GLANCE + 1])
    if len(sample) and matches(sample, _TRUE_OR_FALSE).all() and (matches(text, _TRUE_OR_FALSE) | is_gap).all():
        return pc.if_else(is_gap, None, pc.equal(pc.ascii_lower(text), "true"))
    if kind is None and looks_like_numbers(Text.of(sample)) and not _are_vectors(numbers, position, sample):
        kind = "number"
    if kind == "number":
        return _read_numbers(numbers, position, is_gap)
    vectors = parse_vectors(text)
    return None if vectors is None else as_vectors(vectors)


def _are_vectors(numbers: NumberReader, position: int, sample: pa.Array) -> bool:
    """`2,15` is a vector if its column is named so, or if other columns use decimal points."""
    if numbers.decimal == "," or not matches(sample, r"^-?\d+(,-?\d+)+$").all():
        return False
    may_be_thousands = matches(sample, r",\d{3}$").all()
    return numbers.table.is_named(position, names.VECTORS) or ("." in numbers.marks and not may_be_thousands)


def _read_numbers(numbers: NumberReader, position: int, is_gap: NDArray[np.bool_]) -> pa.Array:
    """Words among numbers, such as `unknown`, are gaps, and a mistyped number is refused."""
    nodes, name = numbers.table, numbers.table.name(position)
    values = numbers.read(position, is_gap)
    rows = np.flatnonzero(np.isnan(values) & ~is_gap)
    strays = nodes.text(position).take(rows)
    if (is_faulty := is_mistyped(strays)).any():
        cell = strays[is_faulty.argmax()].as_py()
        way_out = f"Correct it, or pass `missing={cell!r}` or `ignore={name!r}`."
        raise nodes.error(rows[is_faulty.argmax()], f"column {name!r} holds {cell!r}, which is no number. {way_out}")
    if words := pc.unique(strays).to_pylist():
        nodes.note(f"took {listing(words)} among the numbers of column {name!r} as gaps (row {nodes.rows[rows[0]]}).")
    return pa.array(values)
