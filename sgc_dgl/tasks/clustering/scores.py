"""How well clusters agree with known classes."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.special import entr
from torch import Tensor


class Scores(NamedTuple):
    accuracy: float  # under the best one-to-one matching of clusters to classes
    nmi: float  # mutual information over the mean of the two entropies


def score_clusters(classes: Any, clusters: Any) -> Scores:
    """Compare each node's class with its cluster. Both scores run from 0 to 1, and ignore how either is numbered."""
    from scipy.optimize import linear_sum_assignment

    classes, clusters = (np.asarray(each.cpu() if isinstance(each, Tensor) else each) for each in (classes, clusters))
    if classes.ndim != 1 or classes.shape != clusters.shape or not classes.size:
        shapes = f"{classes.shape} and {clusters.shape}"
        raise ValueError(f"classes and clusters must each have one entry a node, but have shapes {shapes}.")
    cells = tuple(np.unique(each, return_inverse=True)[1] for each in (classes, clusters))
    shares = coo_array((np.ones(len(classes)), cells)).toarray() / len(classes)
    apart, joint = entr(shares.sum(0)).sum() + entr(shares.sum(1)).sum(), entr(shares).sum()
    nmi = max(2 * (apart - joint) / apart, 0) if shares.size > 1 else 1
    return Scores(float(shares[linear_sum_assignment(shares, maximize=True)].sum()), float(nmi))
