"""SciPy's k-means, with weights and good starts. scikit-learn's has both, but takes longer to import than torch."""

import math
from functools import cache

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.cluster.vq import kmeans, vq
from threadpoolctl import ThreadpoolController

SAMPLE = 20_000  # Centres are found from this many rows, or from 100 a cluster if that is more.
TOLERANCE = 5e-4  # of the rows' spread

_thread_pools = cache(ThreadpoolController)


def k_means(
    rows: NDArray, weights: NDArray, n_clusters: int, starts: int, last: NDArray | None, random: np.random.RandomState
) -> NDArray:
    """Label `rows` by the tightest clusters from fresh starts, and from one that goes on from the `last` labels."""
    sample = rows[_draw(weights, max(min(len(rows), SAMPLE), min(100 * n_clusters, 4 * len(rows))), random)]
    tolerance = TOLERANCE * math.sqrt(sample.var(0).sum())
    with _thread_pools().limit(limits=1, user_api="blas"):  # On products this small, its threads only fight torch's.
        guesses = [_spread_centres(sample, n_clusters, random) for _ in range(starts)]
        if last is not None:
            members = sp.csc_array((weights, last, np.arange(len(rows) + 1)))
            guesses.append(members @ rows / np.maximum(members.sum(1), 1)[:, None])
        results = (kmeans(sample, guess, thresh=tolerance, check_finite=False) for guess in guesses)
        # SciPy drops a cluster that runs empty, so the count comes before the mean distance.
        centres, _ = min(results, key=lambda result: (-len(result[0]), result[1]))
        return vq(rows, centres, check_finite=False)[0]


def _draw(weights: NDArray, count: int, random: np.random.RandomState) -> NDArray:
    """Draw ids at even steps along the weights, so that each comes up within 1 of its share."""
    ends = np.cumsum(weights, dtype=np.float64)
    return np.searchsorted(ends, (np.arange(count) + random.rand()) / count * ends[-1])


def _spread_centres(rows: NDArray, count: int, random: np.random.RandomState) -> NDArray:
    """Greedy k-means++ (Arthur and Vassilvitskii, 2007): add the best of a few rows, drawn by their square distance."""
    squares = np.einsum("ij,ij->i", rows, rows)
    nearest, chosen = np.full(len(rows), np.inf, np.float32), []
    candidates = random.randint(len(rows), size=1)
    for _ in range(count):
        distances = np.clip(squares - 2 * rows[candidates] @ rows.T + squares[candidates, None], 0, nearest)
        best = distances.sum(1).argmin()
        nearest = distances[best]
        chosen.append(candidates[best])
        candidates = _draw(nearest, 2 + int(math.log(count)), random)
    return rows[chosen]
