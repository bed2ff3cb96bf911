"""Choosing the number of clusters.

The nodes are split into many small pieces, which Ward's rule merges one pair at a time. That gives the modularity of
every number at once. Where the graph has clear-cut groups, it peaks at their number and then falls. Most real graphs
have groups within groups, so it rises to a long plateau, and the number is taken from where the plateau begins.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.metrics import euclidean_distances, silhouette_score

from sgc_dgl.tasks.clustering.embedding import Embedder
from sgc_dgl.tasks.clustering.features import ScaledFeatures
from sgc_dgl.tasks.clustering.k_means import KMeansProblem, nearest
from sgc_dgl.tasks.clustering.ward import merge_order

LIMITS = (32, 128, 400)  # Numbers are tried up to each in turn, until the peak has clearly been passed.
NODES_A_CLUSTER = 8  # No further limit is tried once the clusters would be smaller than this.
TRIAL_DEPTHS = (4, 16)
SHARP_FALL = 0.9  # A peak is sharp if twice as many clusters keep less than this share of its modularity.
PLATEAU = 0.95  # of the highest modularity
SILHOUETTE_ROWS = 1000


class Count(NamedTuple):
    n_clusters: int
    modularity_by_count: dict[int, float]  # empty if the graph had no say


def choose_count(
    links: sp.csr_array, features: ScaledFeatures, k: int | None, *, seed: int, tick: Callable[[], object]
) -> Count:
    """The number of clusters that the graph suggests or, where it has no say, that the features do."""
    random = np.random.RandomState(seed)
    if k == 0 or not links.nnz:
        return Count(_by_silhouette(Embedder.build(links, features, LIMITS[0], 0, random), random), {})

    depths = TRIAL_DEPTHS if k is None else (k,)
    for limit in LIMITS:
        embedder = Embedder.build(links, features, limit // 2, depths[-1], random)
        curves = []
        for _, embedding in embedder.embeddings(depths):
            curves.append(_modularity_by_count(links, embedding.cpu().numpy(), embedder.weights, limit, random))
            tick()
        counts = range(2, min(map(len, curves)) + 2)
        curve = {count: float(np.mean([each[count] for each in curves])) for count in counts}
        if not curve:  # The filter has made all nodes alike.
            return Count(2, {})
        peak = max(curve, key=curve.__getitem__)
        is_sharp = curve[min(2 * peak, counts[-1])] < SHARP_FALL * curve[peak]
        if is_sharp or peak <= limit // 2 or limit * NODES_A_CLUSTER > links.shape[0]:
            break

    on_plateau = [count for count in counts if curve[count] >= PLATEAU * curve[peak]]
    return Count(peak if is_sharp else min(on_plateau, default=peak), curve)


def _modularity_by_count(
    links: sp.csr_array, rows: NDArray, weights: NDArray, limit: int, random: np.random.RandomState
) -> dict[int, float]:
    """The modularity of each number of groups from 2 to `limit`, or to the number of rows that differ."""
    centres, sizes = KMeansProblem(rows, weights, limit, random).pieces(spread_out=True)
    pieces = nearest(rows, centres)
    members = sp.csr_array((np.ones(len(rows)), pieces, np.arange(len(rows) + 1)), shape=(len(rows), len(centres)))
    shares = (members.T @ links @ members).toarray() / links.sum(dtype=np.float64)
    surplus = shares - np.outer(shares.sum(1), shares.sum(0))  # Modularity is the trace of this.

    curve = {}
    counts = range(len(centres), 1, -1)
    for count, (kept, gone) in zip(counts, merge_order(centres, sizes), strict=True):
        if count <= limit:
            curve[count] = float(surplus.trace())
        surplus[kept] += surplus[gone]
        surplus[:, kept] += surplus[:, gone]
        surplus[gone] = surplus[:, gone] = 0
    return curve


def _by_silhouette(embedder: Embedder, random: np.random.RandomState) -> int:
    """The number whose clusters lie farthest apart for their width (Rousseeuw, 1987)."""
    [(_, embedding)] = embedder.embeddings((0,))
    rows = embedding.cpu().numpy()[random.permutation(len(embedding))[:SILHOUETTE_ROWS]]
    problem = KMeansProblem(rows, np.ones(len(rows)), LIMITS[0], random)
    pieces, distances = problem.pieces(spread_out=True), euclidean_distances(rows)
    silhouettes = {}
    for count in range(2, min(LIMITS[0], len(pieces.sizes), len(rows) // 2) + 1):
        labels = problem.solve([pieces.merged(count)])
        if labels.any():
            silhouettes[count] = silhouette_score(distances, labels, metric="precomputed")
    return max(silhouettes, key=silhouettes.__getitem__, default=2)
