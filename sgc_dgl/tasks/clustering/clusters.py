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
    """What `cluster` found. `labels` and `embedding` are tensors if the features were, and otherwise arrays.

    Attributes:
        labels: Each node's cluster, in shape (N,), numbered from the largest.
        k: The chosen number of hops.
        embedding: The rows that were clustered. Each has length 1, or 0 if no feature reached its node.
        curve: The modularity of the clusters at each k that was tried.
        modularity_by_count: An estimate of the modularity for each number of clusters that was tried.
        encoder: For a DataFrame, the fitted `ColumnEncoder`.
        n_clusters: The number of clusters.
        modularity: The share of the edge weight inside the clusters, less its expectation for random edges.
    """

    labels: Tensor | NDArray
    k: int
    embedding: Tensor | NDArray
    curve: dict[int, float]
    modularity_by_count: dict[int, float]
    encoder: "ColumnEncoder | None"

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
    """Split the nodes into groups that have similar features and are well linked. It needs no labels.

    It runs k-means on features that are smoothed by the filter of SSGC (Zhu and Koniusz, ICLR 2021), and keeps the
    number of hops whose clusters have the highest modularity.

    Args:
        graph: A `DGLGraph`, a (2, E) tensor, a sparse matrix or the result of `prepare`. Its self-loops, its
            normalisation and the scale of its weights make no difference.
        feat: (N, F) numbers in a tensor, an array or a SciPy matrix. Or a DataFrame with columns of any kind, which
            alone may have missing values. With None, or if all rows are equal, the graph alone decides. A (2, E) tensor
            then has nodes up to its largest id.
        n_clusters: From 2 to N. If fewer groups of nodes differ at all, you get those and a warning. None chooses.
        seed: Fixes every random choice.
        edge_weight: Weights of shape (E,), in edge order.
        k: The number of hops. None searches from 1 to 60, and 0 ignores the graph.
        directed: Whether features flow only from source to destination. By default every edge works both ways, with the
            larger weight, so a pair may be listed once or twice.
        device: Where the hops run: `"cpu"`, `"cuda"` or `"auto"`. None is where `feat` is. k-means runs on the CPU.
        progress: Whether long work shows a progress bar in a terminal.

    Returns:
        The clusters, and how they were chosen.

    Examples:
        >>> import numpy as np
        >>> from sgc_dgl import cluster
        >>> square_and_triangle = np.array([[0, 1, 2, 3, 0, 4, 5, 6], [1, 2, 3, 0, 2, 5, 6, 4]])
        >>> cluster(square_and_triangle, n_clusters=2).labels.tolist()
        [0, 0, 0, 0, 1, 1, 1]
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
