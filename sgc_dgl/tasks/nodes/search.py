"""Which heads are tried, and which are kept. The cheap ones go first, and all are judged on the same held-out nodes."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from sgc_dgl.filters import MAX_HOPS
from sgc_dgl.learning.blending import Blend, Judge
from sgc_dgl.learning.calibration import is_clearly_better
from sgc_dgl.learning.devices import threads_for
from sgc_dgl.learning.folds import Labelled
from sgc_dgl.tasks.nodes import worth
from sgc_dgl.tasks.nodes.copies import find_copied_nodes
from sgc_dgl.tasks.nodes.ensemble import LINEAR, Ensemble, Member
from sgc_dgl.tasks.nodes.features import Inputs
from sgc_dgl.tasks.nodes.heads.candidates import Candidate, Reads, Study
from sgc_dgl.tasks.nodes.heads.evidence import Plan
from sgc_dgl.tasks.nodes.heads.label_hops import LabelHops
from sgc_dgl.tasks.nodes.heads.label_propagation import try_label_propagation
from sgc_dgl.tasks.nodes.heads.projection import Projection
from sgc_dgl.tasks.nodes.heads.rounds import Rounds
from sgc_dgl.tasks.nodes.heads.side_by_side import SideBySide
from sgc_dgl.tasks.nodes.heads.table import HopTable
from sgc_dgl.tasks.nodes.labels import Labels
from sgc_dgl.tasks.nodes.linear.search import LinearResult, LinearSearch

PROPAGATION = "label propagation"
WITH_GRAPH = (Reads.HOPS, Reads.LABELS)
LARGE_SLACK = 0.01  # On a large graph each head makes predictions slower, so it must cut the error by this share.


class Request(NamedTuple):
    """What the user asked of a search."""

    fixed: Mapping[str, Any]  # the linear model's settings that are not searched
    only_linear: bool
    has_features: bool
    metric: str
    seed: int


class Search:
    """One search. After `run`, the attributes hold what was tried. `tick` is called at each step."""

    linear: LinearResult

    def __init__(self, inputs: Inputs, labels: Labels, request: Request, tick: Callable[[], object]) -> None:
        self.labels, self.request = labels, request
        self.candidates: dict[str, Candidate] = {}
        reach = request.fixed.get("k", MAX_HOPS)
        copies = None if labels.val.size else find_copied_nodes(inputs, labels.train.nodes.cpu().numpy())
        self._all_folds = labels.folds(copies, np.random.RandomState(request.seed))

        can_judge = self._all_folds[0].val.size > 1
        self._with_networks = not request.only_linear and can_judge and worth.has_labels_for_networks(labels)
        folds = self._all_folds[:1] if self._with_networks else self._all_folds
        val = Labelled.join(*(fold.val for fold in folds))
        self.judge = Judge(val, labels.objective, request.metric, slack=LARGE_SLACK if inputs.is_large else 0.0)
        self.study = Study(inputs, labels.train, folds, self.judge, reach, request.seed, tick)

    def run(self) -> Ensemble:
        inputs, request = self.study.inputs, self.request
        with threads_for(inputs.n_entries):
            search = LinearSearch(inputs, self.labels, self._all_folds, request.fixed, request.seed, self.study.tick)
            self.linear = search.run()
            del search  # It holds hops of the whole graph.
        smoothed, own = self._linear_scores(Reads.HOPS), self._linear_scores(Reads.OWN)
        assert smoothed is not None
        is_done = request.only_linear or worth.is_linear_enough(
            self.labels, inputs.matrix.shape[1], self.judge, smoothed, own
        )
        if is_done and request.has_features:
            blend = self.blend(Reads.HOPS)
            return Ensemble(self.linear.model, plan=None, members={}, without_labels=blend, with_labels=blend)

        plan = self._try_heads(only_propagation=is_done)
        with_labels = self.blend(Reads.LABELS)
        without_labels = self.blend(Reads.HOPS) if request.has_features else with_labels
        members = {
            name: Member(candidate.finish(), candidate.calibration)
            for name, candidate in self.candidates.items()
            if name in without_labels.shares or name in with_labels.shares
        }
        return Ensemble(self.linear.model, plan if members else None, members, without_labels, with_labels)

    def val_scores(self, reads: Reads) -> dict[str, Tensor]:
        """The held-out scores of each model that reads no more than `reads`. The first is the one to fall back on."""
        scores = {name: each.val_scores for name, each in self.candidates.items() if reads.includes(each.reads)}
        if not self.request.has_features and PROPAGATION in scores:
            return {PROPAGATION: scores[PROPAGATION], **scores}
        linear = self._linear_scores(reads)
        return scores if linear is None else {LINEAR: linear, **scores}

    def blend(self, reads: Reads) -> Blend:
        return self.judge.blend(self.val_scores(reads))

    def blended_scores(self, reads: Reads) -> Tensor:
        return self.blend(reads).apply(self.val_scores(reads).__getitem__)

    def _linear_scores(self, reads: Reads) -> Tensor | None:
        """Where k is fixed above 0, the linear model has none from a node's own columns."""
        scores = self.linear.val_scores_by_k.get(0) if reads is Reads.OWN else self.linear.val_scores
        return None if scores is None else scores[:, : self.judge.val.size]

    def _try_heads(self, only_propagation: bool) -> Plan:
        study, inputs = self.study, self.study.inputs
        with_rounds = self._with_networks and study.reach > 0 and worth.is_small_enough_for_rounds(inputs.links)
        with threads_for(inputs.n_entries):
            plan = self._plan(Projection.fit(inputs, study.seed), self.request.fixed.get("directed", False))
            if not only_propagation:
                plan = self._try_tables(plan, with_mlp=self._with_networks and not with_rounds)
            if study.reach and not (inputs.is_large and self.request.has_features):
                self.candidates[PROPAGATION] = try_label_propagation(study)
        if with_rounds and not only_propagation:
            least_errors = {reads: min(map(self.judge.error, self.val_scores(reads).values())) for reads in WITH_GRAPH}
            self.candidates |= Rounds(study, plan).candidates(least_errors)
        return plan

    def _try_tables(self, plan: Plan, with_mlp: bool) -> Plan:
        """Try the heads on hops side by side, and return the plan of the table that they were kept with."""
        study = self.study
        with_graph = WITH_GRAPH if study.inputs.is_large else (*WITH_GRAPH, Reads.SHAPE)
        kinds = [*with_graph, Reads.OWN] if study.reach else [Reads.OWN]
        self.candidates = SideBySide(study, plan).candidates(kinds, with_mlp)
        if "directed" in self.request.fixed or not study.reach or study.inputs.links.is_symmetric:
            return plan

        # An undirected graph is often listed in one direction, so directions count only if they clearly help.
        undirected, undirected_scores = self.candidates, self.blended_scores(Reads.LABELS)
        directed_plan = self._plan(plan.table.projection, directed=True)
        self.candidates = {name: each for name, each in undirected.items() if each.reads is Reads.OWN}
        self.candidates |= SideBySide(study, directed_plan).candidates(with_graph, with_mlp)
        if is_clearly_better(
            self.blended_scores(Reads.LABELS), undirected_scores, self.judge.val, self.judge.objective
        ):
            return directed_plan
        self.candidates = undirected
        return plan

    def _plan(self, projection: Projection, directed: bool) -> Plan:
        study = self.study
        is_large = study.inputs.is_large
        table = HopTable.plan(projection, study.reach, directed, is_large)
        return Plan(table, LabelHops.plan(study.train, study.reach, directed, is_large, study.seed))
