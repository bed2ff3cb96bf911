"""What validation chooses before the heads run: the view of heavy-tailed features, and that of outlying targets.

Neither is asked unless the data has such values. Each is a quick trial of cheap heads.
"""

from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sgc_dgl.learning.folds import Fold, Labels, split_folds
from sgc_dgl.learning.matrix import FeatureMatrix, Features
from sgc_dgl.learning.selection import is_clearly_better
from sgc_dgl.tasks.nodes.data import Inputs, NodeData, Problem
from sgc_dgl.tasks.nodes.graph import GraphViews
from sgc_dgl.tasks.nodes.heads import LinearSSGC
from sgc_dgl.tasks.nodes.heads.trees import Trees
from sgc_dgl.tasks.nodes.reader import FeatureReader

FENCE = 3  # A target is an outlier if it lies beyond the middle 90% by this many times their range.
LEAST_GAIN = 0.02  # The share of the squared error that predicting outliers must remove,
SEEN_GAIN = 0.9  # and the share for a model that was fitted on them.
FOLDS = 3


def prefers_ranks(problem: Problem, reader: FeatureReader, feat: Features) -> bool:
    """Whether a linear model of a node's own columns does clearly better if those with ranks have no linear view."""
    folds = [Fold(*(part.at_most(problem.budget.max_compared) for part in fold)) for fold in problem.folds]
    val, graph = Labels.join([fold.val for fold in folds]), problem.data.graph
    sample = np.random.RandomState(0).permutation(graph.num_nodes)[: problem.budget.max_subgraph]
    nodes = torch.cat([val.nodes.new_tensor(sample), val.nodes, *(fold.train.nodes for fold in folds)]).unique()
    folds = [Fold(*(replace(part, nodes=torch.searchsorted(nodes, part.nodes)) for part in fold)) for fold in folds]
    no_edges, rows = GraphViews.without_edges(len(nodes), graph.device), nodes.cpu().numpy()

    def logits(matrix: FeatureMatrix) -> Tensor:
        trial = Problem(
            NodeData(no_edges, matrix, torch.arange(len(rows), device=graph.device)),
            folds[0].train,
            folds,
            problem.budget,
            problem.seed,
        )
        return LinearSSGC({"k": 0, "self_training": 0, "reduce": matrix.shape[1] <= 128}).fit(trial)

    return is_clearly_better(logits(reader.ranks_only().read(feat, rows)), logits(problem.data.matrix[rows]), val)


def outlier_limits(numbers: NDArray) -> tuple[NDArray, NDArray]:
    """For each column of (n, T) `numbers`, the least and the greatest value that is no outlier."""
    limits = []
    for column in numbers.T:
        samples = column, np.unique(column)  # The second has the range of a column that is nearly all one value.
        low = min(np.quantile(sample, 0.05, method="higher") for sample in samples)
        high = max(np.quantile(sample, 0.95, method="lower") for sample in samples)
        reach = FENCE * (high - low) if high > low else np.inf
        inside = column[(low - reach <= column) & (column <= high + reach)]
        limits.append((inside.min(), inside.max()))
    return tuple(np.transpose(limits))


def predictable_outliers(problem: Problem, labels: Labels, low: Tensor, high: Tensor, with_trees: bool) -> NDArray:
    """For each of T targets, whether cross-validated predictions of `labels` gain by passing its (T, 1) limits.

    Rare large values that the features explain do. A typo or a sentinel does not, and would only ruin a squared error.
    """
    labels = labels.at_most(problem.budget.max_compared)
    folds = split_folds(labels, FOLDS, FOLDS, problem.seed)
    data = NodeData(problem.data.graph, problem.data.matrix, labels.nodes.sort().values)
    trial = Problem(data, labels, folds, problem.budget, problem.seed)

    def gains(predictions: Tensor, truth: Labels, share: float = LEAST_GAIN) -> NDArray:
        error = (predictions - truth.targets).square().sum(1)
        clipped_error = (predictions.clamp(low, high) - truth.targets).square().sum(1)
        return (error < (1 - share) * clipped_error).cpu().numpy()

    linear = LinearSSGC({"k": 0, "scaling": "standard", "normalize": False, "reduce": False})
    predictable = gains(linear.fit(trial), trial.val)
    # A lone outlier cannot be cross-validated. But a typo would not be explained even by a model that has seen it.
    linear.refit(trial)
    seen = linear.decision_function(NodeData(data.graph, data.matrix, labels.nodes), None)
    predictable |= gains(seen, labels, SEEN_GAIN)
    if with_trees and not predictable.all() and trial.val.size:
        trial = trial.with_graph_features(directed=False)
        for trees in Trees(Inputs.OWN), Trees(Inputs.HOPS):
            if trees.applies(trial) and not predictable.all():
                predictable |= gains(trees.fit(trial), trial.val)
    return predictable
