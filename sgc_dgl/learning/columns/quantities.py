"""Numbers, yes/no, dates and vectors: robustly scaled, with one more output for each column that has gaps."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from sgc_dgl.learning.columns.cells import Table
from sgc_dgl.learning.columns.tails import Tails
from sgc_dgl.learning.columns.values import Column
from sgc_dgl.learning.matrix import SPARSE_BELOW, FeatureMatrix
from sgc_dgl.learning.robust import RobustScaling

_DAY = 86_400  # seconds
_CYCLES = (365.2425 * _DAY, 7 * _DAY, _DAY)  # the season, the weekday and the hour
_WIDE = 32  # So many columns that are mostly zero are counts, as of words.
_SOME_ZEROS = 0.25


@dataclass
class Quantities:
    """Columns that are scaled together, which is far quicker than one by one where there are thousands."""

    columns: list[Column]
    is_sparse: bool  # Counts keep their zeros and their units.
    has_gaps: NDArray[np.bool_]  # by column
    scaling: RobustScaling
    tails: Tails

    @classmethod
    def fit(cls, columns: list[Column], table: Table, is_sparse: bool, keep_tails: bool) -> "Quantities":
        values = _side_by_side(columns, table, is_sparse)
        scaling = RobustScaling.fit(values)
        if is_sparse:
            return cls(columns, is_sparse, np.zeros(len(columns), bool), scaling, Tails.none())
        has_gaps = np.asarray(scaling.missing(values)[:, _starts(columns)].any(axis=0))
        are_numbers = np.array([column.kind in ("number", "vector") for column in columns])
        tails = Tails.fit(values, scaling, are_numbers[_owners(columns)]) if keep_tails else Tails.none()
        return cls(columns, is_sparse, has_gaps, scaling, tails)

    @property
    def widths(self) -> dict[str, int]:
        counts = np.bincount(np.concatenate([_owners(self.columns), self._owners_of_extras()]))
        return {column.name: int(count) for column, count in zip(self.columns, counts, strict=True)}

    def encode(self, table: Table) -> FeatureMatrix:
        """Each column's outputs are its scaled values, then those with tails, and then the mark of a gap."""
        values = _side_by_side(self.columns, table, self.is_sparse)
        scaled, owners = self.scaling.transform(values), self._owners_of_extras()
        if not len(owners):
            return scaled
        is_missing = self.scaling.missing(values)
        is_gap = is_missing[:, _starts(self.columns)[self.has_gaps]]
        extras = np.hstack([self.tails.transform(values, is_missing), is_gap])
        ends = np.cumsum([_width(column) for column in self.columns])
        return np.insert(scaled, ends[owners], extras, axis=1)

    def _owners_of_extras(self) -> NDArray[np.int64]:
        return np.concatenate([_owners(self.columns)[self.tails.places], np.flatnonzero(self.has_gaps)])


def fit_quantities(columns: Sequence[Column], table: Table, keep_tails: bool) -> list[Quantities]:
    """One group for the measurements, one for the counts, and one for each column of vectors."""
    vectors = [column for column in columns if column.kind == "vector"]
    scalars = [column for column in columns if column.kind != "vector"]
    counts = _find_counts(scalars, table)
    groups = [
        ([column for column in scalars if column.name not in counts], False),
        ([column for column in scalars if column.name in counts], True),
        *(([column], _is_sparse(column.values(table[column.name]))) for column in vectors),
    ]
    return [Quantities.fit(group, table, is_sparse, keep_tails) for group, is_sparse in groups if group]


def _find_counts(columns: Sequence[Column], table: Table) -> set[str]:
    """The columns of a wide table that is mostly zero, but for those among them that look like measurements."""
    if len(columns) < _WIDE:
        return set()
    nonzero_shares = {}
    for column in columns:
        values = column.values(table[column.name])
        share = np.count_nonzero(values) / table.n_rows
        if share <= 1 - _SOME_ZEROS and (values >= 0).all():
            nonzero_shares[column.name] = share
    are_counts = len(nonzero_shares) >= _WIDE and np.mean(list(nonzero_shares.values())) < SPARSE_BELOW
    return set(nonzero_shares) if are_counts else set()


def _is_sparse(vectors: FeatureMatrix) -> bool:
    if sp.issparse(vectors):
        return True
    is_nonzero = (vectors != 0) & ~np.isnan(vectors)
    return vectors.shape[1] >= _WIDE and bool(is_nonzero.sum() < SPARSE_BELOW * np.isfinite(vectors).sum())


def _side_by_side(columns: Sequence[Column], table: Table, is_sparse: bool) -> FeatureMatrix:
    blocks = (_unscaled(column, table) for column in columns)
    if len(columns) == 1:
        block = next(blocks)
        if is_sparse:
            return sp.csr_array(block, dtype=np.float32)
        return block if isinstance(block, np.ndarray) else block.toarray()
    if is_sparse:
        return _sparse_columns([_nonzeros(block[:, 0]) for block in blocks], table.n_rows)
    values = np.empty((table.n_rows, sum(map(_width, columns))), order="F")
    for start, block in zip(_starts(columns), blocks, strict=True):
        values[:, start : start + block.shape[1]] = block
    return values


def _unscaled(column: Column, table: Table) -> FeatureMatrix:
    """A date is a point on the line of time, and on three circles."""
    values = column.values(table[column.name])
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


def _width(column: Column) -> int:
    return 1 + 2 * len(_CYCLES) if column.kind == "date" else column.length


def _starts(columns: Sequence[Column]) -> NDArray[np.int64]:
    return np.cumsum([0, *map(_width, columns[:-1])])


def _owners(columns: Sequence[Column]) -> NDArray[np.int64]:
    """For each of the values that stand side by side, the column that it is from."""
    return np.repeat(np.arange(len(columns)), [_width(column) for column in columns])
