"""Ward's merging of weighted points. SciPy's and scikit-learn's take no weights, and without them merges go astray."""

import numpy as np
from numpy.typing import NDArray

from sgc_dgl.kernels.jit import jit


def merge_order(centres: NDArray, sizes: NDArray, count: int = 1) -> NDArray:
    """Merge the two groups that add least to the sum of square distances, again and again until `count` are left.

    A group goes by the number of one of its pieces. Each row of the result has the number that stays and the one that
    goes.
    """
    return _merge(centres.astype(np.float64), np.maximum(sizes, 1e-9).astype(np.float64), count)


def merge_pieces(centres: NDArray, sizes: NDArray, count: int) -> NDArray:
    """Each piece's group, from 0 to `count - 1`."""
    groups = np.arange(len(sizes))
    for kept, gone in merge_order(centres, sizes, count)[::-1].tolist():
        groups[gone] = groups[kept]
    return np.unique(groups, return_inverse=True)[1]


@jit
def _merge(centres: NDArray, sizes: NDArray, count: int) -> NDArray:
    """The piece that names a group holds its centre and its size. The others have size 0."""
    n_pieces = len(sizes)
    merges = np.empty((max(n_pieces - count, 0), 2), np.int64)
    partners, costs = np.empty(n_pieces, np.int64), np.empty(n_pieces)
    for piece in range(n_pieces):
        partners[piece], costs[piece] = _cheapest_merge(centres, sizes, piece)
    for merge in range(len(merges)):
        gone = costs.argmin()
        kept = partners[gone]
        merges[merge, 0], merges[merge, 1] = kept, gone
        sizes[kept] += sizes[gone]
        for axis in range(centres.shape[1]):
            centres[kept, axis] += (centres[gone, axis] - centres[kept, axis]) * sizes[gone] / sizes[kept]
        sizes[gone], costs[gone] = 0, np.inf
        for piece in range(n_pieces):
            # A merge makes no other merge cheaper, so only those who had chosen one of the two must choose again.
            if sizes[piece] > 0 and (piece == kept or partners[piece] == kept or partners[piece] == gone):
                partners[piece], costs[piece] = _cheapest_merge(centres, sizes, piece)
    return merges


@jit
def _cheapest_merge(centres: NDArray, sizes: NDArray, piece: int) -> tuple[int, float]:
    partner, least_cost = -1, np.inf
    for other in range(len(sizes)):
        if other == piece or sizes[other] == 0:
            continue
        square_distance = 0.0
        for axis in range(centres.shape[1]):
            square_distance += (centres[piece, axis] - centres[other, axis]) ** 2
        cost = square_distance * sizes[piece] * sizes[other] / (sizes[piece] + sizes[other])
        if cost < least_cost:
            partner, least_cost = other, cost
    return partner, least_cost
