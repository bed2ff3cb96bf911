"""The known labels, smoothed over the graph (Zhou et al., NeurIPS 2003). Nothing is learnt, so a few labels will do."""

from dataclasses import dataclass, replace
from typing import ClassVar

import torch
from torch import Tensor

from sgc_dgl import filters
from sgc_dgl.learning.folds import Labels
from sgc_dgl.learning.objective import Objective
from sgc_dgl.propagation import propagate
from sgc_dgl.tasks.nodes.data import NodeData, Problem
from sgc_dgl.tasks.nodes.heads.base import LabelSpreadingHead

FILTERS = ((4, 0.5), (16, 0.1), (32, 0.03))  # hops, and the share that returns to the labels at each


@dataclass(eq=False)
class LabelPropagation(LabelSpreadingHead):
    key: ClassVar[str] = "label propagation"
    k: int = 4
    alpha: float = 0.5
    evenly: bool = False  # Whether each class sends out its share of the labels, however well linked its nodes are.
    floor: float = 0.02  # No probability is taken as lower than this share of an even one.

    def applies(self, problem: Problem) -> bool:
        return problem.budget.spreads_labels or (problem.budget.max_hops > 0 and problem.data.matrix.shape[1] == 1)

    def variants(self, problem: Problem) -> list["LabelPropagation"]:
        return [
            replace(self, k=min(k, problem.budget.max_hops), alpha=alpha, evenly=evenly)
            for k, alpha in (FILTERS if problem.budget.spreads_labels else FILTERS[:1])
            for evenly in ((False, True) if problem.train.objective is Objective.MULTICLASS else (False,))
        ]

    def spread(self, data: NodeData, shown: Labels, nodes: Tensor) -> Tensor:
        """From the weighted mean of the labels that reach each node, or the prior if none does."""
        prior = data.features.labels.prior.to(nodes.device).T
        signal = shown.targets.new_zeros(data.graph.num_nodes, len(shown.targets) + 1)
        signal[shown.nodes, :-1] = shown.targets.T
        signal[shown.nodes, -1] = 1
        arrived = propagate(data.graph.neighbours.operator, signal, filters.appnp(self.k, self.alpha))
        sums, mass = arrived[nodes, :-1], arrived[nodes, -1:]
        if self.evenly:
            sums *= prior / arrived[:, :-1].sum(0).clamp_min(1e-30)
            mass = sums.sum(1, keepdim=True)
        means = torch.where(mass > 1e-30, sums / mass, prior)
        if shown.objective is Objective.REGRESSION:
            return means
        if shown.objective is Objective.MULTILABEL:
            return means.logit(eps=self.floor / 2)
        return means.add_(self.floor / len(shown.targets)).log_()
