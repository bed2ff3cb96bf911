"""How well clusters agree with known classes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment
from sklearn.metrics.cluster import contingency_matrix, normalized_mutual_info_score

from sgc_dgl.learning.labels import check_labels


class Scores(NamedTuple):
    accuracy: float  # under the best one-to-one matching of clusters to classes
    nmi: float  # mutual information over the mean of the two entropies


def score_clusters(classes: ArrayLike, clusters: ArrayLike) -> Scores:
    """Compare clusters with known classes, however either are numbered.

    Args:
        classes: Each node's class, in shape (N,).
        clusters: Each node's cluster, in shape (N,).

    Returns:
        A named tuple of two scores from 0 to 1: `accuracy` under the best one-to-one matching of clusters to classes,
        and `nmi`, the mutual information over the mean of the two entropies.

    Examples:
        >>> from sgc_dgl import score_clusters
        >>> score_clusters(["a", "a", "b", "b"], [1, 1, 0, 1]).accuracy
        0.75
    """
    shapes = np.shape(classes), np.shape(clusters)
    if len(shapes[0]) != 1 or shapes[0] != shapes[1] or not shapes[0][0]:
        found = f"{tuple(shapes[0])} and {tuple(shapes[1])}"
        raise ValueError(f"classes and clusters must each have one entry a node, but have shapes {found}.")
    size = shapes[0][0]
    class_codes, cluster_codes = (
        np.unique(check_labels(labels, size, name=name, advice="Leave them out of both."), return_inverse=True)[1]
        for name, labels in (("classes", classes), ("clusters", clusters))
    )
    counts = contingency_matrix(class_codes, cluster_codes)
    matched = counts[linear_sum_assignment(counts, maximize=True)].sum()
    return Scores(float(matched / size), float(normalized_mutual_info_score(class_codes, cluster_codes)))
