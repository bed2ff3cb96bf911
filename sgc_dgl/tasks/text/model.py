"""The model: `scores = X (sum_i c[i] S^i W)[words] + b`, where a row of X is a document's weighted words.

The filter acts on the thin weights W, one row a node, and never on the features, so nothing is node by node. A
document only reads from its words. So a new one is scored exactly as a training one was, and without the graph.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from numpy.typing import NDArray
from torch import Tensor

from sgc_dgl.graph import Operator
from sgc_dgl.learning.matrix import SparseRows
from sgc_dgl.propagation import propagate
from sgc_dgl.tasks.text.svm import Features, fit_svm

PRIOR_DOCUMENTS = 2  # A word's classes are counted as if it also stood in this many average documents.
LEAST_RELEVANCE = 0.1
PROBES = 16
CLASSES_AT_ONCE = 64


class Filter(NamedTuple):
    operator: Operator
    hop_weights: Sequence[float]


class Model(NamedTuple):
    importance: NDArray  # (words,)
    weight: NDArray  # (words, C), already filtered
    bias: NDArray  # (C,)

    def scores(self, counts: sp.csr_array) -> NDArray:
        return document_rows(counts, self.importance) @ self.weight + self.bias


def document_rows(counts: sp.csr_array, importance: NDArray) -> sp.csr_array:
    """`(1 + log count) * importance`, with each row that has a word given length 1."""
    weighted = (1 + np.log(counts.data)) * importance[counts.indices]
    documents = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
    weighted /= np.sqrt(np.bincount(documents, weighted**2))[documents]
    return sp.csr_array((weighted, counts.indices, counts.indptr), shape=counts.shape)


def word_importance(counts: sp.csr_array, classes: NDArray) -> NDArray:
    """Inverse document frequency, times the root of how far a word's classes diverge from those of all documents."""
    n_documents, n_words = counts.shape
    prior = np.bincount(classes) / n_documents
    holding = np.bincount(counts.indices, minlength=n_words)
    divergence = np.zeros(n_words)
    for label, share in enumerate(prior):
        in_class = np.bincount(counts[classes == label].indices, minlength=n_words)
        chance = (in_class + PRIOR_DOCUMENTS * share) / (holding + PRIOR_DOCUMENTS)
        divergence += chance * np.log(chance / share)
    idf = 1 + np.log((1 + n_documents) / (1 + holding))
    return (idf * np.sqrt(divergence + LEAST_RELEVANCE)).astype(np.float32)


class Problem:
    """Labelled documents, ready to be fitted with any penalty. Each class from 0 up must have a document."""

    def __init__(self, counts: sp.csr_array, classes: NDArray, smoothing: Filter | None, seed: int) -> None:
        self.importance, self.smoothing = word_importance(counts, classes), smoothing
        self.classes, self.n_words = torch.from_numpy(classes), counts.shape[1]
        rows = document_rows(counts, self.importance)
        by_document, by_word = (SparseRows(sp.csr_array(each), torch.device("cpu")) for each in (rows, rows.T))
        n_nodes = self.n_words if smoothing is None else smoothing.operator.num_nodes

        def transposed_times(gradient: Tensor) -> Tensor:  # S is symmetric, so the filter is its own transpose.
            return self._filtered(torch.nn.functional.pad(by_word @ gradient, (0, 0, 0, n_nodes - self.n_words)))

        # Random signs estimate the variance of the filtered rows, which lets one l2 suit every filter.
        probes = torch.from_numpy(np.random.RandomState(seed).choice([-1, 1], (len(classes), PROBES))).float()
        variance = float(transposed_times(probes - probes.mean(0)).square().sum()) / probes.numel()
        self.features = Features(
            lambda weight: by_document @ self._filtered(weight), transposed_times, n_nodes, max(variance, 1e-6)
        )

    def solve(self, l2: float, tick: Callable[[], object]) -> Model:
        """Fit with the penalty `l2`, which stands beside the mean loss over rows of variance 1."""
        weights, biases = [], []
        for labels in torch.arange(int(self.classes.max()) + 1).split(CLASSES_AT_ONCE):
            signs = torch.where(self.classes[:, None] == labels, 1, -1).float()
            weight, bias = fit_svm(self.features, signs, l2 * self.features.variance, tick)
            weights.append(self._filtered(weight)[: self.n_words])
            biases.append(bias)
        return Model(self.importance, torch.cat(weights, 1).numpy(), torch.cat(biases).numpy())

    def _filtered(self, weight: Tensor) -> Tensor:
        if self.smoothing is None:
            return weight
        return propagate(self.smoothing.operator, weight, self.smoothing.hop_weights)
