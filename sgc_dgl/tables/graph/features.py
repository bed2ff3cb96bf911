"""Feature columns and numbers. `learning.columns` decides what a column holds, and a file adds what it knows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sgc_dgl.learning.columns.cells import Text, as_arrow, is_map_type, is_number_type
from sgc_dgl.learning.columns.decimals import find_decimal
from sgc_dgl.learning.columns.inference import infer_spec, read_column
from sgc_dgl.learning.columns.numbers import is_missing, matches, parse_numbers, parse_plain_numbers
from sgc_dgl.learning.columns.spec import ColumnSpec
from sgc_dgl.tables import names
from sgc_dgl.tables.cells import canonical, is_text, listing
from sgc_dgl.tables.data import as_vectors
from sgc_dgl.tables.layout import Options
from sgc_dgl.tables.table import ROWS_PER_FILE, Table

_GLANCE = 1000  # cells


def read_feature(column: Table, name: str, spec: ColumnSpec | None, options: Options) -> tuple[ColumnSpec, pa.Array]:
    """A column's spec, unless it has one already, and its cells in the type of its kind."""
    cells = _cells(column, options.missing)
    are_booleans = is_text(cells) and matches(cells[:_GLANCE], "(?i)^(true|false)$").any()
    if spec is None or (spec.kind == "number" and (are_booleans or pa.types.is_nested(cells.type))):
        spec = _infer(column, name, cells, options)
    if options.day_first is not None:
        spec = replace(spec, day_first=options.day_first)
    with column.locating_cells():
        spec, typed = read_column(spec, cells, partial(read_numbers, column, options.decimal))
        if spec.kind == "vector" and not is_map_type(cells):
            typed = as_vectors(spec.values(cells).astype(np.float32, copy=False))
    if spec.missing_words:
        column.note(f"took {listing(spec.missing_words)} in column {name!r} as missing values.")
    is_words = spec.kind == "yes/no" and is_text(cells) and not are_booleans
    return spec, cells if is_words else typed  # `GraphData.feat` has true and false, but no other words.


def read_numbers(column: Table, decimal: str | None, text: pa.Array) -> NDArray[np.float64]:
    """The values of a column's `text`, or NaN. Each file has its own decimal mark, unless `decimal` gives it."""
    if not is_text(column.columns[0]):
        return parse_numbers(text)
    marks = {decimal} if decimal else {source.usual_decimal for source in column.sources}
    marks |= {"," for source in column.sources if source.marks == {","} and not decimal}
    if marks == {"."} and (values := parse_plain_numbers(text)) is not None:
        return values
    text = pc.if_else(is_missing(text), "", text)
    if decimal or (marks == {"."} and not pc.match_substring(text, ",").true_count):
        return parse_numbers(text, decimal or ".")
    values = np.empty(len(text))
    for number, source in enumerate(column.sources):
        is_here = column.rows // ROWS_PER_FILE == number
        part, elsewhere = pc.filter(text, is_here), min(source.marks) if len(source.marks) == 1 else None
        values[is_here] = parse_numbers(part, find_decimal(part, source.usual_decimal, elsewhere))
    return values


def _cells(column: Table, markers: Sequence[str]) -> pa.Array:
    """In a type that `learning.columns` takes, with the user's `markers` of a missing value emptied."""
    cells = column.columns[0]
    if markers and (is_text(cells) or is_number_type(cells)):
        text = column.text(0)
        return pc.if_else(is_missing(text, markers) | is_missing(canonical(text), markers), "", text)
    if is_text(cells):
        return column.text(0)
    if is_number_type(cells):
        return cells.combine_chunks().cast(pa.float64(), safe=False)
    return cells.combine_chunks() if pa.types.is_nested(cells.type) else as_arrow(cells.to_pandas())


def _infer(column: Table, name: str, cells: pa.Array, options: Options) -> ColumnSpec:
    """`2,15` is a vector if its column is named so, or if other columns use decimal points."""
    spec, is_named = infer_spec(name, cells), column.is_named(0, names.VECTORS)
    has_points = any("." in source.marks for source in column.sources)
    if spec.kind != "number" or not is_text(cells) or options.decimal == "," or not (is_named or has_points):
        return spec
    first = Text.of(cells[:_GLANCE]).distinct
    may_be_thousands = not is_named and matches(first, r",\d{3}$").all()
    if len(first) and matches(first, r"^-?\d+(,-?\d+)+$").all() and not may_be_thousands:
        return ColumnSpec(name, "vector", length=first[0].as_py().count(",") + 1)
    return spec
