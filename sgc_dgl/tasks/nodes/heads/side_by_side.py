"""A linear model, boosted trees or an MLP on the table of hops, on a part of it, or on it and the hops of labels."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sgc_dgl.learning.folds import Examples, Labelled, Predictor, Split, Tuned
from sgc_dgl.learning.linear import tune_linear
from sgc_dgl.learning.mlp import tune_mlp
from sgc_dgl.learning.objective import Objective
from sgc_dgl.learning.trees import column_share, tune_trees
from sgc_dgl.tasks.nodes.heads.candidates import Candidate, Reads, Study, as_shares
from sgc_dgl.tasks.nodes.heads.evidence import Evidence, Plan
from sgc_dgl.tasks.nodes.heads.table import HopTable

MAX_TRAIN = 300_000  # A head learns from at most this many rows. Its label hops still carry all labels.
MANY_LABELS = 15_000
MIN_ROWS_FOR_TREES = 10
TREE_CELLS_PER_NODE, MIN_TREE_CELLS, MAX_TREE_CELLS = 500, 1e6, 2e7  # What one round of boosting may read.
_ROWS_AT_ONCE = 2**17

Learner = Callable[[Sequence[Split], Objective, int], Tuned]


class TableHead(NamedTuple):
    reads: Reads
    predictor: Predictor

    def scores(self, evidence: Evidence) -> Tensor:
        blocks = [_part_for(self.reads, evidence.plan.table, evidence.hop_rows)]
        if self.reads is Reads.LABELS:
            blocks.append(evidence.label_rows)
        parts = zip(*(block.split(_ROWS_AT_ONCE) for block in blocks), strict=True)
        return torch.cat([self.predictor.scores(torch.cat(part, 1)) for part in parts], 1)


class SideBySide:
    """Tries heads on the table that `plan` gives."""

    def __init__(self, study: Study, plan: Plan) -> None:
        self.study, self.plan = study, plan
        self._nodes = torch.cat([study.train.nodes, study.judge.val.nodes]).unique()
        self._hop_rows = plan.table.rows(study.inputs, self._nodes)
        self._splits_by_kind: dict[Reads, list[Split]] = {}

    def candidates(self, kinds: Sequence[Reads], with_mlp: bool) -> dict[str, Candidate]:
        """Try the learners on each kind of row. With many labels, only the best on the first kind goes on."""
        learners = self._learners(with_mlp)
        candidates: dict[str, Candidate] = {}
        for reads in kinds:
            tried = {name: self._try(learner, reads) for name, learner in learners.items()}
            candidates |= {f"{name} on {reads.value}": candidate for name, candidate in tried.items()}
            if self.study.train.size > MANY_LABELS:
                errors = {name: candidate.calibration.error for name, candidate in tried.items()}
                best = min(errors, key=errors.__getitem__)
                learners = {best: learners[best]}
        return candidates

    def _learners(self, with_mlp: bool) -> dict[str, Learner]:
        """Those that can pay. Boosting grows a tree for each class, so with many it costs too much."""
        learners: dict[str, Learner] = {"linear": tune_linear}
        n_outputs, n_rows = self._sample(self.study.folds[0].train).targets.shape
        budget = np.clip(TREE_CELLS_PER_NODE * self.study.inputs.links.num_nodes, MIN_TREE_CELLS, MAX_TREE_CELLS)
        share = column_share(n_rows, self._hop_rows.shape[1], n_outputs, budget / len(self.study.folds))
        if share and n_rows >= MIN_ROWS_FOR_TREES:
            learners["trees"] = partial(tune_trees, share=share)
        if with_mlp:
            learners["MLP"] = tune_mlp
        return learners

    def _try(self, learner: Learner, reads: Reads) -> Candidate:
        study = self.study
        tuned = learner(self._splits(reads), study.judge.objective, study.seed)

        def finish() -> TableHead:
            if study.folds[0].train.size == study.train.size:
                return TableHead(reads, tuned.finish(self._splits(reads)[0].train))
            (examples,) = self._examples(reads, study.train, self._sample(study.train))
            return TableHead(reads, tuned.finish(examples))

        importances = None if reads is Reads.SHAPE else self.plan.table.trace_back(as_shares(tuned.importances))
        return study.candidate(reads, tuned.val_scores, importances, finish)

    def _splits(self, reads: Reads) -> list[Split]:
        if reads not in self._splits_by_kind:
            self._splits_by_kind[reads] = [
                Split(*self._examples(reads, train, self._sample(train), val)) for train, val in self.study.folds
            ]
        return self._splits_by_kind[reads]

    def _examples(self, reads: Reads, known: Labelled, *parts: Labelled) -> list[Examples]:
        """The rows of each part, with the labels of `known` where `reads` asks for labels."""
        nodes = torch.cat([part.nodes for part in parts])
        rows = _part_for(reads, self.plan.table, self._hop_rows)[torch.searchsorted(self._nodes, nodes)]
        if reads is Reads.LABELS:
            rows = torch.cat([rows, self.plan.label_hops.rows(known, self.study.inputs.links, nodes)], 1)
        return list(map(Examples, rows.split([part.size for part in parts]), parts))

    def _sample(self, train: Labelled) -> Labelled:
        return train.at_most(MAX_TRAIN, np.random.RandomState(self.study.seed))


def _part_for(reads: Reads, table: HopTable, hop_rows: Tensor) -> Tensor:
    if reads is Reads.OWN:
        return hop_rows[:, : table.width]
    return table.shape_part(hop_rows) if reads is Reads.SHAPE else hop_rows
