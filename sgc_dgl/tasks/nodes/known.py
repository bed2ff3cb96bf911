"""How far a prediction trusts the labels that a call gives.

The heads on labels learnt with about as many labels as train has, from all classes. A few labels, or those of some
classes alone, would mislead them. So each node moves from the prediction without labels to that with them only as far
as labels like train's reach it.
"""

import zlib
from dataclasses import dataclass
from functools import partial

import torch
from numpy.typing import NDArray
from torch import Tensor

from sgc_dgl import filters
from sgc_dgl.learning.folds import Labels
from sgc_dgl.learning.objective import Objective
from sgc_dgl.tasks.nodes.data import NodeData
from sgc_dgl.tasks.nodes.graph import GraphViews


@dataclass(frozen=True)
class LabelTrust:
    """What train's labels were like. For numbers and multi-label targets, the classes are above and below the mean."""

    shares: Tensor  # (C, 1) of each class among the labels
    density: float  # The share of nodes that had one. With 0, any density is trusted.
    enough_density: float = 0.5  # The part of `density` around a node that earns full trust,
    enough_share: float = 0.7  # and the part of its usual share that a class needs.

    @classmethod
    def of(cls, data: NodeData, train: Labels, any_density: bool) -> "LabelTrust":
        return cls(_shares(data, train), 0.0 if any_density else train.size / data.graph.num_nodes)

    def mix(self, data: NodeData, known: Labels, without_labels: Tensor, with_labels: Tensor) -> Tensor:
        """Combine two (C, n) predictions for `data.nodes`. Labels decide only among the classes that they cover."""
        trust = data.features.labels.without_own_label(known, data.nodes, partial(self._trust, data)).T
        if known.objective is not Objective.MULTICLASS:
            return without_labels.lerp(with_labels, trust)
        at_stake, votes = trust * without_labels, trust.mul_(with_labels.clamp_min(1e-30))
        votes *= at_stake.sum(0) / votes.sum(0).clamp_min(1e-37)
        return votes.add_(without_labels).sub_(at_stake).clamp_(0, 1)

    def _trust(self, data: NodeData, shown: Labels, nodes: Tensor) -> Tensor:
        """(n, C), from 0 to 1."""
        usual, found = self.shares.to(nodes.device), _shares(data, shown)
        coverage = (found + 1e-6) / (usual + 1e-6)
        if shown.objective is not Objective.MULTICLASS:
            coverage = coverage.minimum((1 - found + 1e-6) / (1 - usual + 1e-6))
        nearby = found.new_ones(len(nodes), 1)
        if self.density:
            is_shown = found.new_zeros(data.graph.num_nodes, 1).index_fill_(0, shown.nodes, 1)
            around = data.graph.neighbours.mean(is_shown, filters.ssgc(data.features.labels.hops, alpha=0))[nodes]
            nearby = (around / (self.density * self.enough_density)).clamp_(max=1)
        return (nearby * (coverage.T / self.enough_share).clamp_(max=1)).square_()


def _shares(data: NodeData, labels: Labels) -> Tensor:
    is_above = labels.targets > data.features.labels.prior.to(labels.nodes.device)
    return is_above.sum(1, keepdim=True, dtype=torch.float32) / max(labels.size, 1)


@dataclass(frozen=True)
class LabelMemory:
    """The labels of train, which a model with no features keeps, since it has nothing else to predict from.

    They belong to node ids, which mean nothing in another graph. So they are used only where the graph is the fitted
    one, perhaps with new nodes after the old.
    """

    nodes: NDArray
    truth: NDArray
    num_nodes: int
    checksum: int

    @classmethod
    def of(cls, graph: GraphViews, nodes: NDArray, truth: NDArray) -> "LabelMemory":
        return cls(nodes, truth, graph.num_nodes, _checksum(graph, graph.num_nodes))

    def belongs_to(self, graph: GraphViews) -> bool:
        return graph.num_nodes >= self.num_nodes and _checksum(graph, self.num_nodes) == self.checksum


def _checksum(graph: GraphViews, size: int) -> int:
    """Of the links among the first `size` nodes, in whichever order and direction they are listed."""
    source, target, weight, _ = graph.undirected_edges()
    is_inside = (source < size) & (target < size) & (source != target)
    if weight is not None:
        is_inside &= weight > 0
    pairs = (source[is_inside].long() * size + target[is_inside]).unique()
    return zlib.crc32(pairs.to("cpu", torch.int64).numpy())
