"""Fitting the word weights: one linear support vector machine for each class against the rest.

On text its loss is a point or so more accurate than the logistic one.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from sgc_dgl.graph import Operator
from sgc_dgl.learning.losses import SquaredHinge
from sgc_dgl.learning.matrix import SparseRows
from sgc_dgl.learning.solver import Design, Linear, fit_linear
from sgc_dgl.propagation import propagate
from sgc_dgl.tasks.text.documents import Examples
from sgc_dgl.tasks.text.model import WordWeights, document_rows, word_importance

PROBES = 16
CLASSES_AT_ONCE = 64
COLUMN_ENERGY = 0.01  # of a row's variance. This sets the bias's pace beside the weights', and converges best.


class GraphFilter(NamedTuple):
    operator: Operator
    hop_weights: Sequence[float]


class TrainingSet:
    """Examples, ready to be fitted with any penalty. Each class from 0 up must have one."""

    def __init__(self, examples: Examples, graph_filter: GraphFilter | None, seed: int) -> None:
        self._importance = word_importance(examples.counts, examples.classes)
        self._classes, self._weights = torch.from_numpy(examples.classes), torch.from_numpy(examples.weights)
        self._filter = graph_filter
        self._n_words = examples.counts.shape[1]
        self._n_nodes = self._n_words if graph_filter is None else graph_filter.operator.num_nodes

        rows = document_rows(examples.counts, self._importance)
        rows.resize(len(self._classes), self._n_nodes)
        self._by_document = SparseRows(rows, torch.device("cpu"))
        self._by_node = SparseRows(sp.csr_array(rows.T), torch.device("cpu"))

        # Random signs estimate the variance of the filtered rows, which lets one l2 suit every filter.
        probes = torch.from_numpy(np.random.RandomState(seed).choice([-1, 1], (len(self._classes), PROBES))).float()
        self.variance = max(float(self._backward(probes.T).square().sum()) / probes.numel(), 1e-6)

    def fit(self, l2: float, tick: Callable[[], object]) -> WordWeights:
        """Fit with the penalty `l2`, which stands beside the mean loss over rows of variance 1."""
        energy = self._weights.new_full((self._n_nodes,), COLUMN_ENERGY * self.variance)
        design = Design(self._forward, self._backward, lambda: energy)
        weights, biases = [], []
        for labels in torch.arange(int(self._classes.max()) + 1).split(CLASSES_AT_ONCE):
            signs = torch.where(labels[:, None] == self._classes, 1, -1).float()
            start = Linear(signs.new_zeros(len(labels), self._n_nodes), signs.mean(1, keepdim=True))
            fitted = fit_linear(design, SquaredHinge(signs, self._weights), l2 * self.variance, start=start, tick=tick)
            weight = self._filtered(fitted.weight.T)
            mean_score = (self._by_document @ weight).mean(0)
            weights.append(weight[: self._n_words])
            biases.append(fitted.bias[:, 0] - mean_score)
        return WordWeights(self._importance, torch.cat(weights, 1).numpy(), torch.cat(biases).numpy())

    def _forward(self, weight: Tensor) -> Tensor:
        """The product with the filtered rows, less their mean. Centred, they converge in fewer steps."""
        scores = (self._by_document @ self._filtered(weight.T)).T.contiguous()
        return scores.sub_(scores.mean(1, keepdim=True))

    def _backward(self, gradient: Tensor) -> Tensor:
        """The transpose of `_forward`. S is symmetric, so the filter is its own."""
        centred = gradient - gradient.mean(1, keepdim=True)
        return self._filtered(self._by_node @ centred.T).T

    def _filtered(self, weight: Tensor) -> Tensor:
        if self._filter is None:
            return weight
        return propagate(self._filter.operator, weight.contiguous(), self._filter.hop_weights)
