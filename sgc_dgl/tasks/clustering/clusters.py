"""`cluster`: a graph and its features in, a cluster for each node out."""

import warnings
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sgc_dgl import filters
from sgc_dgl.graph import Graph
from sgc_dgl.learning.checks import check_integer
from sgc_dgl.learning.devices import choose_device, plain_float32, thread_pools, threads_for
from sgc_dgl.learning.matrix import Features
from sgc_dgl.progress import progress_bar
from sgc_dgl.tasks.clustering.count import choose_count
from sgc_dgl.tasks.clustering.embedding import Embedder
from sgc_dgl.tasks.clustering.features import NodeFeatures, read_features, scale_features
from sgc_dgl.tasks.clustering.links import graph_links
from sgc_dgl.tasks.clustering.relevance import candidates
from sgc_dgl.tasks.clustering.sweep import DEPTHS, Sweep, sweep_depths

if TYPE_CHECKING:
    from sgc_dgl.learning.columns import ColumnEncoder


@dataclass(frozen=True, eq=False)
class Clustering:
    """What `cluster` found. `labels` and `embedding` are tensors if the features were, and otherwise arrays."""

    labels: Tensor | NDArray  # (N,) int64: each node's cluster, numbered from the largest
    k: int  # the chosen number of hops
    embedding: Tensor | NDArray  # (N, rank) float32: the rows that were clustered
    curve: dict[int, float]  # the modularity of the clusters at each k that was tried
    modularity_by_count: dict[int, float]  # a quick estimate for each number of clusters that was tried
    encoder: "ColumnEncoder | None"  # how a DataFrame's columns were understood

    @property
    def n_clusters(self) -> int:
        return int(self.labels.max()) + 1

    @property
    def modularity(self) -> float:
        return self.curve[self.k]


def cluster(
    graph: Graph,
    feat: Features | None = None,
    n_clusters: int | None = None,
    seed: int = 0,
    *,
    edge_weight: Tensor | None = None,
    k: int | None = None,
    directed: bool = False,
    device: str | torch.device | None = None,
    progress: bool = True,
) -> Clustering:
    """Split the nodes into groups that have like features and are well linked.

    Args:
        graph: Any form of graph that `propagate` takes. Its self-loops and the scale of its weights do not matter.
        feat: (N, F) features: a tensor or array, dense or sparse, or a DataFrame. With None the graph alone decides.
        n_clusters: From 2 to N. None chooses the number.
        seed: Fixes every random choice.
        edge_weight: (E,) weights in edge order.
        k: Hops. By default, whichever of `DEPTHS` gives the highest modularity. 0 uses the features alone.
        directed: Whether features flow only from source to destination. By default every edge works both ways.
        device: Where the hops run: `"cpu"`, `"cuda"` or `"auto"`. The default is where `feat` is.
        progress: Whether to show a progress bar when the work runs long in a terminal.
    """
    check_integer("seed", seed)
    if k is not None:
        filters.check_hops(k)
    depths = DEPTHS if k is None else (int(k),)
    device = choose_device(device, feat)
    features = read_features(feat)
    links = graph_links(graph, edge_weight, features.num_nodes, directed)
    _check_count(n_clusters, links.shape[0])
    _check_something_differs(features, links.nnz, k)

    with (
        plain_float32(device),
        threads_for(links.nnz + (0 if features.matrix is None else features.matrix.size)),
        thread_pools().limit(limits=1, user_api="blas"),  # On products this small, its threads only fight torch's.
        progress_bar("Clustering", unit=" depths", show=progress) as bar,
    ):
        best: Sweep = None  # type: ignore[assignment]
        for matrix, lead in candidates(features, links, uses_graph=k != 0):
            scaled = scale_features(matrix, links, device)
            if n_clusters is None:
                count, curve = choose_count(links, scaled, k, seed=seed, tick=bar.update)
            else:
                count, curve = int(n_clusters), {}
            random = np.random.RandomState(seed)
            embedder = Embedder.build(links, scaled, count, depths[-1], random)
            sweep = sweep_depths(embedder, links, count, depths, random=random, tick=bar.update)
            if best is None or sweep.modularity > lead * best.modularity:
                best, by_count = sweep, curve or {count: sweep.modularity}

    labels = _numbered_by_size(best.labels)
    if n_clusters is not None and (found := labels.max() + 1) < n_clusters:
        warnings.warn(f"n_clusters is {n_clusters:,}, but only {found:,} groups of nodes differ at all.", stacklevel=2)
    return Clustering(
        labels=_like(feat, torch.from_numpy(labels)),
        k=best.k,
        embedding=_like(feat, best.embedding),
        curve=best.curve,
        modularity_by_count=by_count,
        encoder=features.encoder,
    )


def _check_count(n_clusters: int | None, num_nodes: int) -> None:
    if num_nodes < 2:
        raise ValueError(f"graph must have two nodes or more to cluster, but has {num_nodes}.")
    if n_clusters is None:
        return
    if not isinstance(n_clusters, Integral):
        raise TypeError(f"n_clusters must be an integer, or None to have it chosen, but is {n_clusters!r}.")
    if not 2 <= n_clusters <= num_nodes:
        raise ValueError(f"n_clusters must be from 2 to the number of nodes, {num_nodes:,}, but is {n_clusters:,}.")


def _check_something_differs(features: NodeFeatures, n_links: int, k: int | None) -> None:
    if features.matrix is None and (k == 0 or not n_links):
        why = "k=0 ignores the graph" if n_links else "the graph has no edges"
        raise ValueError(f"There is nothing to cluster by: no feature tells the nodes apart, and {why}.")


def _numbered_by_size(labels: NDArray) -> NDArray[np.int64]:
    largest_first = np.argsort(-np.bincount(labels), kind="stable")
    ranks = largest_first.argsort()
    return ranks[labels].astype(np.int64)


def _like(feat: Features | None, result: Tensor) -> Tensor | NDArray:
    return result.to(feat.device) if isinstance(feat, Tensor) else result.cpu().numpy()
