"""How well clusters agree with known classes."""

from typing import Any, NamedTuple

import numpy as np
from torch import Tensor


class Scores(NamedTuple):
    accuracy: float  # under the best one-to-one matching of clusters to classes
    nmi: float  # normalised mutual information


def score_clusters(classes: Any, clusters: Any) -> Scores:
    """Compare each node's class with its cluster. Both scores run from 0 to 1, and ignore how either is numbered."""
    from scipy.optimize import linear_sum_assignment
    from sklearn.metrics.cluster import contingency_matrix, normalized_mutual_info_score

    classes, clusters = (np.asarray(each.cpu() if isinstance(each, Tensor) else each) for each in (classes, clusters))
    if classes.ndim != 1 or classes.shape != clusters.shape or not classes.size:
        shapes = f"{classes.shape} and {clusters.shape}"
        raise ValueError(f"classes and clusters must each have one entry a node, but have shapes {shapes}.")
    table = contingency_matrix(classes, clusters)
    matched = table[linear_sum_assignment(table, maximize=True)].sum()
    return Scores(float(matched / len(classes)), float(normalized_mutual_info_score(classes, clusters)))
