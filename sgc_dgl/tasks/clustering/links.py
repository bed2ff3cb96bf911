"""The two kinds of link that clusters are built on: the graph's own, and those between nodes with like features."""

import math

import numpy as np
import scipy.sparse as sp
import torch
from numpy.typing import NDArray
from torch import Tensor

from sgc_dgl.graph import Graph
from sgc_dgl.learning.adjacency import adjacency
from sgc_dgl.learning.symmetry import symmetrize

NEAREST_NEIGHBOURS = 8
BLOCK = 4096  # A node seeks its nearest neighbours among at most this many others, which keeps the cost linear.


def graph_links(graph: Graph, edge_weight: Tensor | None, num_nodes: int | None, directed: bool) -> sp.csr_array:
    """`A[source, destination]` with no self-loops and a mean weight of 1, so that neither can change the clusters."""
    links = adjacency(graph, edge_weight, num_nodes)
    if not directed:
        links = symmetrize(links)
    if links.nnz:
        links.data /= links.data.mean(dtype=np.float64)
    return links


def nearest_neighbour_links(points: Tensor, random: np.random.RandomState) -> sp.csr_array:
    """Link each node to the most similar one in each of a few random groups. Together they weigh as one edge.

    They carry the filter to isolated nodes and small components, which would otherwise stay as noisy as they came.
    """
    size = len(points)
    directions = torch.nn.functional.normalize(points).cpu()
    nodes, neighbours = [], []
    for block in np.array_split(random.permutation(size), math.ceil(size / BLOCK)):
        members = directions[block]
        for group in np.array_split(np.arange(len(block)), min(NEAREST_NEIGHBOURS, len(block))):
            cosines = (members @ members[group].T).numpy()
            cosines[group, np.arange(len(group))] = 0  # A node is not its own neighbour.
            nearest = cosines.argmax(1)
            is_alike = cosines[np.arange(len(block)), nearest] > 0
            nodes.append(block[is_alike])
            neighbours.append(block[group[nearest[is_alike]]])
    ends = np.concatenate(nodes), np.concatenate(neighbours)
    chosen = sp.csr_array((np.full(len(ends[0]), 0.5 / NEAREST_NEIGHBOURS, np.float32), ends), shape=(size, size))
    return chosen + chosen.T  # A pair that chose each other counts twice.


def modularity(links: sp.csr_array, labels: NDArray) -> float:
    """The share of edge weight inside clusters, less what chance would put there (Newman and Girvan, 2004)."""
    if not links.nnz:
        return 0.0
    leaving, entering = np.repeat(labels, np.diff(links.indptr)), labels[links.indices]
    shares = links.data / links.data.sum(dtype=np.float64)
    out_shares, in_shares = (np.bincount(ends, shares, labels.max() + 1) for ends in (leaving, entering))
    return float(shares[leaving == entering].sum() - (out_shares * in_shares).sum())
