"""The directions in which features vary most after a graph filter: those on which neighbours agree."""

from collections.abc import Sequence

import torch
from torch import Tensor

from sgc_dgl.graph import Operator
from sgc_dgl.learning.scaling import Scaled
from sgc_dgl.propagation import propagate


def smoothed_svd(
    operator: Operator,
    features: Scaled,
    hop_weights: Sequence[float],
    rank: int,
    *,
    seed: int,
    steps: int = 1,
    spare: int = 0,
) -> tuple[Tensor, Tensor]:
    """Return `V` and `X V`, where V spans the leading `rank` right singular vectors of `sum_i c[i] S^i X`.

    The method is subspace iteration (Halko, Martinsson and Tropp, 2011). It needs only products, so the wide filtered
    matrix is never formed. More `steps` and `spare` directions make it more exact. V is orthonormal, and is turned so
    that the columns of `X V` are uncorrelated, which solvers like.
    """
    width = len(features.scaling.columns)
    if width <= rank:
        directions = torch.eye(width, dtype=torch.float32, device=features.device)
    else:
        generator = torch.Generator().manual_seed(int(seed))
        probes = torch.randn(width, min(width, rank + spare), dtype=torch.float32, generator=generator)
        directions = probes.to(features.device)
        for _ in range(steps):
            smooth = propagate(operator, features.times(directions), hop_weights)
            pulled_back = features.transposed_times(propagate(operator.T, smooth, hop_weights))
            directions, triangle = torch.linalg.qr(pulled_back)
        if spare:
            directions = directions @ torch.linalg.svd(triangle).U[:, :rank]
    reduced = features.times(directions)
    rotation = torch.linalg.eigh((reduced.T @ reduced).double()).eigenvectors.float()
    return directions @ rotation, reduced @ rotation
