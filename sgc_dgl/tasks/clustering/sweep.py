"""`cluster`: k-means on the rows of `(S + ... + S^k) X V`, each of length 1, for the k that suits the graph best.

The filter is that of Zhu and Koniusz (ICLR 2021). They raise k until the distance within clusters goes up, but
smoothing shrinks every distance, so that happens only when k-means is unlucky. Modularity has a true peak.
"""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sgc_dgl import filters
from sgc_dgl.graph import Graph, Operator, prepare
from sgc_dgl.learning.checks import check_integer
from sgc_dgl.learning.matrix import read_matrix
from sgc_dgl.progress import progress_bar
from sgc_dgl.propagation import propagate
from sgc_dgl.tasks.clustering.k_means import k_means
from sgc_dgl.tasks.clustering.links import adjacency, lookalikes, modularity
from sgc_dgl.tasks.clustering.projection import project

DEPTHS = (1, 2, 4, 8, 12, 16, 24, 32, 45, 60)
PATIENCE = 4  # The sweep ends after this many depths with no gain.
PROJECTION_HOPS = 8
MIN_RANK, MAX_RANK = 16, 128
STARTS = 20  # k-means starts, spread over the depths


@dataclass(frozen=True, eq=False)
class Clustering:
    """What `cluster` found. `labels` and `embedding` are tensors if the features were, and otherwise arrays."""

    labels: Any  # (N,) int64: each node's cluster, numbered from the largest
    k: int  # the chosen number of hops
    embedding: Any  # (N, rank) float32: the rows that were clustered
    curve: dict[int, float]  # the modularity of the clusters at each k that was tried


def cluster(
    graph: Graph,
    feat: Any,
    n_clusters: int,
    seed: int = 0,
    *,
    edge_weight: Tensor | None = None,
    k: int | None = None,
    directed: bool = False,
    progress: bool = True,
) -> Clustering:
    """Split the nodes into groups that have like features and are well linked.

    Args:
        graph: Any form of graph that `propagate` takes. Its self-loops and the scale of its weights do not matter.
        feat: (N, F) features: a tensor or array, dense or sparse. A tensor's device is where the hops run.
        n_clusters: From 2 to N.
        seed: Fixes every random choice.
        edge_weight: (E,) weights in edge order.
        k: Hops. By default, whichever of `DEPTHS` gives the highest modularity. 0 uses the features alone.
        directed: Whether features flow only from source to destination. By default every edge works both ways.
        progress: Whether to show a progress bar when the work runs long in a terminal.
    """
    matrix = read_matrix(feat)
    _check(n_clusters, matrix.shape[0], seed, k)
    device = feat.device if isinstance(feat, Tensor) else torch.device("cpu")
    depths = DEPTHS if k is None else (int(k),)
    random = np.random.RandomState(seed)

    with (
        torch.no_grad(),
        torch.autocast(device.type, enabled=False),
        progress_bar("Clustering", total=len(depths), unit=" depths", show=progress) as bar,
    ):
        links = adjacency(prepare(graph, edge_weight, num_nodes=matrix.shape[0]), directed)
        rank = min(max(MIN_RANK, 2 * n_clusters), MAX_RANK)
        points = project(prepare(links), matrix, rank, min(PROJECTION_HOPS, depths[-1]), device, random)
        enriched = links + lookalikes(points, random)
        # Degrees serve twice. Scaled by them, a hub spreads no more of its features than a leaf does. And weighed by
        # them, k-means is a normalised cut, which wastes no cluster on a tight knot at the fringe.
        degrees = 1 + enriched.sum(0) if k != 0 else np.ones(len(points), np.float32)
        points *= torch.as_tensor(degrees[:, None] ** -0.5, device=device)

        curve: dict[int, float] = {}
        labels = None
        for depth, embedding in _embeddings(prepare(enriched), points, depths):
            labels = k_means(embedding.cpu().numpy(), degrees, n_clusters, STARTS // len(depths), labels, random)
            curve[depth] = modularity(links, labels)
            bar.update()
            best = max(curve, key=curve.__getitem__)
            if best == depth:
                best_labels, best_embedding = labels, embedding
            elif depths.index(depth) - depths.index(best) == PATIENCE:
                break

    sizes = np.bincount(best_labels)
    if (found := np.count_nonzero(sizes)) < n_clusters:
        warnings.warn(f"n_clusters is {n_clusters:,}, but only {found:,} groups of nodes differ at all.", stacklevel=2)
    by_size = np.argsort(-sizes, kind="stable").argsort()[best_labels].astype(np.int64)
    if isinstance(feat, Tensor):
        return Clustering(torch.as_tensor(by_size, device=device), best, best_embedding, curve)
    return Clustering(by_size, best, best_embedding.numpy(), curve)


def _check(n_clusters: int, num_nodes: int, seed: int, k: int | None) -> None:
    if not isinstance(n_clusters, Integral):
        raise TypeError(f"n_clusters must be an integer, but is {n_clusters!r}.")
    if not 2 <= n_clusters <= num_nodes:
        raise ValueError(f"n_clusters must be from 2 to the number of nodes, {num_nodes:,}, but is {n_clusters:,}.")
    check_integer("seed", seed)
    if k is not None:
        filters.check_hops(k)


def _embeddings(operator: Operator, points: Tensor, depths: Sequence[int]) -> Iterator[tuple[int, Tensor]]:
    """The rows of `S Z + ... + S^k Z`, each of length 1, at each depth k. Each sum goes on from the last."""
    hop, total, reached = points, torch.zeros_like(points), 0
    for depth in depths:
        for _ in range(reached, depth):
            hop = propagate(operator, hop, (0, 1))
            total += hop
        reached = depth
        yield depth, torch.nn.functional.normalize(total if depth else points)
