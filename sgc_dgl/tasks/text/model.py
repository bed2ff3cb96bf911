"""The model: `scores = X (sum_i c[i] S^i W)[words] + b`, where a row of X is a document's weighted words.

The filter acts on the thin weights W, one row a node, and never on the features, so nothing is node by node. A
document only reads from its words. So a new one is scored exactly as a training one was, and without the graph.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from sgc_dgl.learning.idf import document_frequency, inverse_document_frequency

PRIOR_DOCUMENTS = 2  # A word's classes are counted as if it also stood in this many average documents.
LEAST_RELEVANCE = 0.1


class WordWeights(NamedTuple):
    importance: NDArray  # (words,)
    weight: NDArray  # (words, C), already filtered
    bias: NDArray  # (C,)

    def scores(self, counts: sp.csr_array) -> NDArray:
        return document_rows(counts, self.importance) @ self.weight + self.bias

    def sharpened(self, sharpness: float) -> "WordWeights":
        return WordWeights(self.importance, self.weight * sharpness, self.bias * sharpness)


def document_rows(counts: sp.csr_array, importance: NDArray) -> sp.csr_array:
    """`(1 + log count) * importance`, with each row that has a word given length 1."""
    weighted = (1 + np.log(counts.data)) * importance[counts.indices]
    documents = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
    lengths = np.sqrt(np.bincount(documents, weighted**2))
    weighted /= lengths[documents]
    return sp.csr_array((weighted, counts.indices, counts.indptr), shape=counts.shape)


def word_importance(counts: sp.csr_array, classes: NDArray) -> NDArray:
    """Inverse document frequency, times the root of how far a word's classes diverge from those of all documents."""
    class_shares = np.bincount(classes) / len(classes)
    frequency = document_frequency(counts)
    divergence = np.zeros(counts.shape[1])
    for label, share in enumerate(class_shares):
        frequency_in_class = document_frequency(counts[classes == label])
        probability = (frequency_in_class + PRIOR_DOCUMENTS * share) / (frequency + PRIOR_DOCUMENTS)
        divergence += probability * np.log(probability / share)
    relevance = np.sqrt(divergence + LEAST_RELEVANCE)
    return (inverse_document_frequency(counts) * relevance).astype(np.float32)
