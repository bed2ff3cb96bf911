"""A scaling of numeric columns that no outlier, sentinel or heavy tail can ruin.

    1. NaN is missing, and so is a code such as -999 that lies far from the rest of its column. Both end as 0.
    2. Far values, in `fit` or later, are capped, so that they count as merely large.
    3. A column with a heavy tail is turned into normal scores. Others stay linear.
    4. Each column gets mean 0 and deviation 1.

A matrix that was sparse in `fit` takes only the first two steps, and so keeps its zeros and its units.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from sgc_dgl.learning import outliers

SAMPLE_ROWS = 10_000  # A longer dense matrix is fitted on this many rows.
LARGEST_SCORE = 10  # The deviations that a rare value in a nearly constant column may count for.
_CELLS_AT_ONCE = 2**16


class RobustScaling(NamedTuple):
    """What `fit` learnt, to apply to any rows with the same columns."""

    limits: NDArray  # (4, F): the fields of `outliers.Limits`
    mean: NDArray  # (F,), or empty for a sparse matrix
    factor: NDArray  # the same: 1 / deviation, and 0 for a constant column
    heavy: NDArray  # (H,) the columns with heavy tails
    knots: NDArray  # (H, K) their quantiles,
    scores: NDArray  # (H, K) and what those become

    @classmethod
    def fit(cls, matrix: NDArray | sp.csr_array, *, cap: float = outliers.FAR_IN_SPARSE) -> "RobustScaling":
        """Learn from an (N, F) matrix, in which NaN stands for a missing value.

        A sparse column is capped at `cap` times its typical entry.
        """
        if not isinstance(matrix, np.ndarray):
            none = np.empty((0, len(outliers.KNOT_SHARES)))
            limits = np.array(outliers.sparse_limits(matrix, cap))
            return cls(limits, mean=np.empty(0), factor=np.empty(0), heavy=np.empty(0, int), knots=none, scores=none)

        n_rows = len(matrix)
        sample = matrix
        if n_rows > SAMPLE_ROWS:
            sample = matrix[np.sort(np.random.RandomState(0).permutation(n_rows)[:SAMPLE_ROWS])]
        columns = [_fit_column(sample[:, column], matrix[:, column]) for column in range(matrix.shape[1])]
        curves = {place: column.curve for place, column in enumerate(columns) if column.curve is not None}
        curve_table = np.reshape(list(curves.values()), (len(curves), 2, len(outliers.KNOT_SHARES)))
        return cls(
            limits=np.reshape([column.limits for column in columns], (len(columns), 4)).T,
            mean=np.array([column.mean for column in columns]),
            factor=np.array([1 / column.deviation if column.deviation else 0.0 for column in columns]),
            heavy=np.array(list(curves), np.int64),
            knots=curve_table[:, 0],
            scores=curve_table[:, 1],
        )

    def transform(self, matrix: NDArray | sp.csr_array) -> NDArray | sp.csr_array:
        """A new, finite float32 matrix. It is sparse if the matrix in `fit` was, whichever this one is."""
        if len(self.mean) < self.limits.shape[1]:
            return self._capped(sp.csr_array(matrix))
        result = np.empty(matrix.shape, np.float32)
        rows_at_once = max(1024, _CELLS_AT_ONCE // max(matrix.shape[1], 1))
        for start in range(0, len(result), rows_at_once):
            rows = matrix[start : start + rows_at_once]
            dense = rows if isinstance(rows, np.ndarray) else rows.toarray()
            result[start : start + rows_at_once] = self._scaled(dense)
        return result

    def missing(self, matrix: NDArray) -> NDArray[np.bool_]:
        """Where a dense matrix has NaN, an infinity or a sentinel."""
        return _is_missing(matrix, outliers.Limits(*self.limits))

    def to_arrays(self) -> dict[str, NDArray]:
        return self._asdict()

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray]) -> "RobustScaling":
        return cls(*(arrays[name] for name in cls._fields))

    def _scaled(self, rows: NDArray) -> NDArray:
        limits = outliers.Limits(*self.limits)
        scaled = np.clip(rows, limits.low, limits.high)
        for column, knots, scores in zip(self.heavy, self.knots, self.scores, strict=True):
            scaled[:, column] = np.interp(rows[:, column], knots, scores)
        scaled -= self.mean
        scaled *= self.factor
        scaled[self.missing(rows)] = 0
        return scaled.clip(-LARGEST_SCORE, LARGEST_SCORE, out=scaled)

    def _capped(self, matrix: sp.csr_array) -> sp.csr_array:
        limits = outliers.Limits(*(limit[matrix.indices] for limit in self.limits))
        values = np.clip(matrix.data, limits.low, limits.high).astype(np.float32, copy=False)
        values[_is_missing(matrix.data, limits)] = 0
        capped = sp.csr_array((values, matrix.indices.copy(), matrix.indptr.copy()), shape=matrix.shape)
        capped.eliminate_zeros()
        return capped


class _Column(NamedTuple):
    limits: outliers.Limits
    mean: float
    deviation: float
    curve: tuple[NDArray, NDArray] | None = None


def _fit_column(sample: NDArray, whole: NDArray) -> _Column:
    ordered = _sorted_finite(sample)
    if not len(ordered) or ordered[0] == ordered[-1]:  # The sample may have missed a rare value.
        ordered = _sorted_finite(whole)
    if not len(ordered):
        return _Column(outliers.Limits(0, 0, 0, 0), mean=0, deviation=0)
    limits = outliers.dense_limits(ordered)
    ordered = ordered[~_is_missing(ordered, limits)]
    capped = ordered.clip(limits.low, limits.high)
    mean, deviation = _moments(capped)
    rounding = np.finfo(np.result_type(whole.dtype, np.float32)).eps * abs(mean) if whole.dtype.kind == "f" else 0
    if deviation <= rounding:
        return _Column(limits, mean, deviation=0)
    if not outliers.has_heavy_tail(capped, deviation):
        return _Column(limits, mean, deviation)
    curve = outliers.normal_scores(ordered)
    return _Column(limits, *_moments(np.interp(ordered, *curve)), curve)


def _sorted_finite(values: NDArray) -> NDArray:
    values = values.astype(np.float64)
    return np.sort(values[np.isfinite(values)])


def _moments(ordered: NDArray) -> tuple[float, float]:
    """The mean and the deviation, by way of a unit in which squares cannot overflow."""
    span = ordered[-1] - ordered[0]
    if not span:
        return ordered[0], 0
    shares = (ordered - ordered[0]) / span
    return ordered[0] + span * shares.mean(), span * shares.std()


def _is_missing(values: NDArray, limits: outliers.Limits) -> NDArray[np.bool_]:
    missing = (values < limits.lowest_code) | (values > limits.highest_code)
    missing[missing] = outliers.is_code(values[missing])
    return missing | ~np.isfinite(values)
