"""Which features to try. A column that has nothing to do with the graph would only pull the clusters away from it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from sgc_dgl.learning.matrix import FeatureMatrix
from sgc_dgl.tasks.clustering.features import MOSTLY_ZERO, NodeFeatures

SIGNIFICANT = 3  # standard errors
MIN_EDGES, MAX_EDGES = 50, 20_000  # Fewer cannot show anything of a column, and more are sampled.
FEW_COLUMNS = 8  # So few columns may all be weak, and then the graph is better off alone.
CLEARLY_HIGHER = 1.15  # The graph alone maximises modularity, so it must lead by this factor.


class Candidate(NamedTuple):
    matrix: FeatureMatrix | None
    lead: float = 1.0  # It wins only with this many times the best modularity so far.


def candidates(features: NodeFeatures, links: sp.csr_array, uses_graph: bool) -> Iterator[Candidate]:
    """All columns, then those that the graph has to do with, and then none."""
    matrix, groups = features.matrix, np.unique(features.groups, return_inverse=True)[1]
    yield Candidate(matrix)
    if matrix is None or not uses_graph or links.nnz < MIN_EDGES:
        return
    is_related = _follow_the_graph(matrix, groups, links)[groups]
    if is_related.any() and not is_related.all():
        yield Candidate(matrix[:, np.flatnonzero(is_related)])
    if not is_related.any():
        yield Candidate(None)
    elif np.count_nonzero(is_related) < FEW_COLUMNS and (features.groups != MOSTLY_ZERO).any():
        yield Candidate(None, CLEARLY_HIGHER)


def _follow_the_graph(matrix: FeatureMatrix, groups: NDArray, links: sp.csr_array) -> NDArray[np.bool_]:
    """For each group of columns, whether linked nodes are more or less alike than chance would make them."""
    random, pairs = np.random.RandomState(0), sp.triu(links + links.T).tocoo()
    chosen = random.permutation(pairs.nnz)[:MAX_EDGES]
    one, other = matrix[pairs.row[chosen]], matrix[pairs.col[chosen]]
    members = sp.csr_array((np.ones(len(groups), np.float32), (np.arange(len(groups)), groups)))
    linked, unlinked = (((one - rows) ** 2) @ members for rows in (other, other[random.permutation(len(chosen))]))
    closer = unlinked - linked
    mean, mean_square = closer.mean(0), (closer**2).mean(0)
    return np.ravel(abs(mean) > SIGNIFICANT * np.sqrt((mean_square - mean**2).clip(0) / len(chosen)))
