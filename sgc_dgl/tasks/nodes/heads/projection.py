"""Features of any kind and width as a few hundred dense columns, each of about unit size.

Measurements stay columns of their own, since trees split on single columns. So do a few counts or categories. Many of
those, such as words, give their leading principal directions, beside the commonest few and the number of entries in
each row. No label is read.
"""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sgc_dgl import filters
from sgc_dgl.learning.matrix import FeatureMatrix
from sgc_dgl.learning.scaling import Scaled, Scaling
from sgc_dgl.learning.svd import smoothed_svd
from sgc_dgl.tasks.nodes.features import Inputs

MANY_NODES = 400_000  # Past this, memory sets the widths.
MAX_MEASUREMENTS, MAX_MEASUREMENTS_IF_MANY = 512, 128
DIRECTIONS, DIRECTIONS_IF_MANY = 256, 64
FEW_COUNTS = 96
COMMONEST_COUNTS = 16
MOSTLY_FILLED = 0.9


class Reduction(NamedTuple):
    """The leading directions of some columns."""

    columns: NDArray
    scaling: Scaling
    directions: Tensor  # (columns, d), the leading one first
    entry_scaling: Scaling  # of the log of the number of entries in a row

    @classmethod
    def fit(cls, inputs: Inputs, columns: NDArray, scaling_name: str, rank: int, seed: int) -> "Reduction":
        matrix = _columns(inputs.matrix, columns)
        scaling = Scaling.fit(scaling_name, matrix)
        features = Scaled(matrix, scaling, inputs.device)
        directions, reduced = smoothed_svd(inputs.links.given, features, filters.sgc(0), rank, seed=seed, steps=2)
        size = (reduced.norm() / reduced.numel() ** 0.5).clamp_min(1e-12)
        return cls(columns, scaling, directions.flip(1) / size, Scaling.fit("standard", _log_entries(matrix)))

    def apply(self, inputs: Inputs) -> Tensor:
        matrix = _columns(inputs.matrix, self.columns)
        reduced = Scaled(matrix, self.scaling, inputs.device).times(self.directions.to(inputs.device))
        return torch.cat([_softened(_log_entries(matrix), self.entry_scaling, inputs.device), reduced], 1)


class Projection(NamedTuple):
    """The kept columns come first, and then the reduction's."""

    n_features: int
    kept: NDArray
    scaling: Scaling
    reduction: Reduction | None

    @classmethod
    def fit(cls, inputs: Inputs, seed: int) -> "Projection":
        n_rows, n_features = inputs.matrix.shape
        has_many_nodes = n_rows > MANY_NODES
        rank = DIRECTIONS_IF_MANY if has_many_nodes else DIRECTIONS
        filled, negative = _entries_by_column(inputs.matrix)
        is_measurement = (negative > 0) | (filled > MOSTLY_FILLED * n_rows)
        measurements, counts = np.flatnonzero(is_measurement), np.flatnonzero(~is_measurement)

        kept, reduction = np.arange(n_features), None
        if len(measurements) > (MAX_MEASUREMENTS_IF_MANY if has_many_nodes else MAX_MEASUREMENTS):
            kept, reduction = kept[:0], Reduction.fit(inputs, kept, "standard", max(rank, 128), seed)
        elif len(counts) > FEW_COUNTS:
            commonest = counts[np.argsort(-filled[counts], kind="stable")[:COMMONEST_COUNTS]]
            kept, reduction = np.union1d(measurements, commonest), Reduction.fit(inputs, counts, "tfidf", rank, seed)
        return cls(n_features, kept, Scaling.fit("standard", _dense_columns(inputs.matrix, kept)), reduction)

    @property
    def width(self) -> int:
        return len(self.kept) + (0 if self.reduction is None else 1 + self.reduction.directions.shape[1])

    def apply(self, inputs: Inputs) -> Tensor:
        """(N, width)."""
        kept = _softened(_dense_columns(inputs.matrix, self.kept), self.scaling, inputs.device)
        return kept if self.reduction is None else torch.cat([kept, self.reduction.apply(inputs)], 1)

    def trace_back(self, importances: Tensor) -> Tensor:
        """Share out the importances of the first projected columns among the (F,) features that they were made of."""
        importances = torch.nn.functional.pad(importances.cpu(), (0, self.width - len(importances)))
        traced = importances.new_zeros(self.n_features)
        traced[self.kept] = importances[: len(self.kept)]
        if self.reduction is not None:
            loadings = torch.nn.functional.normalize(self.reduction.directions.cpu(), dim=0).square()
            traced[self.reduction.columns] += loadings @ importances[len(self.kept) + 1 :]
        return traced


def _softened(matrix: NDArray, scaling: Scaling, device: torch.device) -> Tensor:
    """Standardised, and about logarithmic past three deviations, where a rare entry would drown the others."""
    standard = Scaled(matrix, scaling, device).dense
    assert standard is not None
    return standard.div_(3).asinh_().mul_(3)


def _entries_by_column(matrix: FeatureMatrix) -> tuple[NDArray, NDArray]:
    """How many entries are not zero, and how many are negative."""
    if isinstance(matrix, np.ndarray):
        return np.count_nonzero(matrix, 0), np.count_nonzero(matrix < 0, 0)
    width = matrix.shape[1]
    return np.bincount(matrix.indices, minlength=width), np.bincount(matrix.indices[matrix.data < 0], minlength=width)


def _log_entries(matrix: FeatureMatrix) -> NDArray:
    entries = np.count_nonzero(matrix, 1) if isinstance(matrix, np.ndarray) else np.diff(matrix.indptr)
    return np.log1p(entries, dtype=np.float32)[:, None]


def _columns(matrix: FeatureMatrix, columns: NDArray) -> FeatureMatrix:
    """`columns` is sorted, so all of them is the matrix itself."""
    return matrix if len(columns) == matrix.shape[1] else matrix[:, columns]


def _dense_columns(matrix: FeatureMatrix, columns: NDArray) -> NDArray:
    chosen = _columns(matrix, columns)
    return chosen if isinstance(chosen, np.ndarray) else chosen.toarray()
