"""`NodeRegressor`."""

import numpy as np
import pytest
import torch
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score
from sklearn.preprocessing import scale

from sgc_dgl import NodeRegressor
from tests.tasks.nodes.sample import tabular

DATA = tabular(lambda feat, mean: 1e9 + 100 * (abs(feat[:, 0]) + 2 * mean(feat[:, 1])))


def fit(model, targets=DATA.labels, val=DATA.val, feat=DATA.feat):
    return model.fit(DATA.graph, feat, targets, DATA.train, val)


def r2(model, targets=DATA.labels, nodes=DATA.test):
    return r2_score(targets[nodes], model.predict(DATA.graph, DATA.feat)[nodes])


def test_numbers_come_back_in_their_own_units_and_the_scores_are_r2():
    model = fit(NodeRegressor())
    assert r2(model) > 0.9 > 0.8 > r2(fit(NodeRegressor(head="linear")))
    assert model.score(DATA.graph, DATA.feat, DATA.labels, DATA.test) == pytest.approx(r2(model))
    assert model.validation_score_ == pytest.approx(r2(model, nodes=DATA.val), abs=1e-4)
    assert set(list(model.column_importances_)[:2]) == {0, 1}


def test_without_val_the_score_is_near_the_truth():
    model = fit(NodeRegressor(), val=None)
    assert model.validation_score_ == pytest.approx(r2(model), abs=0.04)


def test_fixed_settings_are_ridge_regression():
    model = fit(NodeRegressor(head="linear", k=0, scaling="standard", normalize=False, l2=0.1))
    rows = scale(DATA.feat) / 2
    expected = Ridge(alpha=0.1 * 300).fit(rows[DATA.train], DATA.labels[DATA.train]).predict(rows)
    np.testing.assert_allclose(model.predict(DATA.graph, DATA.feat), expected, rtol=0, atol=0.5)


def test_a_table_of_targets_in_a_tensor():
    targets = np.stack([DATA.labels, -DATA.feat[:, 2]], axis=1)
    found = fit(NodeRegressor(), torch.tensor(targets)).predict(DATA.graph, DATA.feat)
    assert isinstance(found, torch.Tensor)
    assert r2_score(targets[DATA.test], found[DATA.test], multioutput="raw_values").min() > 0.9


def test_one_wild_target_does_not_take_over():
    assert r2(fit(NodeRegressor(), np.where(np.arange(600) == 7, -1e15, DATA.labels))) > 0.75


def test_a_target_that_is_linear_in_a_skewed_column():
    feat = np.exp(DATA.feat)
    model = fit(NodeRegressor(head="linear"), 3 * feat[:, 0], feat=feat)
    assert model.score(DATA.graph, feat, 3 * feat[:, 0], DATA.test) > 0.99


def test_known_targets_of_neighbours_are_used():
    ring = np.stack([np.arange(600), np.arange(1, 601) % 600])
    targets, known = np.sin(np.arange(600) / 10), np.random.RandomState(0).rand(600) < 0.5
    assert NodeRegressor().fit(ring, None, targets, known).score(ring, None, targets, known=known) > 0.95


def test_a_constant_target():
    assert (fit(NodeRegressor(), np.full(600, 2.5)).predict(DATA.graph, DATA.feat) == 2.5).all()


@pytest.mark.parametrize(
    ("targets", "message"),
    [(["a"] * 600, "use NodeClassifier"), (np.full(600, np.nan), "targets is missing for 420 nodes")],
)
def test_bad_targets(targets, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fit(NodeRegressor(), targets)
