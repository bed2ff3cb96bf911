"""Heavy-tailed numbers once more, in their own units.

Normal scores are safe to measure distances with, but a label may be linear in the column itself, or lie in its tail.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sgc_dgl.learning.outliers import Limits
from sgc_dgl.learning.robust import RobustScaling
from sgc_dgl.learning.taming import SAMPLE_ROWS, far_limits


class Tails(NamedTuple):
    places: NDArray  # (T,) the columns that the robust scaling bends or cuts short
    low: NDArray  # Only values far beyond nearly all others are capped.
    high: NDArray
    middle: NDArray
    deviation: NDArray

    @classmethod
    def none(cls) -> "Tails":
        return cls(np.empty(0, np.int64), *np.empty((4, 0)))

    @classmethod
    def fit(cls, values: NDArray, scaling: RobustScaling, may_have_tail: NDArray[np.bool_]) -> "Tails":
        sample = values[:: math.ceil(len(values) / SAMPLE_ROWS)].astype(np.float64)
        sample = np.where(scaling.missing(sample), np.nan, sample)
        candidates = np.flatnonzero(may_have_tail & ~np.isnan(sample).all(axis=0))
        if not len(candidates):
            return cls.none()
        sample = sample[:, candidates]
        middle = np.nanmedian(sample, axis=0)
        sample = np.where(np.isnan(sample), middle, sample)

        usual_low, usual_high = far_limits(sample, widths=0)
        low, high = far_limits(sample, widths=1)
        kept = Limits(*scaling.limits[:, candidates])
        is_cut_short = (usual_low < kept.low) | (usual_high > kept.high)
        width = usual_high - usual_low  # It is infinite for a column that is nearly constant.
        has_tail = np.isfinite(width) & (is_cut_short | np.isin(candidates, scaling.heavy))

        low, high, middle, width = (array[has_tail] for array in (low, high, middle, width))
        shares = (sample[:, has_tail].clip(low, high) - middle) / width  # Their squares cannot overflow.
        return cls(candidates[has_tail], low, high, middle, deviation=width * shares.std(axis=0))

    def transform(self, values: NDArray, is_missing: NDArray[np.bool_]) -> NDArray[np.float32]:
        scaled = (values[:, self.places].clip(self.low, self.high) - self.middle) / self.deviation
        return np.where(is_missing[:, self.places], 0, scaled).astype(np.float32)
