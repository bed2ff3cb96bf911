"""Inverse document frequency: the weight that makes a rare word count for more than a common one."""

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray


def document_frequency(counts: NDArray | sp.csr_array) -> NDArray[np.int64]:
    """In how many rows each column is not zero."""
    if isinstance(counts, np.ndarray):
        return np.count_nonzero(counts, axis=0)
    return np.bincount(counts.indices[counts.data != 0], minlength=counts.shape[1])


def inverse_document_frequency(counts: NDArray | sp.csr_array, *, smooth: bool = True) -> NDArray[np.float64]:
    """`1 + log((1 + n) / (1 + df))` for each column. Without `smooth` it is `log(n / df)`, 0 for a word in all rows."""
    n_documents, frequency = counts.shape[0], document_frequency(counts)
    if smooth:
        return 1 + np.log((1 + n_documents) / (1 + frequency))
    return np.log(n_documents / np.maximum(frequency, 1))
