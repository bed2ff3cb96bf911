"""Features of any kind and width as a few hundred dense columns, each of about unit size.

Measurements stay columns of their own, since trees split on single columns. So do a few counts or categories. Many of
those, such as words, give their principal components, beside the commonest few and the number of entries in each row.
No label is read.
"""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sgc_dgl import filters
from sgc_dgl.learning.idf import document_frequency
from sgc_dgl.learning.matrix import FeatureMatrix, as_dense
from sgc_dgl.learning.scaling import Scaled, Scaling
from sgc_dgl.learning.svd import smoothed_svd
from sgc_dgl.tasks.nodes.budget import SearchBudget
from sgc_dgl.tasks.nodes.graph import GraphViews

FEW_COUNTS = 96
COMMONEST_COUNTS = 16
MOSTLY_FILLED = 0.9


@dataclass(frozen=True)
class Reduction:
    """The principal components of some columns."""

    columns: NDArray
    scaling: Scaling
    components: Tensor  # (columns, d), the leading one first
    entry_scaling: Scaling  # of the log of the number of entries in a row

    @classmethod
    def fit(
        cls, graph: GraphViews, matrix: FeatureMatrix, columns: NDArray, scaling_name: str, rank: int, seed: int
    ) -> "Reduction":
        chosen = _columns(matrix, columns)
        scaling = Scaling.fit(scaling_name, chosen)
        features = Scaled(chosen, scaling, graph.device)
        components, reduced = smoothed_svd(graph.given, features, filters.sgc(0), rank, seed=seed, steps=2)
        size = (reduced.norm() / reduced.numel() ** 0.5).clamp_min(1e-12)
        return cls(columns, scaling, components.flip(1) / size, Scaling.fit("standard", _log_entries(chosen)))


@dataclass(frozen=True)
class Projection:
    """The kept columns come first, and then the reduction's."""

    kept: NDArray
    scaling: Scaling
    reduction: Reduction | None
    linear_range: float = 3.0  # Past this many deviations a column is about logarithmic, or it would drown the others.

    @classmethod
    def fit(cls, graph: GraphViews, matrix: FeatureMatrix, budget: SearchBudget, seed: int) -> "Projection":
        filled = document_frequency(matrix)
        is_measurement = filled > MOSTLY_FILLED * matrix.shape[0]
        measurements, counts = np.flatnonzero(is_measurement), np.flatnonzero(~is_measurement)
        kept, reduction = np.arange(matrix.shape[1]), None
        if len(measurements) > budget.max_measurements:
            kept, reduction = (
                kept[:0],
                Reduction.fit(graph, matrix, kept, "standard", max(budget.components, 128), seed),
            )
        elif len(counts) > FEW_COUNTS:
            commonest = counts[np.argsort(-filled[counts], kind="stable")[:COMMONEST_COUNTS]]
            kept = np.union1d(measurements, commonest)
            reduction = Reduction.fit(graph, matrix, counts, "tfidf", budget.components, seed)
        return cls(kept, Scaling.fit("standard", as_dense(_columns(matrix, kept))), reduction)

    @property
    def width(self) -> int:
        return len(self.kept) + (0 if self.reduction is None else 1 + self.reduction.components.shape[1])

    def apply(self, matrix: FeatureMatrix, device: torch.device) -> Tensor:
        """(N, width)."""
        kept, reduction = self._compressed(as_dense(_columns(matrix, self.kept)), self.scaling, device), self.reduction
        if reduction is None:
            return kept
        chosen = _columns(matrix, reduction.columns)
        reduced = Scaled(chosen, reduction.scaling, device).times(reduction.components.to(device))
        return torch.cat([kept, self._compressed(_log_entries(chosen), reduction.entry_scaling, device), reduced], 1)

    def _compressed(self, matrix: NDArray, scaling: Scaling, device: torch.device) -> Tensor:
        standard = Scaled(matrix, scaling, device).dense
        assert standard is not None
        return standard.div_(self.linear_range).asinh_().mul_(self.linear_range)


def _log_entries(matrix: FeatureMatrix) -> NDArray:
    entries = np.count_nonzero(matrix, 1) if isinstance(matrix, np.ndarray) else np.diff(matrix.indptr)
    return np.log1p(entries, dtype=np.float32)[:, None]


def _columns(matrix: FeatureMatrix, columns: NDArray) -> FeatureMatrix:
    """`columns` is sorted, so all of them is the matrix itself."""
    return matrix if len(columns) == matrix.shape[1] else matrix[:, columns]
