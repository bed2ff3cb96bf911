"""Making every edge work both ways. This needs only SciPy, so readers of files can use it without loading torch."""

import numpy as np
import scipy.sparse as sp


def symmetrize(matrix: sp.sparray | sp.spmatrix) -> sp.csr_array:
    """Give each linked pair an edge each way, with the larger of its two weights. Weights must not be negative.

    So a graph gives the same result whether its pairs are listed in one direction or in both. Entries that are
    repeated in one direction add up first, as everywhere in SciPy, unless they are booleans.
    """
    links = _compact(matrix)
    reverse = sp.csr_array(links.T)
    reverse.sum_duplicates()
    if not links.has_canonical_format:
        links = sp.csr_array(reverse.T)  # Transposing twice sorts in linear time.
    return links if _are_equal(links, reverse) else sp.csr_array(links.maximum(reverse))


def _compact(matrix: sp.sparray | sp.spmatrix) -> sp.csr_array:
    """`matrix` with 32-bit indices if they suffice, which halves their time and memory."""
    links = sp.csr_array(matrix)
    if max(links.nnz, *links.shape) < 2**31:
        links.indices = links.indices.astype(np.int32, copy=False)
        links.indptr = links.indptr.astype(np.int32, copy=False)
    return links


def _are_equal(left: sp.csr_array, right: sp.csr_array) -> bool:
    """Whether both are stored alike and without zeros, which spares an already symmetric graph a third copy."""
    parts = ("indptr", "indices", "data")
    return left.data.all() and all(np.array_equal(getattr(left, part), getattr(right, part)) for part in parts)
