"""Values are data: none is changed, clipped or dropped on a guess, and none ruins a fit. The graphs tell nothing."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.base import is_classifier, is_regressor
from sklearn.metrics import average_precision_score, r2_score

from sgc_dgl import NodeClassifier, NodeRegressor
from sgc_dgl.tasks.nodes.budget import SearchBudget
from tests.tasks.nodes import random_tables
from tests.tasks.nodes.sample import accuracy, fit, sample

SIZE = 3000
TRAIN, VAL, TEST = np.split(np.arange(SIZE), [1500, 2100])
EDGES = np.random.RandomState(0).randint(SIZE, size=(2, 3 * SIZE))
NO_EDGES = np.empty((2, 0), int)
each_form = pytest.mark.parametrize("form", [np.asarray, pd.DataFrame], ids=["matrix", "DataFrame"])


@pytest.fixture
def random():
    return np.random.RandomState(1)


@pytest.fixture(autouse=True)
def _no_networks(monkeypatch):
    """They would only take time here."""
    monkeypatch.setattr("sgc_dgl.tasks.nodes.budget.MIN_LABELS_FOR_NETWORKS", 10**6)


def fitted(feat, labels, **options):
    kind = NodeRegressor if labels.dtype.kind == "f" else NodeClassifier
    return kind(**options).fit(EDGES, feat, labels, TRAIN, VAL)


@each_form
@pytest.mark.parametrize(
    "flagged", [np.arange(0, SIZE, 333), [5, 700, 900, 2500, 2900], [5, 2500]], ids=["some", "none in val", "one"]
)
def test_rare_large_targets_are_learnt(random, form, flagged):
    feat = np.column_stack([random.randn(SIZE, 2), np.isin(np.arange(SIZE), flagged)])
    targets = 100 + 10 * feat[:, 0] + 5000 * feat[:, 2] + random.randn(SIZE)
    model = fitted(form(feat), targets)
    predictions = model.predict(EDGES, form(feat))
    assert r2_score(targets[TEST], predictions[TEST]) > 0.995
    assert model.validation_score_ == pytest.approx(r2_score(targets[VAL], predictions[VAL]), abs=1e-4)


def test_rare_large_targets_that_only_trees_explain(random):
    feat = random.rand(SIZE, 3)
    targets = feat[:, 2] + 1000 * ((abs(feat[:, 0] - 0.5) < 0.08) & (abs(feat[:, 1] - 0.5) < 0.08))
    assert fitted(feat, targets).score(EDGES, feat, targets, TEST) > 0.6


@pytest.mark.parametrize("node", [TRAIN[7], VAL[7]], ids=["train", "val"])
def test_a_typo_among_the_targets_and_sentinels_among_the_features(random, node):
    feat = random.randn(SIZE, 4)
    targets = feat[:, 0] + 2 * feat[:, 1]
    typed, feat = np.where(np.arange(SIZE) == node, 1e8, targets), np.where(random.rand(SIZE, 4) < 0.01, -999, feat)
    model = fitted(feat, typed)
    assert model.score(EDGES, feat, targets, TEST) > 0.95
    assert model.validation_score_ == pytest.approx(model.score(EDGES, feat, typed, VAL), abs=1e-4)


@each_form
@pytest.mark.parametrize("prices", [[9.99, 19.99, 29.99, 99.99], [199, 299, 399, 999]], ids=str)
def test_a_price_of_nines_is_a_price(random, form, prices):
    classes = random.randint(4, size=SIZE)
    feat = form(np.array(prices)[classes, None])
    assert fitted(feat, classes).score(EDGES, feat, classes, TEST) == 1


@each_form
def test_999_lies_between_998_and_1000(random, form):
    amounts = random.uniform(0, 500, (SIZE, 1))
    model = fitted(form(amounts), amounts[:, 0] > 250)
    assert model.predict(NO_EDGES, form(np.array([[998.0], [999], [1000]]))).all()


@pytest.mark.parametrize("levels", [8, 60])
@pytest.mark.parametrize("amounts", ["uniform", "rare frauds"])
def test_large_amounts_beside_one_hot_columns(random, levels, amounts):
    is_large = random.rand(SIZE) < (0.05 if amounts == "uniform" else 0.004)
    usual = random.uniform(10, 19_000 if amounts == "uniform" else 200, SIZE)
    amount = np.where(is_large, random.uniform(20_000, 50_000, SIZE), usual)
    feat = np.column_stack([amount, np.eye(levels)[random.randint(levels, size=SIZE)]])
    probabilities = fitted(feat, is_large).predict_proba(EDGES, feat)[:, 1]
    assert average_precision_score(is_large[TEST], probabilities[TEST]) > 0.99


@pytest.mark.parametrize("noise", [0, 10])
@pytest.mark.parametrize("as_dates", [False, True])
def test_a_trend_goes_on(random, noise, as_dates):
    def frame(years):
        return pd.DataFrame(
            {"when": pd.Timestamp(2020, 1, 1) + pd.to_timedelta(years * 365.25, "D") if as_dates else 2020 + years}
        )

    years = random.uniform(0, 3, SIZE)
    model = fitted(frame(years), 100 * years + noise * random.randn(SIZE))
    np.testing.assert_allclose(model.predict(NO_EDGES, frame(np.array([4.0, 6, 10]))), [400, 600, 1000], rtol=0.02)


@pytest.mark.parametrize("as_classes", [False, True])
def test_a_column_that_showed_no_effect_cannot_decide_from_far_outside_its_range(random, as_classes):
    feat = random.randn(SIZE, 2)
    numbers = feat[:, 0] + random.randn(SIZE) / 4
    labels = numbers > 0 if as_classes else numbers
    model = fitted(feat, labels)
    far = np.column_stack([feat[:, 0], random.choice([-1e6, 1e6], SIZE)])
    assert model.score(EDGES, far, labels, TEST) > 0.88


@pytest.mark.parametrize("name", ["lines_of_code", "uric_acid", "deaths_covid", "reynolds_number", "position"])
@pytest.mark.parametrize("largest", [600, SIZE, 10**7])
def test_whole_numbers_are_used_whatever_their_name(random, name, largest):
    numbers = random.permutation(SIZE) * largest // SIZE
    feat, classes = pd.DataFrame({name: numbers}), numbers > largest / 2
    assert fitted(feat, classes).score(EDGES, feat, classes, TEST) > 0.99


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_the_unit_of_edge_weights_does_not_matter(unit):
    data = sample(words=5)
    weights, found = torch.rand(data.graph.shape[1]) + 0.5, []
    for scaled in weights, weights * unit:
        model = fit(NodeClassifier(), data, edge_weight=scaled)
        found.append(model.predict(data.graph, data.feat, edge_weight=scaled))
    assert (found[0] == found[1]).mean() > 0.98
    assert (found[1] == data.labels)[data.test].mean() > 0.9


@pytest.mark.parametrize("val", [VAL, None], ids=["val", "held out"])
@pytest.mark.parametrize("max_subgraph", [50_000, 1500], ids=["whole graph", "subgraph"])
def test_a_random_category_is_not_important(random, val, max_subgraph, monkeypatch):
    for_size = SearchBudget.for_size
    monkeypatch.setattr(SearchBudget, "for_size", lambda *args: replace(for_size(*args), max_subgraph=max_subgraph))
    feat = pd.DataFrame(random.randn(SIZE, 2), columns=["x", "y"])
    classes = (feat["x"] + feat["y"] / 2 + random.randn(SIZE) / 2 > 0).to_numpy()
    feat["shop"] = [f"shop {code}" for code in random.randint(300, size=SIZE)]
    importances = NodeClassifier().fit(EDGES, feat, classes, TRAIN, val).column_importances_
    assert list(importances) == ["x", "y", "shop"]
    assert importances["shop"] < 0.03


def test_pandas_objects_in_different_orders_are_refused():
    data = sample()
    feat, labels = pd.DataFrame(data.feat), pd.Series(data.labels).sample(frac=1, random_state=0)
    with pytest.raises(ValueError, match=r"labels\.reindex\(feat\.index\)"):
        fit(NodeClassifier(), data, feat=feat, labels=labels)
    model = fit(NodeClassifier(), data, feat=feat, labels=labels.reindex(feat.index))
    assert accuracy(model, data) > 0.9
    with pytest.raises(ValueError, match="different orders"):
        model.score(data.graph, feat, labels)


def test_scikit_learn_knows_what_they_are():
    assert is_classifier(NodeClassifier()) and is_regressor(NodeRegressor())


@pytest.mark.parametrize("seed", range(12))
def test_random_tables_against_scikit_learn(seed):
    ours, theirs, error = random_tables.compare(random_tables.draw(seed))
    assert ours >= theirs - 2 - 2 * error
