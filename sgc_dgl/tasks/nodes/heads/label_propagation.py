"""The known labels, smoothed over the graph (Zhou et al., NeurIPS 2003). Nothing is learnt, so a few labels will do."""

from typing import NamedTuple

import torch
from torch import Tensor

from sgc_dgl import filters
from sgc_dgl.learning.calibration import calibrate
from sgc_dgl.learning.folds import Labelled
from sgc_dgl.learning.objective import Objective
from sgc_dgl.propagation import propagate
from sgc_dgl.tasks.nodes.heads.candidates import Candidate, Reads, Study
from sgc_dgl.tasks.nodes.heads.evidence import Evidence
from sgc_dgl.tasks.nodes.heads.label_hops import without_own_label
from sgc_dgl.tasks.nodes.links import Links

FILTERS = ((16, 0.1), (4, 0.5), (32, 0.03))  # hops, and the share that returns to the labels at each
FLOOR = 0.02  # No chance is taken as lower than this share of an even one.


class LabelPropagation(NamedTuple):
    objective: Objective
    prior: Tensor  # (C, 1), for the nodes that no label reaches
    k: int
    alpha: float
    evenly: bool  # Whether each class sends out its share of the labels, however well linked its known nodes are.

    def scores(self, evidence: Evidence) -> Tensor:
        links, n_folds = evidence.inputs.links, evidence.plan.label_hops.n_folds
        rows = without_own_label(
            evidence.known, evidence.nodes, n_folds, lambda shown, nodes: self.rows(shown, links, nodes)
        )
        return rows.T.contiguous()

    def rows(self, shown: Labelled, links: Links, nodes: Tensor) -> Tensor:
        """The (n, C) scores of `nodes`, from the weighted mean of the labels that reach each."""
        prior = self.prior.to(nodes.device).T
        signal = shown.targets.new_zeros(links.num_nodes, len(shown.targets) + 1)
        signal[shown.nodes, :-1] = shown.targets.T
        signal[shown.nodes, -1] = 1
        arrived = propagate(links.neighbours.operator, signal, filters.appnp(self.k, self.alpha))
        sums, mass = arrived[nodes, :-1], arrived[nodes, -1:]
        if self.evenly:
            sums *= prior / arrived[:, :-1].sum(0).clamp_min(1e-30)
            mass = sums.sum(1, keepdim=True)
        means = torch.where(mass > 1e-30, sums / mass, prior)
        if self.objective is Objective.REGRESSION:
            return means
        if self.objective is Objective.MULTILABEL:
            return means.logit(eps=FLOOR / 2)
        return means.add_(FLOOR / len(shown.targets)).log_()


def try_label_propagation(study: Study) -> Candidate:
    val, objective = study.judge.val, study.judge.objective
    links, prior = study.inputs.links, study.train.targets.mean(1, keepdim=True)
    heads = [
        LabelPropagation(objective, prior, min(k, study.reach), alpha, evenly)
        for k, alpha in (FILTERS[1:2] if study.inputs.is_large else FILTERS)
        for evenly in ((False, True) if objective is Objective.MULTICLASS else (False,))
    ]
    scores = [torch.cat([head.rows(fold.train, links, fold.val.nodes) for fold in study.folds]).T for head in heads]
    errors = [calibrate(each, val, objective, study.folds[0].train).error for each in scores]
    best = errors.index(min(errors))
    return study.candidate(Reads.LABELS, scores[best].contiguous(), None, lambda: heads[best])
