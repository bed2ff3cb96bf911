"""A table's columns as Arrow arrays, so that the rest need not care which of pandas' many types held them."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sgc_dgl.learning.columns.numbers import is_missing

if TYPE_CHECKING:
    from pandas import DataFrame, Series

    from sgc_dgl.learning.columns.spec import ColumnSpec

MISSING_CODE = -1


@dataclass(frozen=True)
class Columns:
    """A table's cells by name. A column that has a spec has been read already, and is not inferred again."""

    cells: dict[str, pa.Array]
    n_rows: int
    specs: dict[str, "ColumnSpec"] = field(default_factory=dict)

    @classmethod
    def of(cls, table: "DataFrame | Columns", wanted: Collection[str] | None = None) -> "Columns":
        """All the columns of a DataFrame, or those that are `wanted`."""
        if isinstance(table, Columns):
            return table
        if not hasattr(table, "iloc") or table.ndim != 2:
            raise TypeError(f"The columns must come in a pandas DataFrame, not in a {type(table).__name__}.")
        cells = {}
        for label, series in table.items():
            name = str(label)
            if name in cells:
                raise ValueError(f"The table has several columns named {name!r}. Give each a name of its own.")
            if wanted is None or name in wanted:
                cells[name] = as_arrow(series)
        return cls(cells, len(table))

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_rows, len(self.cells)

    def __getitem__(self, name: str) -> pa.Array:
        if name not in self.cells:
            raise ValueError(f"The table has no column {name!r}, which the model needs. Add it, or fit without it.")
        return self.cells[name]

    def take(self, rows: NDArray[np.int64]) -> "Columns":
        return replace(self, cells={name: cells.take(rows) for name, cells in self.cells.items()}, n_rows=len(rows))


class Text(NamedTuple):
    """A column of text. Each distinct cell is held once, so that it is parsed once."""

    distinct: pa.Array
    codes: NDArray[np.int32]  # each row's place in `distinct`, or MISSING_CODE

    @classmethod
    def of(cls, cells: pa.Array) -> "Text":
        """Any column as trimmed text, in which markers such as `NA` are missing values."""
        spaced = pc.replace_substring(_as_strings(cells), "\u00a0", " ")
        encoded = pc.dictionary_encode(pc.utf8_trim_whitespace(spaced).fill_null(""))
        is_value = ~is_missing(encoded.dictionary)
        new_codes = np.where(is_value, is_value.cumsum() - 1, MISSING_CODE).astype(np.int32)
        return cls(pc.filter(encoded.dictionary, is_value), new_codes[encoded.indices.to_numpy()])

    @property
    def counts(self) -> NDArray[np.int64]:
        """In how many rows each distinct cell stands."""
        return np.bincount(self.codes[self.codes != MISSING_CODE], minlength=len(self.distinct))

    def spread(self, values: NDArray, missing: float = np.nan) -> NDArray:
        """From a value for each distinct cell to a value for each row."""
        missing_row = np.full((1, *values.shape[1:]), missing, values.dtype)
        return np.concatenate([values, missing_row])[self.codes]

    def sample(self, size: int) -> pa.Array:
        """Up to `size` distinct cells, from all over the column."""
        if len(self.distinct) <= size:
            return self.distinct
        return self.distinct.take(np.random.RandomState(0).randint(len(self.distinct), size=size))


def is_number_type(cells: pa.Array) -> bool:
    return pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type)


def is_date_type(cells: pa.Array) -> bool:
    return pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type)


def is_list_type(cells: pa.Array) -> bool:
    return isinstance(cells.type, pa.ListType | pa.LargeListType | pa.FixedSizeListType) and not is_map_type(cells)


def is_map_type(cells: pa.Array) -> bool:
    """A map from column numbers to values is a row of a sparse matrix."""
    return pa.types.is_map(cells.type) and pa.types.is_integer(cells.type.key_type)


def as_arrow(series: "Series") -> pa.Array:
    import pandas as pd

    if isinstance(series.dtype, pd.SparseDtype):
        series = series.sparse.to_dense()
    elif isinstance(series.dtype, pd.PeriodDtype):
        series = series.dt.to_timestamp()
    try:
        cells = pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # Python objects of several types, or of one that Arrow lacks
        return _objects_as_text(series)
    if isinstance(cells, pa.ChunkedArray):
        cells = cells.cast(pa.large_string()) if cells.type == pa.string() else cells  # It may be over 2 GB.
        cells = cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks()

    if pa.types.is_duration(cells.type) or pa.types.is_time(cells.type):
        return pa.array(pd.to_timedelta(series.astype(str), errors="coerce").dt.total_seconds(), from_pandas=True)
    if pa.types.is_decimal(cells.type):
        return cells.cast(pa.float64())
    if pa.types.is_float16(cells.type):
        return pa.array(cells.to_numpy(zero_copy_only=False).astype(np.float32), from_pandas=True)
    if pa.types.is_dictionary(cells.type) and isinstance(cells.type.value_type, pa.BaseExtensionType):
        return _objects_as_text(series).dictionary_encode()  # the intervals of `pandas.cut`, for one
    return _objects_as_text(series) if isinstance(cells.type, pa.BaseExtensionType | pa.StructType) else cells


def _objects_as_text(series: "Series") -> pa.Array:
    def spell(cell: object) -> str:
        return str(cell.tolist() if hasattr(cell, "tolist") else cell)  # Arrays and tensors print in short.

    return pa.array([spell(cell) for cell in series], pa.large_string(), mask=series.isna().to_numpy())


def _as_strings(cells: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if pa.types.is_floating(cells.type):  # One NaN makes floats of a column of integers.
        values = cells.to_numpy(zero_copy_only=False)
        is_finite = np.isfinite(values)
        if (np.abs(values[is_finite]) < 2**63).all() and (values[is_finite] % 1 == 0).all():
            cells = pa.array(np.where(is_finite, values, 0).astype(np.int64), mask=~is_finite)
    if is_list_type(cells) and not pa.types.is_nested(cells.type.value_type):
        items = cells.cast(pa.large_list(pa.large_string()))
        return pc.binary_join(items, pa.scalar(", ", pa.large_string()))
    try:
        return cells.cast(pa.large_string())
    except pa.ArrowException:
        return pa.array([str(cell) for cell in cells.to_pylist()], pa.large_string())
