"""Predicting with known labels, and from the graph alone."""

import numpy as np
import pandas as pd
import pytest

from sgc_dgl import NodeClassifier, datasets
from tests.tasks.nodes import sample as samples
from tests.tasks.nodes.sample import fit, sample

DATA = sample()


def probabilities_of(model, data, labels, known):
    return model.predict_proba(data.graph, data.feat, labels=labels, known=known)


def test_only_known_labels_are_read(every_head):
    model, data = every_head
    assert {"network on hops and labels", "trees on hops and labels", "label propagation"} < model.blend_.keys()
    assert "ridge on adjacency rows" in model.blend_
    expected = probabilities_of(model, data, data.labels, data.train)
    for filler in 3, None, "unknown":
        labels = data.labels.tolist()[:200] + [filler] * 200
        np.testing.assert_array_equal(probabilities_of(model, data, labels, data.train), expected)


@pytest.mark.parametrize("node", [0, 77, 199])
def test_a_known_node_does_not_see_its_own_label(every_head, node):
    model, data = every_head
    labels = data.labels.copy()
    labels[node] = (labels[node] + 1) % 4
    before, after = (probabilities_of(model, data, each, data.train) for each in (data.labels, labels))
    np.testing.assert_array_equal(after[node], before[node])
    assert (after != before).any()


@pytest.mark.parametrize("val", [range(200, 300), None], ids=["val", "held out"])
def test_no_head_reads_other_labels_in_fit(monkeypatch, val):
    samples.small_networks(monkeypatch)
    samples.blend_every_head(monkeypatch)
    labels = np.where(np.arange(400) < (300 if val else 200), DATA.labels, 0)
    models = [fit(NodeClassifier(k=2), DATA, labels=each, train=range(200), val=val) for each in (DATA.labels, labels)]
    np.testing.assert_array_equal(*(probabilities_of(model, DATA, labels, range(200)) for model in models))


def test_random_labels_are_not_learnt_from_their_own_echo(monkeypatch):
    """In a graph of pairs, two hops return each label exactly. A head that saw that would trust it blindly."""
    samples.small_networks(monkeypatch)
    samples.blend_every_head(monkeypatch)
    pairs = np.stack([np.arange(800), np.arange(800) ^ 1])
    labels = np.random.RandomState(0).randint(2, size=800)
    model = NodeClassifier(k=4).fit(pairs, None, labels, range(600), range(600, 800))
    assert model.score(pairs, None, labels, range(600), known=range(600)) < 0.6


@pytest.fixture(scope="module")
def planted():
    """A model for which known labels add something, and a new graph."""
    data = sample(2000, words=3, homophily=0.55)
    model = NodeClassifier().fit(data.graph, data.feat, data.labels, range(1000), range(1000, 1300))
    return model, sample(2000, words=3, homophily=0.55, seed=1)


KNOWN = {
    **{f"{count} labels": np.arange(count) for count in (1, 5, 30, 200, 1000)},
    "100 of one class": np.arange(0, 400, 4),
    "a whole class": np.arange(0, 1000, 4),
    "two classes": np.arange(0, 1000, 2),
    "three classes": np.flatnonzero(np.arange(1000) % 4),
    "one class thinned": np.flatnonzero((np.arange(1000) % 4 > 0) | (np.arange(1000) < 300)),
}


@pytest.mark.parametrize("known", KNOWN)
def test_correct_labels_never_make_a_prediction_worse(planted, known):
    (model, data), test = planted, range(1000, 2000)
    without, given = (
        model.score(data.graph, data.feat, data.labels, test, known=each) for each in (None, KNOWN[known])
    )
    assert given >= without - 0.01


def test_many_known_labels_improve_the_prediction():
    """One fit's gain is a few nodes, which rounding in its network's training can change. So take three."""
    data, new = (sample(2000, words=3, homophily=0.55, seed=seed) for seed in range(2))
    gains, scored = [], (new.graph, new.feat, new.labels, range(1000, 2000))
    for seed in range(3):
        model = NodeClassifier(seed=seed).fit(data.graph, data.feat, data.labels, range(1000), range(1000, 1300))
        gains.append(model.score(*scored, known=range(1000)) - model.score(*scored))
    assert np.mean(gains) >= 0.005


def test_labels_of_one_class_tell_nothing(planted):
    model, data = planted
    expected = model.predict_proba(data.graph, data.feat)
    np.testing.assert_allclose(probabilities_of(model, data, data.labels, KNOWN["a whole class"]), expected, atol=1e-4)


def test_with_no_features_too(planted):
    data = planted[1]
    model = NodeClassifier().fit(DATA.graph, None, DATA.labels, DATA.train, DATA.val)
    assert model.score(DATA.graph, None, DATA.labels, DATA.test, known=[0]) > 0.9
    assert model.predict_proba(data.graph, labels=data.labels, known=KNOWN["a whole class"]).max() < 0.3


def test_who_the_neighbours_are_can_tell_a_class(monkeypatch):
    """Each node follows some of 300 pages, which have no label, and each page appeals more to one class."""
    random = np.random.RandomState(0)
    monkeypatch.setattr("sgc_dgl.tasks.nodes.budget.MIN_LABELS_FOR_NETWORKS", 10**6)
    labels, appeal = random.randint(2, size=1500), random.randint(2, size=300)
    fans, pages = random.randint(1200, size=20_000), random.randint(300, size=20_000)
    is_followed = random.rand(20_000) < np.where(labels[fans] == appeal[pages], 0.7, 0.3)
    edges = np.stack([fans, 1200 + pages])[:, is_followed]
    model = NodeClassifier().fit(edges, None, labels, range(600), range(600, 800))
    assert "ridge on adjacency rows" in model.blend_
    new_ids = random.permutation(1500)  # It has kept nothing of any node.
    renumbered = model.score(new_ids[edges], None, labels[new_ids.argsort()], new_ids[800:1200], known=new_ids[:600])
    assert renumbered == pytest.approx(model.score(edges, None, labels, range(800, 1200)), abs=0.01)
    assert renumbered > 0.75


def test_labels_two_hops_away_are_used_where_neighbours_tell_nothing():
    random = np.random.RandomState(0)
    labels, liked = random.randint(2, size=(2, 600))
    source, target = random.randint(600, size=(2, 30_000))
    edges = np.stack([source, target])[:, (labels[source] == liked[target]) & (labels[target] == liked[source])]
    feat = random.randn(600, 2)
    model = NodeClassifier().fit(edges, feat, labels, range(300), range(300, 400))
    assert model.score(edges, feat, labels, known=range(400)) > 0.95
    assert model.validation_score_with_labels_ == model.score(edges, feat, labels, range(300, 400), known=range(300))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"labels": DATA.labels}, "labels and known go together"),
        ({"known": DATA.train}, "labels and known go together"),
        ({"labels": DATA.labels, "known": (np.arange(400) < 80).astype(int)}, "known has a 0 or a 1 for each node"),
        ({"labels": [None] * 400, "known": [3]}, "labels is missing for 1 nodes, first node 3"),
        ({"labels": DATA.labels.astype(str), "known": [3]}, "labels holds '3', but the classes are"),
        ({"labels": DATA.labels + 10, "known": [3]}, "No label at known is among the model's classes"),
        ({"labels": np.eye(4)[DATA.labels], "known": [3]}, "labels must have one entry a node"),
    ],
)
def test_bad_known_labels(every_head, arguments, message):
    model, data = every_head
    with pytest.raises((TypeError, ValueError), match=message):
        model.predict(data.graph, data.feat, **arguments)


@pytest.mark.parametrize("feat", [None, pd.DataFrame({"id": range(400), "same": 1})], ids=["none", "no usable column"])
def test_with_no_features_the_labels_of_train_are_kept_for_the_same_graph_only(feat):
    model = fit(NodeClassifier(), DATA, feat=feat)
    expected = model.predict(DATA.graph, feat, labels=DATA.labels, known=DATA.train)
    assert (expected == DATA.labels)[DATA.test].mean() > 0.9
    assert (model.predict(DATA.graph[:, ::-1].copy(), feat) == expected).all()

    grown = np.concatenate([DATA.graph, [[400, 400, 400], [1, 5, 9]]], axis=1)
    assert model.predict(grown)[400] == 1
    other = sample(seed=1)
    with pytest.raises(ValueError, match="Pass labels= and known="):
        model.predict(other.graph)
    assert model.score(other.graph, None, other.labels, known=other.train) > 0.9


def test_the_graph_alone_is_level_with_label_propagation(dgl):
    data = datasets.load("cora")
    spread = dgl.nn.LabelPropagation(k=50, alpha=0.9)(data.graph, data.labels, data.train)
    expected = (spread.argmax(1) == data.labels)[data.test].double().mean()
    model = NodeClassifier().fit(data.graph, None, data.labels, data.train, data.val)
    assert model.score(data.graph, None, data.labels, data.test) >= expected


def test_no_features_and_no_graph_is_refused():
    with pytest.raises(ValueError, match="nothing to learn from"):
        fit(NodeClassifier(k=0), DATA, feat=None)
