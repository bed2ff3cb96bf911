"""The learners of rows: linear, trees and the MLP."""

from functools import partial

import numpy as np
import pytest
import torch

from sgc_dgl.learning.descent import _orthogonalised
from sgc_dgl.learning.folds import Examples, Labelled, Split
from sgc_dgl.learning.linear import tune_linear
from sgc_dgl.learning.mlp import tune_mlp
from sgc_dgl.learning.network import Dropout
from sgc_dgl.learning.objective import Objective
from sgc_dgl.learning.trees import tune_trees

LEARNERS = {"linear": tune_linear, "trees": partial(tune_trees, share=1), "mlp": tune_mlp}
TARGETS = {
    "two classes": (Objective.MULTICLASS, lambda cause: torch.eye(2)[:, (cause > 0).long()]),
    "three classes": (Objective.MULTICLASS, lambda cause: torch.eye(3)[:, (cause > 0).long() + (cause > 1)]),
    "labels": (Objective.MULTILABEL, lambda cause: torch.stack([cause > 0, cause < 1]).float()),
    "numbers": (Objective.REGRESSION, lambda cause: torch.stack([cause, -cause])),
}


def examples(size, make_targets, seed):
    rows = torch.randn(size, 3, generator=torch.Generator().manual_seed(seed))
    return Examples((5 * rows + 20).half(), Labelled(torch.arange(size), make_targets(rows[:, 1]), torch.ones(1, size)))


@pytest.mark.parametrize(("objective", "make_targets"), TARGETS.values(), ids=TARGETS)
@pytest.mark.parametrize("tune", LEARNERS.values(), ids=LEARNERS)
def test_each_learns_each_kind_of_target(tune, objective, make_targets):
    train, val, more, test = (examples(size, make_targets, size) for size in (400, 100, 500, 200))
    tuned = tune([Split(train, val)], objective, 0)
    assert tuned.importances.argmax() == 1
    torch.testing.assert_close(tuned.finish(train).scores(val.rows), tuned.val_scores)
    refitted = tuned.finish(more)
    assert not torch.equal(refitted.scores(val.rows), tuned.val_scores)
    assert (objective.predictions(refitted.scores(test.rows)) - test.labelled.targets).square().mean() < 0.03


def test_dropout_keeps_the_mean_and_changes_its_mask():
    dropout = Dropout(0.25, torch.Generator().manual_seed(0))
    first, second = dropout(torch.ones(300, 100)), dropout(torch.ones(300, 100))
    assert first.mean() == pytest.approx(1, abs=0.02)
    assert ((first == 0) & (second == 0)).float().mean() == pytest.approx(0.25**2, abs=0.01)


def test_orthogonalising_keeps_the_singular_vectors_and_evens_the_values():
    matrix = np.random.RandomState(0).randn(8, 8)
    left, _, right = np.linalg.svd(matrix)
    values = left.T @ _orthogonalised(torch.tensor(matrix)).numpy() @ right.T
    np.testing.assert_allclose(values - np.diag(values.diagonal()), 0, atol=1e-9)
    np.testing.assert_allclose(values.diagonal(), 1, atol=0.35)
