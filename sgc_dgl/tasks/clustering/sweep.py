"""Choosing the number of hops: k-means at each depth, and the clusters with the highest modularity win.

Zhu and Koniusz (ICLR 2021) raise k until the distance within clusters goes up, but smoothing shrinks every distance,
so that happens only when k-means is unlucky. Modularity has a true peak.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from torch import Tensor

from sgc_dgl.tasks.clustering.embedding import Embedder
from sgc_dgl.tasks.clustering.k_means import KMeansProblem
from sgc_dgl.tasks.clustering.links import modularity

DEPTHS = (1, 2, 4, 8, 12, 16, 24, 32, 45, 60)
PATIENCE = 4  # The sweep ends after this many depths with no gain.
STARTS = 3  # fresh k-means starts at each depth
STARTS_AT_ONE_DEPTH = 8  # when k is given, and no other depth hands its clusters on
SMALL_GROUP_STARTS = 2


class Sweep(NamedTuple):
    labels: NDArray
    k: int
    embedding: Tensor
    curve: dict[int, float]

    @property
    def modularity(self) -> float:
        return self.curve[self.k]


def sweep_depths(
    embedder: Embedder,
    links: sp.csr_array,
    n_clusters: int,
    depths: Sequence[int],
    *,
    random: np.random.RandomState,
    tick: Callable[[], object],
) -> Sweep:
    """Cluster at each of the rising `depths`, each time going on from the last, and keep the best."""
    n_starts = STARTS if len(depths) > 1 else STARTS_AT_ONE_DEPTH
    curve: dict[int, float] = {}
    labels = None
    for depth, embedding in embedder.embeddings(depths):
        problem = KMeansProblem(embedding.cpu().numpy(), embedder.weights, n_clusters, random)
        starts = [problem.start() for _ in range(n_starts)]
        starts.append(problem.start(spread_out=True) if labels is None else problem.start_from(labels))
        labels = problem.solve(starts)
        curve[depth] = modularity(links, labels)
        tick()
        if depth == max(curve, key=curve.__getitem__):
            best, best_problem = Sweep(labels, depth, embedding, curve), problem
        elif depths.index(depth) - depths.index(best.k) == PATIENCE:
            break
    return _with_small_groups(best, best_problem, links) if best.k else best


def _with_small_groups(best: Sweep, problem: KMeansProblem, links: sp.csr_array) -> Sweep:
    """The tightest clusters may halve a large group and lose a small one. Let the graph judge some that do not."""
    for _ in range(SMALL_GROUP_STARTS):
        labels = problem.solve([problem.start_for_small_groups()])
        reached = modularity(links, labels)
        if reached > best.modularity and labels.max() >= best.labels.max():
            best = best._replace(labels=labels, curve=best.curve | {best.k: reached})
    return best
