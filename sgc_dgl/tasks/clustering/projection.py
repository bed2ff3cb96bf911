"""From features of any kind and width to a few columns. `(S^k X) V = S^k (X V)`, so every hop can be that narrow."""

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from sgc_dgl import filters
from sgc_dgl.graph import Operator
from sgc_dgl.learning.matrix import Matrix
from sgc_dgl.learning.scaling import Scaled, Scaling, looks_like_counts
from sgc_dgl.propagation import propagate

POWER_STEPS = 4
SPARE_DIRECTIONS = 16
ROWS_INSPECTED = 500
LOUDEST_COLUMN = 10  # times the median column


def project(
    operator: Operator, matrix: Matrix, rank: int, hops: int, device: torch.device, random: np.random.RandomState
) -> Tensor:
    """Scale the features, and return `X V` for the leading right singular vectors V of their mean over `hops` hops."""
    if not Scaling.fit("standard", matrix).columns.any():  # No column varies, so only the graph can decide.
        matrix = sp.csr_array(sp.identity(matrix.shape[0], np.float32))
    counts = matrix.shape[1] > 1 and looks_like_counts(matrix)
    features = Scaled(matrix, _count_scaling(matrix) if counts else Scaling.fit("standard", matrix), device)

    # Subspace iteration (Halko et al., 2011) needs only products, so the wide smoothed matrix is never formed.
    hop_weights, width = filters.ssgc(hops, alpha=0), matrix.shape[1]
    directions = torch.as_tensor(random.randn(width, min(width, rank + SPARE_DIRECTIONS)).astype(np.float32)).to(device)
    for _ in range(POWER_STEPS):
        smooth = propagate(operator, features.times(directions), hop_weights)
        pulled = features.transposed_times(propagate(operator.T, smooth, hop_weights))
        directions = torch.linalg.svd(pulled, full_matrices=False).U
    points = features.times(directions[:, :rank])
    if counts:
        return points
    # Rows are compared by angle. Seen from above the plane, centred points keep their distance from the centre too.
    height = points.square().sum(1).mean().sqrt()
    return torch.cat([points, height.expand(len(points), 1)], 1)


def _count_scaling(matrix: Matrix) -> Scaling:
    """Rows of length 1, not centred, after inverse document frequency unless the columns are weighted already."""
    scaling = Scaling.fit("tfidf" if _is_unweighted(matrix) else "unit", matrix)
    # A year or a price among one-hot columns must not drown them.
    typical = matrix.sum(0) / np.maximum((matrix != 0).sum(0), 1)
    limit = LOUDEST_COLUMN * np.median(typical[typical > 0])
    quiet = np.where(typical > limit, limit / LOUDEST_COLUMN / np.maximum(typical, limit), 1)
    return scaling._replace(columns=scaling.columns * quiet, mean=np.zeros_like(scaling.mean))


def _is_unweighted(matrix: Matrix) -> bool:
    """Tell whether most entries are whole multiples of their row's least: counts, perhaps divided by their sum."""
    rows = sp.csr_array(matrix[:: 1 + matrix.shape[0] // ROWS_INSPECTED])
    lengths = np.diff(rows.indptr)
    least = np.minimum.reduceat(rows.data, rows.indptr[:-1][lengths > 0])
    multiples = rows.data / np.repeat(least, lengths[lengths > 0])
    return 4 * np.count_nonzero(abs(multiples - np.rint(multiples)) < 0.01) >= 3 * rows.nnz
