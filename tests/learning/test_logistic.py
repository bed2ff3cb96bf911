import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from sgc_dgl.learning.objective import Objective
from sgc_dgl.learning.solver import Design, Linear, fit_linear


def chances(objective, rows, targets, weights, l2, **options):
    design = Design.dense(rows)
    fit = fit_linear(design, objective.loss(targets, torch.tensor(weights).to(rows)), l2, **options)
    return objective.predictions(fit.logits(design))


def problem(seed, classes):
    random = np.random.RandomState(seed)
    labels = np.arange(90) % classes
    rows = (random.randn(90, 6) + np.eye(classes, 6)[labels]) * random.lognormal(size=6) / 3
    return rows, labels, random.uniform(0.2, 2, 90)


def scikit_learn(rows, labels, weights, l2):
    model = LogisticRegression(C=1 / (l2 * weights.sum()), tol=1e-10, max_iter=10_000)
    return model.fit(rows, labels, sample_weight=weights).predict_proba(rows)


@settings(max_examples=15)
@given(st.integers(0, 1000), st.integers(3, 6), st.sampled_from([1e-1, 1e-2, 1e-4]), st.sampled_from([0, 1, 30]))
def test_reaches_the_optimum_from_any_start(seed, classes, l2, spread):
    rows, labels, weights = problem(seed, classes)
    targets = torch.tensor(np.eye(classes)[labels].T)
    start = Linear(spread * torch.randn(classes, 6).double(), torch.zeros(classes, 1).double())
    found = chances(Objective.MULTICLASS, torch.tensor(rows), targets, weights, l2, start=start, tolerance=1e-12).T
    np.testing.assert_allclose(found, scikit_learn(rows, labels, weights, l2), atol=1e-3)


def test_multilabel_is_one_problem_a_label():
    rows, labels, weights = problem(0, 4)
    targets, weights = np.stack([labels < 2, labels % 2, labels == 3]), np.stack([weights, 1 / weights, weights**2])
    table = chances(
        Objective.MULTILABEL, torch.tensor(rows), torch.tensor(targets).double(), weights, 0.01, tolerance=1e-12
    )
    for found, target, weight in zip(table, targets, weights, strict=True):
        np.testing.assert_allclose(found, scikit_learn(rows, target, weight, 0.01)[:, 1], atol=1e-3)


@pytest.mark.parametrize("l2", [1e-2, 1e-4])
def test_the_default_tolerance_is_close_enough_in_float32(l2):
    rows, labels, weights = problem(1, 4)
    found = chances(Objective.MULTICLASS, torch.tensor(rows).float(), torch.eye(4)[:, labels], weights, l2).T
    np.testing.assert_allclose(found, scikit_learn(rows, labels, weights, l2), atol=0.03)
