"""The steps of `fit`, from checked arguments to a `Model`."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from sgc_dgl.learning import metrics
from sgc_dgl.learning.devices import threads_for
from sgc_dgl.learning.folds import Fold, Labels, split_folds
from sgc_dgl.learning.matrix import FeatureMatrix, Features
from sgc_dgl.learning.objective import Objective
from sgc_dgl.tasks.nodes import report, views
from sgc_dgl.tasks.nodes.budget import HELD_OUT_PARTS, SearchBudget
from sgc_dgl.tasks.nodes.copies import find_copied_nodes
from sgc_dgl.tasks.nodes.data import Inputs, NodeData, Problem
from sgc_dgl.tasks.nodes.graph import GraphViews
from sgc_dgl.tasks.nodes.known import LabelMemory
from sgc_dgl.tasks.nodes.model import Ensemble, Model, Report
from sgc_dgl.tasks.nodes.reader import FeatureReader
from sgc_dgl.tasks.nodes.search import Search
from sgc_dgl.tasks.nodes.targets import Classes, Encoding, Numbers, encode

PLAIN_METRICS = {Objective.MULTICLASS: "accuracy", Objective.MULTILABEL: "micro_f1", Objective.REGRESSION: "r2"}


@dataclass
class Fitting:
    """One call of `fit`. Validation may change `reader`, `matrix` and `encoding` before the search."""

    params: dict[str, Any]
    fixed: Mapping[str, Any]  # The linear model's settings that the user gave.
    metric: str
    graph: GraphViews
    feat: Features | None
    reader: FeatureReader
    matrix: FeatureMatrix
    encoding: Encoding
    nodes: NDArray  # Those of train, and then those of val,
    labels: NDArray  # and their labels as they were given.
    n_train: int
    tick: Callable[[], object]

    def run(self, gives_tensors: bool) -> Model:
        problem = self._choose_views()
        search = Search(problem, self.fixed, self.metric, self.reader.has_features)
        ensemble = search.run(only_linear=self.params["head"] == "linear")
        with threads_for(problem.data.n_entries):
            importances = report.column_importances(search, ensemble, self.reader.outputs_by_column())
            findings = self._report(search, ensemble, importances.shares)
        reader = self.reader.without_extrapolation(importances.unimportant, self.matrix)
        search.refit(ensemble)
        memory = None
        if not self.reader.has_features:
            truth = self.encoding.truth(self.labels[: self.n_train])
            memory = LabelMemory.of(self.graph, self.nodes[: self.n_train], truth)
        unit = self.graph.weight_unit
        return Model(self.params, reader, unit, self.encoding, ensemble, memory, findings, gives_tensors)

    def _choose_views(self) -> Problem:
        problem = self._problem()
        with threads_for(problem.data.n_entries):
            if isinstance(self.encoding, Numbers) and self._clip_unpredictable_outliers(problem, self.encoding):
                problem = self._problem()
            if self.reader.has_ranks and views.prefers_ranks(problem, self.reader, self.feat):
                self.reader = self.reader.ranks_only()
                self.matrix = problem.data.matrix = self.reader.read(self.feat)
        return problem

    def _clip_unpredictable_outliers(self, problem: Problem, raw: Numbers) -> bool:
        """Tell whether any target is now clipped."""
        truth = raw.truth(self.labels)
        table, shape = truth.reshape(len(truth), -1), raw.mean.shape
        low, high = views.outlier_limits(table)
        is_clipped = (low > table.min(0)) | (high < table.max(0))
        if is_clipped.any():
            everyone = Numbers.fit(truth)
            labels = encode(everyone, self.nodes, truth, self.graph.device)
            lowest, highest = (
                everyone.targets(limit.reshape(1, *shape)).to(self.graph.device) for limit in (low, high)
            )
            is_clipped &= ~views.predictable_outliers(problem, labels, lowest, highest, self.params["head"] != "linear")
        low, high = np.where(is_clipped, low, -np.inf), np.where(is_clipped, high, np.inf)
        self.encoding = Numbers.fit(truth[: self.n_train], low.reshape(shape), high.reshape(shape))
        return bool(is_clipped.any())

    def _problem(self) -> Problem:
        """Train against val or, without val, parts of train against the rest."""
        labels = encode(self.encoding, self.nodes, self.encoding.truth(self.labels), self.graph.device)
        if isinstance(self.encoding, Classes):
            labels = self.encoding.weighted(labels, self.params["class_weight"], self.n_train)
        train, val = map(labels.take, np.split(np.arange(labels.size), [self.n_train]))
        budget = SearchBudget.for_size(self.graph, self.matrix, train, val.size > 0, self.fixed.get("k"))
        folds, seed = [Fold(train, val)], int(self.params["seed"])
        if not val.size:
            copies = find_copied_nodes(self.graph, self.matrix, self.nodes)
            folds = split_folds(train, HELD_OUT_PARTS, budget.n_folds, seed, copies)
        folds = [Fold(fold.train, fold.val.at_most(budget.max_compared)) for fold in folds]
        nodes = Labels.join([train, folds[0].val]).nodes.unique()
        return Problem(NodeData(self.graph, self.matrix, nodes), train, folds, budget, seed, self.tick)

    def _report(self, search: Search, ensemble: Ensemble, importances: dict[str | int, float]) -> Report:
        val, has_features = search.problem.val, self.reader.has_features

        def score(predictions: Tensor | None, metric: str = self.metric) -> float:
            if predictions is None:
                return math.nan
            if not isinstance(self.encoding, Numbers):
                return val.score(metric, predictions)
            order = self.nodes.argsort()  # Numbers are scored as they were given, whatever the heads learnt from.
            truth = self.labels[order[self.nodes.searchsorted(val.nodes.cpu().numpy(), sorter=order)]]
            return metrics.score(metric, truth, self.encoding.decode(predictions.T.cpu().numpy()))

        def score_on(inputs: Inputs) -> float:
            return score(report.validation_predictions(search, ensemble, inputs))

        by_k, is_numeric = search.linear_outcome.logits_by_k, val.objective is Objective.REGRESSION
        return Report(
            metric=self.metric,
            validation_score=score_on(Inputs.HOPS if has_features else Inputs.LABELS),
            validation_score_with_labels=score_on(Inputs.LABELS),
            validation_score_without_graph=score_on(Inputs.OWN) if has_features else math.nan,
            scores_by_k={k: score(val.objective.predictions(by_k[k]), PLAIN_METRICS[val.objective]) for k in by_k},
            column_importances=importances,
            label_copies=self.reader.label_copies(self.feat, self.labels, self.nodes, is_numeric),
        )
