"""Positive pointwise mutual information between words, as in Yao, Mao and Luo (AAAI 2019).

    PMI(i, j) = log(W(i, j) W / (W(i) W(j)))

W counts the sliding windows, W(i) those that hold word i, and W(i, j) those that hold both. A document shorter than a
window is one window. No window is visited: each token owns the run of windows in which it is the first of its word,
so two tokens add the overlap of their runs to W(i, j).
"""

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from sgc_dgl.kernels.jit import jit
from sgc_dgl.learning.tokens import Corpus


def positive_pmi(corpus: Corpus, window: int) -> sp.csr_array:
    """The PMI of each pair of words i > j for which it is positive."""
    size = corpus.n_words
    lengths = np.diff(corpus.starts)
    n_windows = int(np.maximum(lengths[lengths > 0] - window + 1, 1).sum())
    first, end = _owned_windows(corpus.words, corpus.starts, size, window)
    holding = np.bincount(corpus.words, end - first, size)
    one_hot = sp.csr_array((np.ones(len(first), bool), corpus.words, np.arange(len(first) + 1)), (len(first), size))
    tokens = one_hot.tocsc()
    # Room for every pair that could meet. Memory that is never written to is never really taken.
    room = int(np.minimum(np.diff(tokens.indptr).astype(np.int64) * 2 * (window - 1), np.arange(size)).sum())
    rows, columns, ratios = np.zeros(size + 1, np.int64), np.empty(room + 1, np.int32), np.empty(room + 1, np.float32)
    by_word = tokens.indptr.astype(np.int64), tokens.indices.astype(np.int64)
    _count_pairs(corpus.words, *by_word, first, end, window, holding, n_windows, rows, columns, ratios)
    return sp.csr_array((np.log(ratios[: rows[-1]]), columns[: rows[-1]], rows), shape=(size, size))


@jit
def _owned_windows(words: NDArray, starts: NDArray, n_words: int, window: int) -> tuple[NDArray, NDArray]:
    """For each token, the windows from `first` up to `end` that it owns. A window is known by where it starts."""
    first, end = np.empty(len(words), np.int32), np.empty(len(words), np.int32)
    after_last_use = np.zeros(n_words, np.int64)
    for document in range(len(starts) - 1):
        start, stop = starts[document], starts[document + 1]
        last_window = max(start, stop - window)
        for token in range(start, stop):
            end[token] = min(token, last_window) + 1
            first[token] = min(max(start, token - window + 1, after_last_use[words[token]]), end[token])
            after_last_use[words[token]] = token + 1
    return first, end


@jit
def _count_pairs(
    words: NDArray,
    word_starts: NDArray,
    tokens: NDArray,
    first: NDArray,
    end: NDArray,
    window: int,
    holding: NDArray,
    n_windows: int,
    rows: NDArray,
    columns: NDArray,
    ratios: NDArray,
) -> None:
    """Fill the CSR arrays `rows`, `columns` and `ratios` with the ratios above 1, one word's row at a time."""
    together, met = np.zeros(len(holding), np.int32), np.empty(len(holding) + 1, np.int32)
    filled = 0
    for word in range(len(holding)):
        n_met = 0
        for token in tokens[word_starts[word] : word_starts[word + 1]]:
            low, high = first[token], end[token]
            for near in range(low, min(high + window - 1, len(words))):
                other = words[near]
                shared = max(min(high, end[near]) - max(low, first[near]), 0) * (other < word)
                met[n_met] = other  # Written always and kept sometimes, since a branch here could not be predicted.
                n_met += (together[other] == 0) & (shared > 0)
                together[other] += shared
        for other in met[:n_met]:
            columns[filled] = other
            ratios[filled] = float(together[other]) * n_windows / (holding[word] * holding[other])
            filled += ratios[filled] > 1
            together[other] = 0
        rows[word + 1] = filled
