"""The one transformer of numbers. It changes no value on a guess, but offers two views of a column.

linear   The column itself, or standardised. A label may be linear in it, or depend on its rare extremes.
ranks    A rising map that makes the column about normal. There, -999 and a typo of 1e9 are merely the least and the
         greatest value, and the others keep their detail.

A column gets the second only where its tails are heavy. A wide matrix that is mostly zero, such as word
counts, keeps its zeros: its entries are either as they are, or all replaced by their ranks.
"""

import math
from dataclasses import dataclass, field, replace

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.special import ndtri

from sgc_dgl.learning.matrix import FeatureMatrix, as_dense, is_mostly_zero, values

WIDE = 32  # From this many columns on, a matrix that is mostly zero keeps its zeros.
SAMPLE_SIZE = 20_000  # The rows, or the entries of a sparse matrix, that the views are fitted on.
KNOTS = 64
TAIL = 0.03  # The share of a column's distinct values at each end.
HEAVY = 0.75  # Tails are heavy if clipping them would leave less than this share of the deviation.
ALIKE = 0.95  # The correlation above which a column's two views say the same.
SPARSE_RANGE = 5  # Entries are worth ranking if their root mean square is this many times their lower quartile.
_CELLS_AT_ONCE = 2**16


@dataclass(frozen=True)
class Caps:
    """What a model of an earlier release did to its inputs. No new model has any."""

    low: NDArray  # (O,) The limits of each linear output's input.
    high: NDArray
    markers: NDArray  # A value of one of these sizes is missing,
    usual: NDArray  # (2, F) unless it lies in its column's range here.


@dataclass(frozen=True)
class NumericTransformer:
    """Maps F columns to O outputs. The first F are each column's ranks if it has any, and otherwise its linear view."""

    sources: NDArray  # (O,) The column that each output is made from.
    offset: NDArray  # (O,) A linear output is `(value - offset) * scale`.
    scale: NDArray
    fill: NDArray  # (O,) The output for a missing value.
    curves: dict[int, NDArray] = field(default_factory=dict)  # (2, K) knots, and their outputs, by output.
    keeps_zeros: bool = False
    entry_curve: NDArray | None = None  # The ranks of the entries, where zeros are kept,
    ranks_entries: bool = False  # and whether they are used.
    caps: Caps | None = None

    @classmethod
    def fit(cls, matrix: FeatureMatrix, *, standardize: bool, keeps_zeros: bool | None = None) -> "NumericTransformer":
        """Learn both views from an (N, F) matrix, in which NaN and infinities are missing values."""
        width = matrix.shape[1]
        if width >= WIDE and is_mostly_zero(matrix) if keeps_zeros is None else keeps_zeros:
            unchanged = np.arange(width), np.zeros(width), np.ones(width), np.zeros(width)
            return cls(*unchanged, keeps_zeros=True, entry_curve=_entry_curve(matrix))
        columns = [np.sort(column[np.isfinite(column)]).astype(np.float64) for column in _sample(matrix).T]
        mean, deviation = np.array([_moments(column, matrix.dtype) for column in columns]).T
        curves = {}
        for place in np.flatnonzero(deviation):
            curve = _rank_curve(columns[place], mean[place], deviation[place])
            if curve is not None:
                curves[int(place)] = curve
        sources = np.array([*range(width), *curves])
        offset, scale = mean[sources], np.divide(1, deviation, out=np.zeros(width), where=deviation > 0)[sources]
        if not standardize:
            offset[:width], scale[:width] = 0, 1
        return cls(sources, offset, scale, np.zeros(len(sources)), curves)

    @property
    def n_columns(self) -> int:
        return int(self.sources.max()) + 1

    @property
    def has_ranks(self) -> bool:
        return bool(self.curves) or self.entry_curve is not None

    def ranks_only(self) -> "NumericTransformer":
        """The same without the linear view of whatever has ranks."""
        first = {name: getattr(self, name)[: self.n_columns] for name in ("sources", "offset", "scale", "fill")}
        return replace(self, **first, ranks_entries=self.entry_curve is not None)

    def transform(self, matrix: FeatureMatrix) -> FeatureMatrix:
        """The (N, O) outputs, all finite. They may be `matrix` itself."""
        changes = self.curves or self.ranks_entries or self.caps or self.offset.any() or (self.scale != 1).any()
        if not changes and np.isfinite(values(matrix)).all():
            return matrix
        if self.keeps_zeros:
            entries = self._transform_entries(sp.csr_array(matrix))
            return entries if sp.issparse(matrix) else entries.toarray()
        outputs = np.empty((matrix.shape[0], len(self.sources)), np.result_type(matrix.dtype, np.float32))
        step = max(1024, _CELLS_AT_ONCE // len(self.sources))
        for start in range(0, len(outputs), step):
            rows = matrix[start : start + step]
            outputs[start : start + step] = self._transform_rows(as_dense(rows))
        return outputs

    def is_missing(self, cells: NDArray, columns: NDArray | slice = slice(None)) -> NDArray[np.bool_]:
        """Where `cells`, which are from `columns`, hold no value."""
        missing = ~np.isfinite(cells)
        if self.caps is not None:
            lowest, highest = self.caps.usual[:, columns]
            is_unusual = (cells < lowest) | (cells > highest)
            missing[is_unusual] |= np.isin(np.abs(cells[is_unusual]), self.caps.markers)
        return missing

    def _transform_rows(self, rows: NDArray) -> NDArray:
        inputs = rows[:, self.sources]
        missing = self.is_missing(inputs, self.sources)
        inputs = np.where(missing, self.offset, inputs)
        linear = inputs if self.caps is None else inputs.clip(self.caps.low, self.caps.high)
        outputs = (linear - self.offset) * self.scale
        for place, curve in self.curves.items():
            outputs[:, place] = np.interp(inputs[:, place], *curve)
        return np.where(missing, self.fill, outputs)

    def _transform_entries(self, matrix: sp.csr_array) -> sp.csr_array:
        entries, columns = matrix.data, matrix.indices
        missing = self.is_missing(entries, columns)
        if self.caps is not None:
            entries = entries.clip(self.caps.low[columns], self.caps.high[columns])
        if self.ranks_entries and self.entry_curve is not None:
            entries = np.interp(entries, *self.entry_curve)
        entries = np.where(missing, 0, entries).astype(np.float32)
        outputs = sp.csr_array((entries, columns.copy(), matrix.indptr.copy()), shape=matrix.shape)
        outputs.eliminate_zeros()
        return outputs


def _sample(matrix: FeatureMatrix) -> NDArray:
    """Some dense rows. They hold each column's least and greatest value, however rare that is."""
    dense = as_dense(matrix)
    if len(dense) <= SAMPLE_SIZE:
        return dense
    rows = np.sort(np.random.RandomState(0).permutation(len(dense))[:SAMPLE_SIZE])
    return np.vstack([dense[rows], np.fmin.reduce(dense), np.fmax.reduce(dense)])


def _moments(ordered: NDArray, dtype: np.dtype) -> tuple[float, float]:
    """The mean and the deviation, by way of a unit in which squares cannot overflow. Mere rounding is no deviation."""
    if not len(ordered) or ordered[0] == ordered[-1]:
        return ordered[0] if len(ordered) else 0.0, 0.0
    span = ordered[-1] - ordered[0]
    shares = (ordered - ordered[0]) / span
    mean, deviation = ordered[0] + span * shares.mean(), span * shares.std()
    return mean, 0.0 if dtype.kind == "f" and deviation <= np.finfo(dtype).eps * abs(mean) else deviation


def _rank_curve(ordered: NDArray, mean: float, deviation: float) -> NDArray | None:
    """The knots and the standardised outputs of a column's ranks. None if its tails are not heavy."""
    distinct, counts = np.unique(ordered, return_counts=True)
    linear, scores = (distinct - mean) / deviation, ndtri(_mid_ranks(counts))
    in_tail = min(math.ceil(TAIL * len(distinct)), (len(distinct) - 1) // 2)
    covariance = np.cov([linear, scores, linear.clip(linear[in_tail], linear[-1 - in_tail])], fweights=counts, ddof=0)
    if covariance[2, 2] >= HEAVY**2 or covariance[0, 1] >= ALIKE * covariance[1, 1] ** 0.5:
        return None
    knots = _evenly_spaced(scores)
    outputs = np.interp(ordered, distinct[knots], scores[knots])
    return np.array([distinct[knots], (scores[knots] - outputs.mean()) / outputs.std()])


def _entry_curve(matrix: FeatureMatrix) -> NDArray | None:
    """A curve through zero that gives each entry its rank among those of its sign. None if all are of like size."""
    stored = values(matrix).ravel()
    sample = stored[:: int(np.count_nonzero(stored)) // SAMPLE_SIZE | 1]
    sample = np.append(sample, [np.fmin.reduce(stored, initial=0), np.fmax.reduce(stored, initial=0)])
    sample = sample[np.isfinite(sample) & (sample != 0)].astype(np.float64)
    if not len(sample) or np.mean((sample / np.quantile(abs(sample), 0.25)) ** 2) <= SPARSE_RANGE**2:
        return None
    parts = [np.zeros((2, 1))]
    for sign in -1, 1:
        sizes, counts = np.unique(sign * sample[sign * sample > 0], return_counts=True)
        if len(sizes):
            knots = _evenly_spaced(_mid_ranks(counts))
            parts.append(sign * np.array([sizes[knots], _mid_ranks(counts)[knots]]))
    curve = np.hstack(parts)
    return curve[:, curve[0].argsort()]


def _mid_ranks(counts: NDArray) -> NDArray:
    """For each distinct value, the share of all values that lie below its middle."""
    return (counts.cumsum() - counts / 2) / counts.sum()


def _evenly_spaced(rising: NDArray) -> NDArray:
    """The places of up to `KNOTS` of these, with the first and the last."""
    return np.unique(rising.searchsorted(np.linspace(rising[0], rising[-1], KNOTS)))
