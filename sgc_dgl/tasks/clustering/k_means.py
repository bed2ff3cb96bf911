"""Weighted k-means that gives nearly the same clusters from any seed.

Lloyd's algorithm stops at whichever local optimum is nearest its start, and real graphs have many. So each start first
finds three times too many pieces, which is easy, and merges them by Ward's rule. The runs are SciPy's, which on a few
thousand narrow rows take a third of the time of scikit-learn's.
"""

import math
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.cluster.vq import kmeans, vq
from sklearn.cluster import kmeans_plusplus

from sgc_dgl.tasks.clustering.ward import merge_pieces

SAMPLE = 20_000  # Centres are found from this many rows, or from ROWS_A_CLUSTER if that is more.
ROWS_A_CLUSTER = 100
PIECES_A_CLUSTER = 3
ROWS_A_PIECE, FEWEST_ROWS_A_PIECE = 50, 4
ROUGH_SAMPLE, SEEDING_SAMPLE = 8000, 2000  # the most rows that pieces are fitted on, and that k-means++ draws from
TOLERANCE, ROUGH_TOLERANCE = 5e-4, 5e-3  # of the rows' spread


class Pieces(NamedTuple):
    """A rough split into more groups than are wanted."""

    centres: NDArray
    sizes: NDArray

    def merged(self, count: int) -> NDArray:
        """The centres of `count` groups of pieces."""
        return group_means(self.centres, self.sizes, merge_pieces(self.centres, self.sizes, count))


class KMeansProblem:
    """Weighted rows to split into `n_clusters`. Centres are fitted on a sample that is drawn by weight."""

    def __init__(self, rows: NDArray, weights: NDArray, n_clusters: int, random: np.random.RandomState) -> None:
        self._rows, self._weights, self._n_clusters, self._random = rows, weights, n_clusters, random
        enough_for_each = min(ROWS_A_CLUSTER * n_clusters, 4 * len(rows))
        sample_size = max(min(len(rows), SAMPLE), enough_for_each)
        self.sample = rows[_draw(weights, sample_size, random)]
        self._spread = math.sqrt(self.sample.var(0).sum())

    def pieces(self, *, spread_out: bool) -> Pieces:
        """Pieces that grow from random rows or, if `spread_out`, from k-means++, which finds small groups far off."""
        count = PIECES_A_CLUSTER * self._n_clusters
        rows = self.sample[self._random.permutation(len(self.sample))[: _rows_for(count, most=ROUGH_SAMPLE)]]
        guess = rows[:count]
        if spread_out:
            candidates = rows[: _rows_for(count, most=SEEDING_SAMPLE)].astype(np.float64)
            _, chosen = kmeans_plusplus(candidates, len(guess), random_state=self._random, n_local_trials=2)
            guess = rows[chosen]
        centres, _ = kmeans(rows, guess, thresh=ROUGH_TOLERANCE * self._spread, check_finite=False)
        return Pieces(centres, np.bincount(nearest(rows, centres), minlength=len(centres)))

    def start(self, *, spread_out: bool = False) -> NDArray:
        """Fresh centres to start from."""
        return self.pieces(spread_out=spread_out).merged(self._n_clusters)

    def start_for_small_groups(self) -> NDArray:
        """Fresh centres that would rather keep a small group apart than halve a large one."""
        centres, sizes = self.pieces(spread_out=True)
        return group_means(centres, sizes, merge_pieces(centres, np.ones_like(sizes), self._n_clusters))

    def start_from(self, labels: NDArray) -> NDArray:
        """The centres of the clusters that `labels` gives."""
        return group_means(self._rows, self._weights, labels)

    def solve(self, starts: list[NDArray]) -> NDArray:
        """Run Lloyd's algorithm from each start, and label the rows by the tightest result."""
        results = [kmeans(self.sample, start, thresh=TOLERANCE * self._spread, check_finite=False) for start in starts]
        # SciPy drops a cluster that runs empty, so the count comes before the mean distance.
        centres, _ = min(results, key=lambda result: (-len(result[0]), result[1]))
        return nearest(self._rows, centres)


def group_means(rows: NDArray, weights: NDArray, labels: NDArray) -> NDArray:
    """The weighted mean of the rows with each label."""
    members = sp.csc_array((weights.astype(np.float32), labels, np.arange(len(rows) + 1)))
    totals = np.bincount(labels, weights).astype(np.float32)
    return members @ rows / np.maximum(totals, 1)[:, None]


def nearest(rows: NDArray, centres: NDArray) -> NDArray:
    """The number of each row's nearest centre."""
    return vq(rows, centres, check_finite=False)[0]


def _rows_for(n_pieces: int, most: int) -> int:
    return max(min(ROWS_A_PIECE * n_pieces, most), FEWEST_ROWS_A_PIECE * n_pieces)


def _draw(weights: NDArray, count: int, random: np.random.RandomState) -> NDArray:
    """Draw ids at even steps along the weights, so that each comes up within 1 of its share."""
    ends = np.cumsum(weights, dtype=np.float64)
    steps = (np.arange(count) + random.rand()) / count
    return np.searchsorted(ends, steps * ends[-1])
