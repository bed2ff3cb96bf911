"""Numbers, yes/no, dates and vectors: standardised, with one more output for each column that has missing values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from sgc_dgl.learning.columns.cells import Columns
from sgc_dgl.learning.columns.spec import ColumnSpec, naming_column
from sgc_dgl.learning.matrix import SPARSE_BELOW, FeatureMatrix, as_dense
from sgc_dgl.learning.numeric import WIDE, NumericTransformer

_DAY = 86_400  # seconds
_CYCLES = (365.2425 * _DAY, 7 * _DAY, _DAY)  # the season, the weekday and the hour
_SOME_ZEROS = 0.25


@dataclass(frozen=True)
class Quantities:
    """Columns that are transformed together, which is far quicker than one by one where there are thousands."""

    key: ClassVar[str] = "quantities"
    columns: list[ColumnSpec]
    has_missing: NDArray  # (columns,)
    transformer: NumericTransformer

    @classmethod
    def fit(cls, columns: list[ColumnSpec], table: Columns, is_sparse: bool) -> "Quantities":
        """Counts, which are sparse, keep their zeros and their units."""
        values = _side_by_side(columns, table, is_sparse)
        transformer = NumericTransformer.fit(values, standardize=True, keeps_zeros=is_sparse)
        if is_sparse:
            return cls(columns, np.zeros(len(columns), bool), transformer)
        return cls(columns, np.asarray(transformer.is_missing(values[:, _starts(columns)]).any(axis=0)), transformer)

    @property
    def widths(self) -> dict[str, int]:
        counts = np.bincount(self._owners_of_outputs())
        return {column.name: int(count) for column, count in zip(self.columns, counts, strict=True)}

    def ranks_only(self) -> "Quantities":
        return replace(self, transformer=self.transformer.ranks_only())

    def encode(self, table: Columns) -> FeatureMatrix:
        """Each column's outputs are the transformer's, and then the mark of a missing value."""
        values = _side_by_side(self.columns, table, self.transformer.keeps_zeros)
        outputs, owners = self.transformer.transform(values).astype(np.float32, copy=False), self._owners_of_outputs()
        if len(owners) == values.shape[1]:
            return outputs
        marked = _starts(self.columns)[self.has_missing]
        marks = self.transformer.is_missing(values[:, marked], marked)
        return np.hstack([outputs, marks]).take(owners.argsort(kind="stable"), axis=1)

    def _owners_of_outputs(self) -> NDArray[np.int64]:
        return np.concatenate([_owners(self.columns)[self.transformer.sources], np.flatnonzero(self.has_missing)])


def fit_quantities(columns: Sequence[ColumnSpec], table: Columns) -> list[Quantities]:
    """One group for the measurements, one for the counts, and one for each column of vectors."""
    vectors = [column for column in columns if column.kind == "vector"]
    scalars = [column for column in columns if column.kind != "vector"]
    counts = _find_counts(scalars, table)
    groups = [
        ([column for column in scalars if column.name not in counts], False),
        ([column for column in scalars if column.name in counts], True),
        *(([column], _is_sparse(_values(column, table))) for column in vectors),
    ]
    return [Quantities.fit(group, table, is_sparse) for group, is_sparse in groups if group]


def _find_counts(columns: Sequence[ColumnSpec], table: Columns) -> set[str]:
    """The columns of a wide table that is mostly zero, but for those among them that look like measurements."""
    if len(columns) < WIDE:
        return set()
    nonzero_shares = {}
    for column in columns:
        values = _values(column, table)
        share = np.mean(values[np.isfinite(values)] != 0)
        if share <= 1 - _SOME_ZEROS:
            nonzero_shares[column.name] = share
    are_counts = len(nonzero_shares) >= WIDE and np.mean(list(nonzero_shares.values())) < SPARSE_BELOW
    return set(nonzero_shares) if are_counts else set()


def _is_sparse(vectors: FeatureMatrix) -> bool:
    if sp.issparse(vectors):
        return True
    is_nonzero = (vectors != 0) & ~np.isnan(vectors)
    return vectors.shape[1] >= WIDE and bool(is_nonzero.sum() < SPARSE_BELOW * np.isfinite(vectors).sum())


def _side_by_side(columns: Sequence[ColumnSpec], table: Columns, is_sparse: bool) -> FeatureMatrix:
    blocks = (_unscaled(column, table) for column in columns)
    if len(columns) == 1:
        block = next(blocks)
        if is_sparse:
            return sp.csr_array(block, dtype=np.float32)
        return as_dense(block)
    if is_sparse:
        return _sparse_columns([_nonzeros(block[:, 0]) for block in blocks], table.n_rows)
    values = np.empty((table.n_rows, sum(map(_width, columns))), order="F")
    for start, block in zip(_starts(columns), blocks, strict=True):
        values[:, start : start + block.shape[1]] = block
    return values


def _values(column: ColumnSpec, table: Columns) -> FeatureMatrix:
    with naming_column(column.name):
        return column.values(table[column.name])


def _unscaled(column: ColumnSpec, table: Columns) -> FeatureMatrix:
    """A date is a point on the line of time, and on three circles."""
    values = _values(column, table)
    if column.kind != "date":
        return values
    angles = (2 * np.pi * (values % _CYCLES) / _CYCLES).astype(np.float32)
    return np.hstack([values, np.sin(angles), np.cos(angles)])


def _nonzeros(values: NDArray) -> tuple[NDArray, NDArray]:
    rows = np.flatnonzero(values).astype(np.int32)
    return rows, values[rows].astype(np.float32)


def _sparse_columns(nonzeros: Sequence[tuple[NDArray, NDArray]], n_rows: int) -> sp.csr_array:
    rows, values = zip(*nonzeros, strict=True)
    starts = np.cumsum([0, *map(len, rows)])
    return sp.csc_array((np.concatenate(values), np.concatenate(rows), starts), shape=(n_rows, len(rows))).tocsr()


def _width(column: ColumnSpec) -> int:
    return 1 + 2 * len(_CYCLES) if column.kind == "date" else column.length


def _starts(columns: Sequence[ColumnSpec]) -> NDArray[np.int64]:
    return np.cumsum([0, *map(_width, columns[:-1])])


def _owners(columns: Sequence[ColumnSpec]) -> NDArray[np.int64]:
    """For each of the values that stand side by side, the column that it is from."""
    return np.repeat(np.arange(len(columns)), [_width(column) for column in columns])
