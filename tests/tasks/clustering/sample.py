"""A planted graph, and the score of its clusters."""

import numpy as np
import torch

from sgc_dgl import cluster
from sgc_dgl.tasks.clustering import score_clusters


def planted(size=300, n_classes=3, inside=0.8, signal=0.5, width=20):
    """Ten edges a node, and features too noisy to cluster alone."""
    random = np.random.RandomState(0)
    classes = np.arange(size) % n_classes
    source, target = random.randint(size, size=(2, 5 * size))
    target = np.where(random.rand(5 * size) < inside, target - classes[target] + classes[source], target)
    feat = random.randn(size, width) + signal * random.randn(n_classes, width)[classes]
    return torch.tensor(np.stack([source, target])).unique(dim=1), torch.tensor(feat).float(), classes


EDGES, FEAT, CLASSES = planted(signal=0.3)
COUNTS = FEAT.sub(0.5).clamp(min=0).mul(2).floor()


def accuracy(graph=EDGES, feat=FEAT, classes=CLASSES, **options):
    return score_clusters(classes, cluster(graph, feat, len(set(classes)), **options).labels).accuracy
