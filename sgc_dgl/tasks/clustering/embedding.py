"""The rows that are clustered: those of `(S + ... + S^k) X V`, each of length 1.

The filter is that of Zhu and Koniusz (ICLR 2021). `(S^k X) V = S^k (X V)`, so the features are projected on a few
directions V first, and every hop is that narrow.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from numpy.typing import NDArray
from torch import Tensor

from sgc_dgl import filters
from sgc_dgl.graph import Operator, prepare
from sgc_dgl.learning.svd import smoothed_svd
from sgc_dgl.propagation import propagate
from sgc_dgl.tasks.clustering.features import ScaledFeatures
from sgc_dgl.tasks.clustering.links import nearest_neighbour_links

MIN_RANK, MAX_RANK = 16, 128
PROJECTION_HOPS = 8
POWER_STEPS = 4
SPARE_DIRECTIONS = 16


class Embedder(NamedTuple):
    """Projected features, and the graph to smooth them on."""

    operator: Operator
    points: Tensor  # (N, rank)
    weights: NDArray  # (N,) how much each node counts in k-means

    @classmethod
    def build(
        cls, links: sp.csr_array, features: ScaledFeatures, n_clusters: int, deepest: int, random: np.random.RandomState
    ) -> "Embedder":
        """Keep enough directions to tell `n_clusters` apart, for up to `deepest` hops."""
        rank = min(max(MIN_RANK, 2 * n_clusters), MAX_RANK)
        points = project(prepare(links), features, rank, min(PROJECTION_HOPS, deepest), random.randint(2**31))
        if deepest == 0:
            return cls(prepare(links), points, np.ones(len(points), np.float32))
        all_links = links + nearest_neighbour_links(points, random)
        # Degrees serve twice. Scaled by them, a hub spreads no more of its features than a leaf does. And weighed by
        # them, k-means is a normalised cut, which wastes no cluster on a tight knot at the fringe.
        degrees = 1 + all_links.sum(0)
        points *= torch.as_tensor(degrees[:, None] ** -0.5, device=points.device)
        return cls(prepare(all_links), points, degrees)

    def embeddings(self, depths: Sequence[int]) -> Iterator[tuple[int, Tensor]]:
        """Each of the rising `depths` with its rows. Each sum goes on from the last."""
        hop, total, reached = self.points, torch.zeros_like(self.points), 0
        for depth in depths:
            for _ in range(reached, depth):
                hop = propagate(self.operator, hop, filters.sgc(1))
                total += hop
            reached = depth
            yield depth, torch.nn.functional.normalize(total if depth else self.points)


def project(operator: Operator, features: ScaledFeatures, rank: int, hops: int, seed: int) -> Tensor:
    """`X V` for the leading right singular vectors V of the features' mean over `hops` hops."""
    hop_weights = filters.ssgc(hops, alpha=0)
    _, points = smoothed_svd(
        operator, features.rows, hop_weights, rank, seed=seed, steps=POWER_STEPS, spare=SPARE_DIRECTIONS
    )
    if not features.is_centred:
        return points
    # Rows are compared by angle. Seen from above the plane, centred points keep their distance from the centre too.
    height = points.square().sum(1).mean().sqrt()
    return torch.cat([points, height.expand(len(points), 1)], 1)
