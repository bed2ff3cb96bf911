"""The two kinds of link that clusters are built on: the graph's own, and those between nodes with like features."""

import math

import numpy as np
import scipy.sparse as sp
import torch
from numpy.typing import NDArray
from torch import Tensor

from sgc_dgl.graph import Operator

LOOKALIKES = 8
BLOCK = 4096  # A node seeks its lookalikes among at most this many others, which keeps the cost linear.


def adjacency(operator: Operator, directed: bool) -> sp.csr_array:
    """`A[source, destination]` with no self-loops and a mean weight of 1, so that neither can change the clusters."""
    matrix = operator.matrix(torch.device("cpu"), torch.float64)
    sources, targets = matrix.pattern.indices.numpy(), matrix.pattern.rows().numpy()
    weights = np.ones(len(sources)) if matrix.values is None else matrix.values.numpy()
    real = (sources != targets) & (weights > 0)
    links = sp.csr_array((weights[real], (sources[real], targets[real])), shape=(operator.num_nodes,) * 2)
    if not directed:
        links = links.maximum(links.T)
    if links.nnz:
        links.data /= links.data.mean()
    return links.astype(np.float32)


def lookalikes(points: Tensor, random: np.random.RandomState) -> sp.csr_array:
    """Link each node to the most similar one in each of `LOOKALIKES` random groups. Together they weigh as one edge.

    They carry the filter to isolated nodes and small components, which would otherwise stay as noisy as they came.
    """
    size = len(points)
    directions = torch.nn.functional.normalize(points).cpu()
    seekers, found = [], []
    for block in np.array_split(random.permutation(size), math.ceil(size / BLOCK)):
        members = directions[block]
        for places in np.array_split(np.arange(len(block)), min(LOOKALIKES, len(block))):
            cosines = (members @ members[places].T).numpy()
            cosines[places, np.arange(len(places))] = 0
            best = cosines.argmax(1)
            alike = cosines[np.arange(len(block)), best] > 0
            seekers.append(block[alike])
            found.append(block[places[best[alike]]])
    ends = np.concatenate(seekers + found), np.concatenate(found + seekers)
    return sp.csr_array((np.full(len(ends[0]), 0.5 / LOOKALIKES, np.float32), ends), shape=(size, size))


def modularity(links: sp.csr_array, labels: NDArray) -> float:
    """The share of edge weight inside clusters, less what chance would put there (Newman and Girvan, 2004)."""
    if not links.nnz:
        return 0.0
    leaving, entering = np.repeat(labels, np.diff(links.indptr)), labels[links.indices]
    shares = links.data / links.data.sum(dtype=np.float64)
    out_shares, in_shares = (np.bincount(ends, shares, labels.max() + 1) for ends in (leaving, entering))
    return float(shares[leaving == entering].sum() - (out_shares * in_shares).sum())
