"""The whole search: which heads are tried, and which are kept. All are judged on the same held-out nodes.

1. Fit the linear SSGC model, and stop there if it is enough.
2. Decide whether the direction of an edge counts.
3. Fit each head of `HEADS` that applies, cheapest first.
4. Blend them twice: those that need no known labels, and all.
5. Let the heads of those blends learn from all of train.
"""

from collections.abc import Iterable, Mapping
from copy import copy
from typing import Any

from torch import Tensor

from sgc_dgl.learning.devices import threads_for
from sgc_dgl.learning.objective import Objective
from sgc_dgl.learning.selection import Blend, Calibration, calibrate, is_clearly_better, select_blend
from sgc_dgl.tasks.nodes.data import Inputs, Problem
from sgc_dgl.tasks.nodes.heads import HEADS, Head, LinearSSGC
from sgc_dgl.tasks.nodes.heads.label_propagation import LabelPropagation
from sgc_dgl.tasks.nodes.heads.ssgc.tuning import Outcome
from sgc_dgl.tasks.nodes.heads.table import TableHead
from sgc_dgl.tasks.nodes.known import LabelTrust
from sgc_dgl.tasks.nodes.model import Ensemble, Member

SOLVED = 0.002  # A share of the error of always predicting the mean.
CLEAR_GAIN = 0.85  # Smoothing clearly helps if it leaves less than this share of the error.
MANY_FEATURES = 128


class Search:
    """One search. `fixed` holds the linear model's settings that the user gave."""

    def __init__(self, problem: Problem, fixed: Mapping[str, Any], metric: str, has_features: bool) -> None:
        self.problem, self.fixed, self.metric, self.has_features = problem, dict(fixed), metric, has_features
        self.members: dict[str, Member] = {}
        self.logits: dict[str, Tensor] = {}  # Each member's calibrated logits for the held-out nodes.

    def run(self, only_linear: bool) -> Ensemble:
        """Return the ensemble, with the models of the first fold."""
        linear = LinearSSGC(self.fixed)
        with threads_for(self.problem.data.n_entries):
            self.logits[linear.title] = linear.fit(self.problem)
        self.members[linear.title] = Member(linear, Calibration())  # It calibrates itself.
        self.linear_outcome: Outcome = self.problem.shared[linear.key]

        if not (only_linear or self._is_linear_enough()):
            self._try_tables([head for head in HEADS if isinstance(head, TableHead)])
            self._try([head for head in HEADS if not isinstance(head, TableHead)])
        elif not self.has_features:
            self._add_graph_features(self.fixed.get("directed", False))
            self._try([LabelPropagation()])

        with_labels = self.blend(Inputs.LABELS)
        without_labels = self.blend(Inputs.HOPS) if self.has_features else with_labels
        kept = {linear.title, *with_labels.shares, *without_labels.shares}
        members = {title: member for title, member in self.members.items() if title in kept}
        data, train = self.problem.data, self.problem.train
        if len(members) == 1:
            return Ensemble(train.objective, members, without_labels, with_labels)
        trust = LabelTrust.of(data, train, any_density=not self.has_features)
        return Ensemble(train.objective, members, without_labels, with_labels, data.features, trust)

    def refit(self, ensemble: Ensemble) -> None:
        for member in ensemble.members.values():
            with threads_for(member.head.work(self.problem)):
                member.head.refit(self.problem)

    def candidates(self, inputs: Inputs) -> dict[str, Tensor]:
        """The held-out logits of each head that reads no more than `inputs`. The first is the one to fall back on."""
        found = {title: own for title, own in self.logits.items() if inputs.includes(self.members[title].head.inputs)}
        if inputs is Inputs.OWN and 0 in self.linear_outcome.logits_by_k:
            return {LinearSSGC.key: self.linear_outcome.logits_by_k[0], **found}
        if not self.has_features and LabelPropagation.key in found:
            return {LabelPropagation.key: found[LabelPropagation.key], **found}
        return found

    def blend(self, inputs: Inputs) -> Blend:
        return select_blend(self.candidates(inputs), self.problem.val, self.metric, self.problem.budget.slack)

    def _is_linear_enough(self) -> bool:
        """It is if it leaves no error, or if labels are few, features many, and neighbours clearly agree."""
        val, own = self.problem.val, self.linear_outcome.logits_by_k.get(0)
        if val.size < 2 or (val.objective is Objective.MULTICLASS and len(val.targets) == 1):
            return True
        error = val.error(self.logits[LinearSSGC.key])
        if error <= SOLVED * float(val.targets.var(1, correction=0).sum()):
            return True
        neighbours_agree = own is not None and error <= CLEAR_GAIN * val.error(own)
        is_wide = self.problem.data.matrix.shape[1] > MANY_FEATURES
        return neighbours_agree and self.problem.budget.has_few_labels and is_wide

    def _try_tables(self, heads: list[Head]) -> None:
        """An undirected graph is often listed in one direction, so directions count only if they clearly help."""
        self._add_graph_features(self.fixed.get("directed", False))
        self._try(heads)
        if "directed" in self.fixed or not self.problem.budget.max_hops or self.problem.data.graph.is_symmetric:
            return
        undirected = self.problem, dict(self.members), dict(self.logits)
        undirected_logits = self.blend(Inputs.LABELS).apply(self.logits)
        for title, member in undirected[1].items():
            if isinstance(member.head, TableHead) and member.head.inputs is not Inputs.OWN:
                del self.members[title], self.logits[title]
        self._add_graph_features(directed=True)
        self._try(head for head in heads if head.inputs is not Inputs.OWN)
        if not is_clearly_better(self.blend(Inputs.LABELS).apply(self.logits), undirected_logits, self.problem.val):
            self.problem, self.members, self.logits = undirected

    def _add_graph_features(self, directed: bool) -> None:
        with threads_for(self.problem.data.n_entries):
            self.problem = self.problem.with_graph_features(directed)

    def _try(self, heads: Iterable[Head]) -> None:
        problem = self.problem
        for head in map(copy, heads):
            if not head.applies(problem) or self._has_lost_on_hops(head):
                continue
            for inputs in Inputs.HOPS, Inputs.LABELS:
                problem.least_errors[inputs] = min(map(problem.val.error, self.candidates(inputs).values()))
            with threads_for(head.work(problem)):
                logits = head.fit(problem)
            calibration = calibrate(logits, problem.val, problem.folds[0].train)
            self.members[head.title], self.logits[head.title] = Member(head, calibration), calibration.apply(logits)
            problem.tick()

    def _has_lost_on_hops(self, head: Head) -> bool:
        """With many labels, only the learner that did best on hops goes on to the other tables."""
        if self.problem.budget.tries_every_learner or not isinstance(head, TableHead) or head.inputs is Inputs.HOPS:
            return False
        errors = {
            member.head.key: self.problem.val.error(self.logits[title])
            for title, member in self.members.items()
            if isinstance(member.head, TableHead) and member.head.inputs is Inputs.HOPS
        }
        return bool(errors) and head.key != min(errors, key=errors.__getitem__)
