"""Keeping single values from ruining a model of labelled data, while losing nothing that the labels may depend on.

Rare positives often lie in a column's tail, and a target may be linear in a skewed column. So only very far values are
capped, and a column with a heavy tail is kept in its own units, with its normal scores as a further column.
"""

import math
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from sgc_dgl.learning.matrix import SPARSE_BELOW, FeatureMatrix
from sgc_dgl.learning.robust import RobustScaling

TAIL = 0.005
SAMPLE_ROWS = 50_000


def far_limits(rows: NDArray, widths: float) -> tuple[NDArray, NDArray]:
    """Where to cap each column.

    A value is far if it lies outside the range of all but a `TAIL` on either side, by `widths` times that range. On a
    side that has some, the cap is the last value that is not far.
    """
    ordered = np.sort(rows, axis=0).astype(np.float64)
    skipped = math.ceil(TAIL * len(ordered)) if len(ordered) >= 10 else 0
    low, high = ordered[skipped], ordered[-1 - skipped]
    reach = np.where(high > low, widths * (high - low), np.inf)
    is_low, is_high = ordered < low - reach, ordered > high + reach
    return (
        np.where(is_low.any(0), ordered.min(0, where=~is_low, initial=np.inf), low - reach),
        np.where(is_high.any(0), ordered.max(0, where=~is_high, initial=-np.inf), high + reach),
    )


class Taming(NamedTuple):
    """What `fit` learnt. For a matrix that is mostly zeros, `robust` does it all and the other fields are empty."""

    robust: RobustScaling
    middle: NDArray  # (F,) what a sentinel such as -999 becomes
    low: NDArray
    high: NDArray

    @classmethod
    def fit(cls, matrix: FeatureMatrix) -> "Taming":
        if sp.issparse(matrix) or 2 * np.count_nonzero(matrix) < matrix.size:
            return cls(RobustScaling.fit(sp.csr_array(matrix)), np.empty(0), np.empty(0), np.empty(0))
        robust = RobustScaling.fit(matrix)
        sample = matrix[:: math.ceil(len(matrix) / SAMPLE_ROWS)]
        is_sentinel = robust.missing(sample)
        middle = np.median(sample, 0)
        for column in np.flatnonzero(is_sentinel.any(0) & ~is_sentinel.all(0)):
            middle[column] = np.median(sample[~is_sentinel[:, column], column])
        return cls(robust, middle, *far_limits(np.where(is_sentinel, middle, sample), widths=1))

    @property
    def sources(self) -> NDArray:
        """The column that each column of the result was made from."""
        return np.concatenate([np.arange(self.robust.limits.shape[1]), self.robust.heavy])

    def apply(self, matrix: FeatureMatrix) -> FeatureMatrix:
        if not len(self.middle):
            capped = self.robust.transform(matrix)
            return capped if capped.size < SPARSE_BELOW * math.prod(capped.shape) else sp.csr_array(capped).toarray()
        matrix = matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
        is_sentinel = self.robust.missing(matrix)
        has_far_values = (matrix.min(0) < self.low).any() or (matrix.max(0) > self.high).any()
        if not (has_far_values or is_sentinel.any() or len(self.robust.heavy)):
            return matrix
        tamed = matrix.take(self.sources, 1)
        own, extra = np.hsplit(tamed, [matrix.shape[1]])
        np.copyto(own, self.middle, where=is_sentinel)
        for place, column in enumerate(self.robust.heavy):
            extra[:, place] = np.interp(own[:, column], self.robust.knots[place], self.robust.scores[place])
        own.clip(self.low.astype(own.dtype), self.high.astype(own.dtype), out=own)
        return tamed
