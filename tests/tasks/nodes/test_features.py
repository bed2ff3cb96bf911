"""DataFrames, and features with values that would ruin a scaling."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from sgc_dgl import NodeClassifier
from tests.tasks.nodes.sample import accuracy, fit, sample, tabular


def people(seed=0):
    """The class is one city's, or a high income. Nothing else matters."""
    data = tabular(lambda feat, _: feat[:, 0], seed=seed)
    random = np.random.RandomState(seed)
    income, city = np.exp(data.feat[:, 0]), random.choice(["Oslo", "Lima", "Pune", "Graz"], 600)
    data.labels = np.where((city == "Lima") | (income > 2), "yes", "no")
    notes = [" ".join(random.choice(list("abcdefghijklmnop"), 8)) for _ in range(600)]
    age = np.where(random.rand(600) < 0.1, np.nan, random.randint(18, 80, 600))
    data.feat = pd.DataFrame({"user_id": range(600), "age": age, "city": city, "income": income, "notes": notes})
    return data


@pytest.fixture(scope="module")
def model():
    return fit(NodeClassifier(), people())


def test_columns_of_any_kind_are_learnt_and_those_that_matter_are_named(model):
    assert accuracy(model, people(seed=1)) > 0.97
    importances = model.column_importances_
    assert importances["city"] + importances["income"] > 0.8 and sum(importances.values()) == pytest.approx(1)
    assert "user_id" in model.encoder_.left_out_ and "user_id" not in importances
    assert model.label_copies_ == []


def test_columns_are_found_by_name(model):
    data = people()
    shuffled = data.feat.iloc[:, ::-1].assign(extra=1.0)
    np.testing.assert_array_equal(model.predict_proba(data.graph, shuffled), model.predict_proba(data.graph, data.feat))
    with pytest.raises(ValueError, match="income"):
        model.predict(data.graph, data.feat.drop(columns="income"))
    with pytest.raises(ValueError, match="fitted with features"):
        model.predict(data.graph)


def test_a_frame_of_word_counts_in_another_order_or_as_a_matrix():
    data = sample()
    frame = pd.DataFrame(data.feat).add_prefix("word ")
    model = fit(NodeClassifier(), data, feat=frame)
    expected = model.predict(data.graph, frame)
    assert (expected == data.labels).mean() > 0.9
    for feat in frame.sample(frac=1, axis=1, random_state=0), data.feat:
        assert (model.predict(data.graph, feat) == expected).all()


def test_a_column_that_copies_the_label_is_named():
    data = people()
    feat = data.feat.assign(outcome=np.where(data.labels == "yes", "won", "lost"))
    assert fit(NodeClassifier(head="linear"), data, feat=feat).label_copies_ == ["outcome"]


def one_row(feat, value):
    feat[3] = value
    return feat


SPOILERS = {
    "a row of -9999": lambda feat: one_row(feat, -9999),
    "a huge row": lambda feat: one_row(feat, 3.7e12),
    "cells of -999": lambda feat: np.where(np.random.RandomState(0).rand(*feat.shape) < 0.01, -999, feat),
    "heavy tails": lambda feat: np.exp(3 * feat),
}


@pytest.mark.parametrize("spoil", SPOILERS.values(), ids=SPOILERS)
def test_no_value_ruins_the_scaling_of_measurements(spoil):
    data = tabular(lambda feat, mean: feat[:, 0] + feat[:, 1] > 0)
    data.feat = spoil(data.feat)
    assert accuracy(fit(NodeClassifier(head="linear"), data), data) > 0.94


@pytest.mark.parametrize("form", [np.array, sp.csr_array])
@pytest.mark.parametrize("name", list(SPOILERS)[:3])
def test_nor_that_of_counts(name, form):
    data = sample()
    expected = accuracy(fit(NodeClassifier(), data), data)
    data.feat = form(SPOILERS[name](data.feat))
    assert accuracy(fit(NodeClassifier(), data), data) >= expected - 0.02
