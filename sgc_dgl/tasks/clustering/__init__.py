"""Clustering the nodes of a graph by their smoothed features, with no labels and no training."""

from sgc_dgl.tasks.clustering.clusters import Clustering, cluster
from sgc_dgl.tasks.clustering.scores import Scores, score_clusters

__all__ = ["Clustering", "Scores", "cluster", "score_clusters"]
