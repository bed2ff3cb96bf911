"""Which heads are tried, and which are kept. The cheap ones go first, and all are judged on the same held-out nodes."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from sgc_dgl.filters import MAX_HOPS
from sgc_dgl.learning.blending import Blend, Judge
from sgc_dgl.learning.calibration import is_clearly_better
from sgc_dgl.learning.devices import threads_for
from sgc_dgl.learning.folds import Fold, Labelled
from sgc_dgl.learning.objective import Objective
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
FEW_LABELS_PER_CLASS = 25
MIN_LABELS_FOR_NETWORKS = 250
MIN_LABELS_FOR_ONE_FOLD = 750  # A network is trained only once, so without val, one fold must be enough to judge by.
MANY_FEATURES = 128
LARGE_SLACK = 0.01  # On a large graph each head makes predictions slower, so it must cut the error by this share.
SOLVED = 0.002  # of the error of always guessing the mean
CLEAR_GAIN = 0.85  # Smoothing clearly helps if it leaves less than this share of the error.
MAX_NODES_FOR_ROUNDS, MAX_EDGES_FOR_ROUNDS = 60_000, 5_000_000  # Past these, the MLP stands in.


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
        copies = None if labels.val.size else find_copied_nodes(inputs, labels.train.nodes.cpu().numpy(), reach > 0)
        self._all_folds = labels.folds(copies, np.random.RandomState(request.seed))

        self._can_train_networks = (
            not request.only_linear and _has_many_labels(labels) and self._all_folds[0].val.size > 1
        )
        folds = self._all_folds[:1] if self._can_train_networks else self._all_folds
        self.judge = Judge(_held_out(folds), labels.objective, request.metric, LARGE_SLACK if inputs.is_large else 0.0)
        self.study = Study(inputs, labels.train, folds, self.judge, reach, request.seed, tick)

    def run(self) -> Ensemble:
        study, request = self.study, self.request
        with threads_for(study.inputs.n_entries):
            self.linear = LinearSearch(
                study.inputs, self.labels, self._all_folds, request.fixed, request.seed, study.tick
            ).run()
        plan = None
        is_wide = not request.only_linear and self.judge.val.size > 0 and self._can_other_heads_pay()
        if is_wide or not request.has_features:
            plan = self._try_heads(is_wide)

        without_labels, with_labels = self.blend(Reads.HOPS), self.blend(Reads.LABELS)
        if not request.has_features:
            with_labels = without_labels = with_labels if self.judge.val.size else Blend({PROPAGATION: 1.0})
        members = {
            name: Member(candidate.finish(), candidate.calibration)
            for name, candidate in self.candidates.items()
            if name in without_labels.shares or name in with_labels.shares
        }
        return Ensemble(self.linear.model, plan if members else None, members, without_labels, with_labels)

    def val_scores(self, reads: Reads) -> dict[str, Tensor]:
        """The held-out scores of each model that reads no more than `reads`."""
        scores = {name: each.val_scores for name, each in self.candidates.items() if reads.includes(each.reads)}
        linear = self.linear.val_scores_by_k.get(0) if reads is Reads.OWN else self.linear.val_scores
        return scores if linear is None else {LINEAR: linear[:, : self.judge.val.size], **scores}

    def blend(self, reads: Reads) -> Blend:
        return self.judge.blend(self.val_scores(reads))

    def blended_scores(self, reads: Reads) -> Tensor:
        return self.blend(reads).apply(self.val_scores(reads).__getitem__)

    def _can_other_heads_pay(self) -> bool:
        """Not if the linear model leaves no error. Nor with few labels for many features, if smoothing clearly helps."""
        smoothed, own = self.val_scores(Reads.HOPS)[LINEAR], self.val_scores(Reads.OWN).get(LINEAR)
        has_one_class = self.labels.objective is Objective.MULTICLASS and len(smoothed) == 1
        if has_one_class or self.judge.error(smoothed) <= SOLVED * float(self.judge.val.targets.var(1, correction=0).sum()):
            return False
        if not _has_few_labels(self.labels) or self.study.inputs.matrix.shape[1] <= MANY_FEATURES:
            return True
        return own is None or self.judge.error(smoothed) > CLEAR_GAIN * self.judge.error(own)

    def _try_heads(self, is_wide: bool) -> Plan:
        study = self.study
        links = study.inputs.links
        fits_rounds = links.num_nodes <= MAX_NODES_FOR_ROUNDS and links.given.num_edges <= MAX_EDGES_FOR_ROUNDS
        with_rounds = self._can_train_networks and study.reach > 0 and fits_rounds
        with threads_for(study.inputs.n_entries):
            plan = self._plan(Projection.fit(study.inputs, study.seed), self.request.fixed.get("directed", False))
            if is_wide:
                plan = self._try_tables(plan, with_mlp=self._can_train_networks and not with_rounds)
            if study.reach and not (study.inputs.is_large and self.request.has_features):
                self.candidates[PROPAGATION] = try_label_propagation(study)
        if is_wide and with_rounds:
            errors = {reads: min(map(self.judge.error, self.val_scores(reads).values())) for reads in list(Reads)[1:]}
            self.candidates |= Rounds(study, plan).candidates(errors)
        return plan

    def _try_tables(self, plan: Plan, with_mlp: bool) -> Plan:
        """Try the heads on hops side by side, and return the plan of the table that they were kept with."""
        study = self.study
        kinds = [Reads.HOPS, Reads.LABELS, Reads.OWN] if study.reach else [Reads.OWN]
        self.candidates = SideBySide(study, plan).candidates(kinds, with_mlp)
        if "directed" in self.request.fixed or not study.reach or study.inputs.links.is_symmetric:
            return plan

        # An undirected graph is often listed in one direction, so directions count only if they clearly help.
        undirected, undirected_scores = self.candidates, self.blended_scores(Reads.LABELS)
        directed_plan = self._plan(plan.table.projection, directed=True)
        self.candidates = {name: each for name, each in undirected.items() if each.reads is Reads.OWN}
        self.candidates |= SideBySide(study, directed_plan).candidates(kinds[:2], with_mlp)
        if is_clearly_better(self.blended_scores(Reads.LABELS), undirected_scores, self.judge.val, self.judge.objective):
            return directed_plan
        self.candidates = undirected
        return plan

    def _plan(self, projection: Projection, directed: bool) -> Plan:
        study = self.study
        is_large = study.inputs.is_large
        table = HopTable.plan(projection, study.reach, directed, is_large)
        return Plan(table, LabelHops.plan(study.train, study.reach, directed, is_large, study.seed))


def _held_out(folds: list[Fold]) -> Labelled:
    return Labelled.join(*(fold.val for fold in folds))


def _has_few_labels(labels: Labels) -> bool:
    n_classes = len(labels.train.targets) if labels.objective is Objective.MULTICLASS else 1
    return labels.train.size <= FEW_LABELS_PER_CLASS * n_classes


def _has_many_labels(labels: Labels) -> bool:
    needed = MIN_LABELS_FOR_NETWORKS if labels.val.size else MIN_LABELS_FOR_ONE_FOLD
    return labels.train.size >= needed and not _has_few_labels(labels)
