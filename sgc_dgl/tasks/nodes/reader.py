"""From a matrix, a DataFrame or nothing to the features that the heads read, in the same way at every call."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp
from numpy.typing import NDArray

from sgc_dgl.learning.columns.cells import Columns
from sgc_dgl.learning.columns.copies import label_copies
from sgc_dgl.learning.columns.encoder import ColumnEncoder
from sgc_dgl.learning.columns.inference import read_columns
from sgc_dgl.learning.matrix import FeatureMatrix, Features, as_dense, check_features, is_table
from sgc_dgl.learning.numeric import NumericTransformer


@dataclass(frozen=True)
class FeatureReader:
    """What `fit` learnt about `feat`: a matrix has a `transformer`, a DataFrame an `encoder`, and None neither."""

    transformer: NumericTransformer | None = None
    encoder: ColumnEncoder | None = None
    names: list[str] | None = None  # of all the DataFrame's columns
    ranges: NDArray | None = None  # (2, F) within which each column of the matrix is held

    @classmethod
    def fit(cls, feat: Features | None) -> tuple["FeatureReader", FeatureMatrix | None]:
        """Return the reader, and what it makes of `feat`."""
        if feat is None:
            return cls(), None
        if is_table(feat):
            table = read_columns(feat)
            reader = cls(encoder=ColumnEncoder(keep_tails=True).fit(table), names=list(table.cells))
            return reader, reader.read(table) if reader.has_features else None
        matrix = check_features(feat)
        transformer = NumericTransformer.fit(matrix, standardize=False)
        return cls(transformer), transformer.transform(matrix)

    @property
    def has_features(self) -> bool:
        return self.transformer is not None or bool(self.encoder and self.encoder.kinds_)

    @property
    def has_ranks(self) -> bool:
        return any(part is not None and part.has_ranks for part in (self.transformer, self.encoder))

    def ranks_only(self) -> "FeatureReader":
        if self.encoder is not None:
            return replace(self, encoder=self.encoder.ranks_only())
        return replace(self, transformer=self.transformer and self.transformer.ranks_only())

    def without_extrapolation(self, columns: list[str | int], matrix: FeatureMatrix) -> "FeatureReader":
        """Hold some columns within their range in `matrix`.

        A column that showed no effect on held-out nodes still has a small weight, which is noise. Far outside its
        range, as next year's dates are, that weight would decide the prediction.
        """
        if not columns:
            return self
        outputs = np.concatenate([self.outputs_by_column()[column] for column in columns])
        ranges = np.array([[-np.inf], [np.inf]], matrix.dtype).repeat(matrix.shape[1], 1)
        for limits, extremes in zip(ranges, (matrix.min(0), matrix.max(0)), strict=True):
            limits[outputs] = np.ravel(as_dense(extremes))[outputs]
        return replace(self, ranges=ranges)

    def read(self, feat: Any, rows: NDArray | None = None) -> FeatureMatrix:
        """The matrix of a reader that `has_features`, or some of its rows."""
        if feat is None:
            raise ValueError("feat is None, but this model was fitted with features. Pass the same columns.")
        if self.encoder is not None:
            table = Columns.of(feat, self.encoder.kinds_) if is_table(feat) else self._as_table(feat)
            matrix = self.encoder.transform(table if rows is None else table.take(rows))
        else:
            assert self.transformer is not None
            matrix = check_features(feat)
            _check_width(matrix, self.transformer.n_columns)
            matrix = self.transformer.transform(matrix if rows is None else matrix[rows])
        if self.ranges is None:
            return matrix
        if isinstance(matrix, np.ndarray):
            return matrix.clip(*self.ranges)
        low, high = (limits[matrix.indices] for limits in self.ranges)
        return sp.csr_array((matrix.data.clip(low, high), matrix.indices, matrix.indptr), shape=matrix.shape)

    def outputs_by_column(self) -> dict[str | int, NDArray]:
        """Where each column that the user gave stands in the matrix, by its name or its place."""
        if self.encoder is not None:
            return {name: np.arange(place.start, place.stop) for name, place in self.encoder.slices_.items()}
        if self.transformer is None:
            return {}
        sources = self.transformer.sources
        return dict(enumerate(np.split(sources.argsort(kind="stable"), np.bincount(sources).cumsum()[:-1])))

    def label_copies(self, feat: Features | None, labels: NDArray, nodes: NDArray, numeric: bool) -> list[str]:
        """The DataFrame's feature columns that alone give the `labels` of `nodes`."""
        if self.encoder is None or labels.ndim > 1:
            return []
        table = Columns.of(feat, self.encoder.kinds_).take(nodes)
        copies = label_copies(table, labels, np.arange(len(nodes)), numeric=numeric)
        return [name for name in copies if name in self.encoder.kinds_]

    def _as_table(self, feat: Features) -> Columns:
        """A matrix has no names, so its columns are taken in the order of the DataFrame that `fit` was given."""
        matrix, names = as_dense(check_features(feat)), self.names or []
        _check_width(matrix, len(names))
        return Columns(dict(zip(names, map(pa.array, matrix.T), strict=True)), len(matrix))


def _check_width(matrix: FeatureMatrix, width: int) -> None:
    if matrix.shape[1] != width:
        raise ValueError(f"feat must have the {width:,} columns that fit was given, but has {matrix.shape[1]:,}.")
