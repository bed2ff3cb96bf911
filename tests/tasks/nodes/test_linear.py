"""The linear SSGC model, and what the search for its settings finds."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

from sgc_dgl import NodeClassifier, datasets
from sgc_dgl.learning import solver
from sgc_dgl.learning.selection import Calibration
from sgc_dgl.tasks.nodes import Settings
from sgc_dgl.tasks.nodes.budget import SearchBudget
from tests.tasks.nodes.sample import accuracy, fit, sample


@pytest.mark.parametrize(("name", "target"), [("cora", 85.0), ("citeseer", 73.6), ("pubmed", 80.6)])
def test_public_splits(data_dir, name, target):
    data, scores = datasets.load(name, "public"), []
    for seed in range(3):
        model = NodeClassifier(seed=seed).fit(data.edges, data.feat, data.labels, data.train, data.val)
        scores.append(100 * (model.predict(data.edges, data.feat) == data.labels)[data.test].double().mean())
    assert np.mean(scores) >= target - 0.5  # Rounding differs between processors, and can tip a choice.


@pytest.mark.parametrize(("homophily", "gain"), [(0.0, -0.01), (0.35, 0.02), (0.9, 0.1)])
def test_the_graph_is_used_as_far_as_it_helps(homophily, gain):
    data = sample(2000, words=5, homophily=homophily)
    baseline = LogisticRegression().fit(data.feat[data.train], data.labels[data.train])
    found = accuracy(fit(NodeClassifier(head="linear"), data), data)
    assert found >= baseline.score(data.feat[data.test], data.labels[data.test]) + gain


def test_a_signal_outside_the_leading_directions_is_found():
    data = sample(2000, homophily=0)
    data.feat = np.random.RandomState(0).randn(2000, 300).astype(np.float32)
    data.feat[:, 0] = data.labels % 2 * 1e-3
    data.labels %= 2
    model = fit(NodeClassifier(head="linear"), data)
    assert (model.settings_.scaling, model.settings_.reduce) == ("standard", False)
    assert accuracy(model, data) > 0.99


@pytest.mark.parametrize("words", [10, 100], ids=["sparse", "dense"])
@pytest.mark.parametrize(("width", "reduce", "unit_rows"), [(200, False, True), (100, True, True), (100, False, False)])
def test_fixed_settings_are_logistic_regression_on_the_formula(monkeypatch, words, width, reduce, unit_rows):
    monkeypatch.setitem(solver.fit_linear.__kwdefaults__, "tolerance", 1e-9)
    monkeypatch.setattr("sgc_dgl.tasks.nodes.heads.ssgc.trials.calibrate", lambda *_: Calibration())
    data = sample(width=width, words=words)
    data.graph = data.graph[:, :1500]  # Now some edges run one way.
    weights = np.random.RandomState(0).rand(1500)
    adjacency = np.zeros((400, 400))
    np.add.at(adjacency, tuple(data.graph[::-1]), weights / weights.mean())
    adjacency += np.diag(adjacency.diagonal() == 0)
    hop = adjacency / np.sqrt(np.outer(adjacency.sum(1), adjacency.sum(1)))
    own = scale(data.feat.astype(np.float64))
    rows = 0.2 * own + 0.4 * (hop @ own + hop @ hop @ own)

    fixed = {"scaling": "standard", "k": 2, "alpha": 0.2, "l2": 0.01, "normalize": unit_rows, "reduce": reduce}
    fixed["directed"] = True
    model = fit(NodeClassifier(head="linear", **fixed, self_training=0), data, edge_weight=torch.tensor(weights))
    found = model.predict_proba(data.graph, data.feat, edge_weight=torch.tensor(weights))
    assert model.settings_ == Settings(**fixed)
    leading = rows @ model.model_.ensemble.linear.formula.components.numpy() if width > 128 and unit_rows else rows
    rows /= np.linalg.norm(leading, axis=1, keepdims=True) if unit_rows else np.linalg.norm(rows) / 400**0.5
    expected = LogisticRegression(C=1 / (0.01 * 80), tol=1e-9).fit(rows[data.train], data.labels[data.train])
    np.testing.assert_allclose(found, expected.predict_proba(rows), atol=2e-3)


@pytest.mark.parametrize(
    "fixed",
    [{}, {"k": 3}, {"alpha": 0.33}, {"scaling": "none"}, {"l2": 0.02}, {"reduce": False}, {"self_training": 2}],
    ids=str,
)
def test_any_setting_can_be_fixed_and_the_scores_are_true(fixed):
    data = sample()
    model = fit(NodeClassifier(head="linear", **fixed), data)
    assert fixed.items() <= vars(model.settings_).items()
    assert model.validation_score_ == model.scores_by_k_[model.settings_.k] == accuracy(model, data, data.val)
    assert list(model.scores_by_k_) == ([3] if "k" in fixed else [0, 1, 2, 4, 8, 16, 32])


def test_no_hops_means_no_graph():
    data, other = sample(), sample(seed=1).graph
    first, second = fit(NodeClassifier(k=0), data), fit(NodeClassifier(k=0), data, graph=other)
    np.testing.assert_array_equal(first.predict_proba(data.graph, data.feat), second.predict_proba(other, data.feat))


def test_self_training_helps_when_labels_are_few():
    data = sample(2000, words=4, homophily=0.7)
    data.train = data.train[:12]
    taught, plain = (accuracy(fit(NodeClassifier(k=1, self_training=rounds), data), data) for rounds in (None, 0))
    assert taught > plain + 0.02


@pytest.mark.parametrize("given_val", [True, False])
def test_the_winner_learns_from_all_of_train(monkeypatch, given_val):
    for_size = SearchBudget.for_size
    monkeypatch.setattr(SearchBudget, "for_size", lambda *args: replace(for_size(*args), max_compared=8))
    monkeypatch.setattr("sgc_dgl.tasks.nodes.heads.ssgc.trials.MAX_PSEUDO_LABELS", 8)
    data = sample()
    data.feat, data.labels = np.eye(400), np.random.RandomState(0).randint(4, size=400)  # Can only be learnt by heart.
    model = NodeClassifier(head="linear", k=0, l2=1e-6, reduce=False, self_training=1)
    assert accuracy(fit(model, data, val=data.val if given_val else None), data, data.train) == 1
