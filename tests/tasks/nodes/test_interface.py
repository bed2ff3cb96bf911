"""What every head promises."""

from copy import copy

import numpy as np
import pytest
import torch

from sgc_dgl.learning.folds import Fold, Labels
from sgc_dgl.learning.objective import Objective
from sgc_dgl.learning.records import from_record, to_record
from sgc_dgl.learning.selection import calibrated_error
from sgc_dgl.tasks.nodes.budget import SearchBudget
from sgc_dgl.tasks.nodes.data import Inputs, NodeData, Problem
from sgc_dgl.tasks.nodes.graph import GraphViews
from sgc_dgl.tasks.nodes.heads import HEADS, AnyHead, LinearSSGC
from tests.tasks.nodes.sample import small_networks

TARGETS = {
    "two classes": (Objective.MULTICLASS, lambda cause: torch.eye(2)[:, (cause > 0).long()]),
    "three classes": (Objective.MULTICLASS, lambda cause: torch.eye(3)[:, (cause > 0).long() + (cause > 0.7)]),
    "labels": (Objective.MULTILABEL, lambda cause: torch.stack([cause > 0, cause < 0.7]).float()),
    "numbers": (Objective.REGRESSION, lambda cause: torch.stack([cause, -cause])),
}


def ring(objective, make_targets):
    """Nodes in a ring, along which the cause of the labels changes slowly. It shows in a feature and in the degree."""
    random, nodes = np.random.RandomState(0), np.arange(600)
    cause = np.sin(nodes / 20)
    source, step = np.nonzero(np.arange(12) < 7 + 5 * cause[:, None])
    graph = GraphViews(np.stack([source, (source + step + 1) % 600]), None, 600, torch.device("cpu"))
    matrix = np.column_stack([random.randn(600), 5 * cause + 20]).astype(np.float32)
    labels = Labels(objective, torch.arange(600), make_targets(torch.tensor(cause).float()), torch.ones(1, 600))
    fold = Fold(labels.take(nodes % 3 > 0), labels.take(nodes % 3 == 0))
    budget = SearchBudget.for_size(graph, matrix, labels, has_val=True)
    return Problem(NodeData(graph, matrix, labels.nodes), labels, [fold], budget, seed=0).with_graph_features(False)


@pytest.mark.parametrize("targets", TARGETS)
@pytest.mark.parametrize("head", [LinearSSGC(), *HEADS], ids=lambda head: head.title)
@torch.no_grad()
def test_a_head_learns_predicts_what_it_reported_and_survives_saving(head, targets, monkeypatch):
    small_networks(monkeypatch)
    head, problem = copy(head), ring(*TARGETS[targets])
    (train, val), data = problem.folds[0], problem.data
    logits = head.fit(problem)
    assert calibrated_error(logits, val) < 0.6 * val.targets.var(1).sum()
    torch.testing.assert_close(head.decision_function(data, train)[:, val.nodes], logits, atol=1e-3, rtol=1e-3)

    head.refit(problem)
    arrays = {}
    loaded = from_record(AnyHead, to_record(head, arrays), arrays)
    refitted = loaded.decision_function(data, train if head.inputs is Inputs.LABELS else None)
    torch.testing.assert_close(refitted, head.decision_function(data, train), atol=1e-5, rtol=1e-5)
    assert calibrated_error(refitted[:, val.nodes], val) < 0.6 * val.targets.var(1).sum()
