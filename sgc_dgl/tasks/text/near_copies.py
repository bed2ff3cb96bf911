"""Finding documents that are nearly the same, such as a message and its forwarded copy, by MinHash (Broder, 1997).

Under a random order of the words, two documents have the same first word as often as a word of either is in both.
So those that agree under several orders at once are few, and only they are compared.
"""

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from sgc_dgl.learning.splits import find_copies

LEAST_OVERLAP = 0.8  # the share of the words of either document that are in both
ROUNDS, ORDERS_A_ROUND = 5, 4  # These find 93% of the pairs with the least overlap, and 99.5% of those with 0.9.


def find_near_copies(counts: sp.csr_array, random: np.random.RandomState) -> NDArray:
    """An id for each document, equal along every chain of copies and near copies."""
    has_word = sp.csr_array(counts, dtype=bool)
    lengths = np.diff(counts.indptr)
    not_empty = np.flatnonzero(lengths)
    documents, copies = [np.arange(len(lengths))], [find_copies(counts)]
    for _ in range(ROUNDS):
        orders = random.randint(2**31, size=(ORDERS_A_ROUND, counts.shape[1]), dtype=np.int32)
        first_words = [np.minimum.reduceat(order[counts.indices], counts.indptr[not_empty]) for order in orders]
        signatures = find_copies(np.stack(first_words, 1))
        ranked = np.argsort(signatures, kind="stable")
        agrees_with_next = np.diff(signatures[ranked]) == 0
        left, right = not_empty[ranked[:-1][agrees_with_next]], not_empty[ranked[1:][agrees_with_next]]

        in_both = has_word[left].multiply(has_word[right]).sum(1)
        is_near = in_both >= LEAST_OVERLAP * (lengths[left] + lengths[right] - in_both)
        documents.append(left[is_near])
        copies.append(right[is_near])
    ends = np.concatenate(documents), np.concatenate(copies)
    links = sp.csr_array((np.ones(len(ends[0]), bool), ends), shape=(len(lengths), len(lengths)))
    return connected_components(sp.csr_matrix(links), directed=False)[1]
