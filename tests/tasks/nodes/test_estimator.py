"""What `NodeClassifier` takes, gives and refuses."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import f1_score
from sklearn.neighbors import KNeighborsClassifier

from sgc_dgl import NodeClassifier, prepare
from tests.tasks.nodes.sample import accuracy, fit, sample

DATA = sample()
NAMES = np.array(["b", "é", "a", "10"])


def chances(model, data=DATA):
    return model.predict_proba(data.graph, data.feat)


@pytest.fixture(scope="module")
def model():
    return fit(NodeClassifier(), DATA)


def test_a_seed_repeats_exactly_and_leaves_global_state_alone(model):
    torch.manual_seed(5)
    state, feat = torch.get_rng_state(), DATA.feat.copy()
    np.testing.assert_array_equal(chances(fit(NodeClassifier(), DATA)), chances(model))
    assert torch.equal(torch.get_rng_state(), state) and np.array_equal(feat, DATA.feat)
    assert not np.array_equal(chances(fit(NodeClassifier(seed=1), DATA)), chances(model))


def test_every_form_of_input_gives_the_same_model(model):
    masks = {name: np.isin(np.arange(400), getattr(DATA, name)) for name in ("train", "val")}
    for changes in (
        masks,
        {"train": torch.tensor(masks["train"]).to(torch.uint8), "val": DATA.val[::-1].tolist()},
        {"feat": sp.csr_matrix(DATA.feat), "graph": prepare(DATA.graph), "labels": DATA.labels[:, None]},
        {"feat": torch.tensor(DATA.feat).to_sparse(), "labels": pd.Series(DATA.labels, index=np.arange(400)[::-1])},
    ):
        np.testing.assert_array_equal(chances(fit(NodeClassifier(), DATA, **changes)), chances(model))


@pytest.mark.parametrize("words", [10, 100], ids=["sparse", "dense"])
def test_tensors_in_give_tensors_out(device, words):
    data = sample(words=words)
    feat, labels = torch.tensor(data.feat, device=device), torch.tensor(data.labels, device=device)
    predictions = fit(NodeClassifier(), data, feat=feat, labels=labels, val=None).predict(data.graph, feat)
    assert predictions.device == feat.device and (predictions == labels).float().mean() > 0.9


def test_a_dgl_graph_under_autocast_and_inference_mode(model, dgl):
    graph = dgl.graph(tuple(DATA.graph), num_nodes=400)
    with torch.inference_mode(), torch.autocast("cpu"):
        found = fit(NodeClassifier(), DATA, graph=graph).predict_proba(graph, DATA.feat)
    np.testing.assert_array_equal(found, chances(model))


@pytest.mark.parametrize("val", [DATA.val, None], ids=["val", "held out"])
def test_other_labels_are_never_read(val):
    known = DATA.train if val is None else np.concatenate([DATA.train, val])
    expected = chances(fit(NodeClassifier(), DATA, val=val))
    for filler in 77, np.nan, "unknown", None:
        labels = [label if node in known else filler for node, label in enumerate(DATA.labels.tolist())]
        np.testing.assert_array_equal(chances(fit(NodeClassifier(), DATA, labels=labels, val=val)), expected)


def test_new_graphs_and_new_nodes(model):
    other = sample(200, seed=1)
    assert accuracy(model, other) > 0.9
    edges, feat = np.concatenate([DATA.graph, other.graph + 400], 1), np.concatenate([DATA.feat, other.feat])
    apart = np.concatenate([chances(model), chances(model, other)])
    np.testing.assert_allclose(model.predict_proba(edges, feat), apart, atol=1e-5)


@pytest.mark.parametrize("convert", [list, np.array, pd.Categorical, lambda names: pd.Series(names, dtype="string")])
def test_text_labels(convert):
    model = fit(NodeClassifier(k=2), DATA, labels=convert(NAMES[DATA.labels].tolist()))
    assert model.classes_.tolist() == ["10", "a", "b", "é"]
    assert (model.predict(DATA.graph, DATA.feat) == NAMES[DATA.labels]).mean() > 0.9


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_multilabel_targets(class_weight):
    targets = np.stack([DATA.labels < 2, DATA.labels % 2, DATA.labels == 3, DATA.labels > 9], axis=1)
    model = fit(NodeClassifier(class_weight=class_weight), DATA, labels=targets)
    found = model.predict(DATA.graph, DATA.feat)
    assert f1_score(targets[DATA.test], found[DATA.test], average="micro") > 0.9
    if class_weight is None:
        assert model.validation_score_ == pytest.approx(f1_score(targets[DATA.val], found[DATA.val], average="micro"))


@pytest.mark.parametrize("class_weight", ["balanced", {True: 10}], ids=str)
def test_class_weights_raise_the_recall_of_a_rare_class(class_weight):
    data = sample(2000, words=4)
    data.labels = (data.labels == 0) & (np.random.RandomState(0).rand(2000) < 0.4)
    rare = data.test[data.labels[data.test]]
    assert accuracy(fit(NodeClassifier(), data), data, rare) < 0.5
    assert accuracy(fit(NodeClassifier(class_weight=class_weight), data), data, rare) > 0.8


@settings(max_examples=15)
@given(st.data())
def test_tiny_and_degenerate_problems_give_proper_chances(data):
    nodes, width = data.draw(st.integers(1, 9)), data.draw(st.sampled_from([1, 3, 150]))
    random = np.random.RandomState(data.draw(st.integers(0, 100)))
    edges = random.randint(nodes, size=(2, data.draw(st.integers(0, 12))))
    feat = random.poisson(data.draw(st.sampled_from([0, 0.1, 5])), (nodes, width))
    labels, cut = random.randint(data.draw(st.integers(1, 5)), size=nodes), data.draw(st.integers(1, nodes))
    val = np.arange(cut, nodes) if data.draw(st.booleans()) else None
    feat = None if data.draw(st.booleans()) else feat
    model = NodeClassifier().fit(edges, feat, labels, np.arange(cut), val)
    found = model.predict_proba(edges, feat, labels=labels, known=np.arange(cut))
    assert found.shape == (nodes, len(set(labels[:cut])))
    np.testing.assert_allclose(found.sum(1), 1, atol=1e-5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"val": [5, 300]}, "train and val overlap in 1 nodes, first node 5"),
        ({"train": np.zeros(400, bool)}, "train holds no nodes"),
        ({"train": []}, "train holds no nodes"),
        ({"train": [400]}, "train"),
        ({"feat": np.full((400, 2), np.nan)}, "feat has NaN"),
        ({"feat": DATA.feat[:300], "graph": prepare(DATA.graph)}, "400 nodes"),
        ({"labels": DATA.labels[:80]}, "labels must have an entry for each of the 400 nodes, but has 80"),
        ({"labels": np.where(np.arange(400) == 9, np.nan, 1)}, "labels is missing for 1 nodes, first node 9"),
        ({"labels": ["a", None] * 200}, "labels is missing for 100 nodes"),
        ({"labels": ["a", ""] * 200}, "labels is missing for 100 nodes"),
        ({"labels": ["a", 1] * 200}, "labels mixes text and numbers"),
        ({"labels": np.full((400, 2), 2)}, "table of 0 and 1"),
    ],
)
def test_bad_data(change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fit(NodeClassifier(), DATA, **change)


@pytest.mark.parametrize(
    "bad",
    [
        *({"k": -1}, {"alpha": 2}, {"scaling": "idf"}, {"l2": 0}, {"normalize": "no"}, {"self_training": 0.5}),
        *({"seed": -1}, {"class_weight": "even"}, {"class_weight": {9: 1}}, {"class_weight": {0: -1}}),
        *({"head": "deep"}, {"metric": "f1"}, {"directed": "yes"}, {"device": "tpu"}),
    ],
    ids=str,
)
def test_bad_settings(bad):
    with pytest.raises((ValueError, TypeError), match=f"^{next(iter(bad))} "):
        fit(NodeClassifier(**bad), DATA)


def test_predicting_too_early_or_with_other_columns(model):
    with pytest.raises(ValueError, match="not fitted"):
        NodeClassifier().predict(DATA.graph, DATA.feat)
    with pytest.raises(ValueError, match="the 200 columns that fit was given, but has 199"):
        model.predict(DATA.graph, DATA.feat[:, 1:])


def test_a_changed_parameter_is_used_by_the_next_fit_and_not_before():
    model = fit(NodeClassifier(k=1, head="linear"), DATA)
    before = chances(model)
    model.k = 8
    np.testing.assert_array_equal(chances(model), before)
    np.testing.assert_array_equal(chances(fit(model, DATA)), chances(fit(NodeClassifier(k=8, head="linear"), DATA)))
    assert model.settings_.k == 8


@pytest.mark.parametrize("name", ["train", "val"])
def test_a_mask_of_integers_is_not_taken_for_the_nodes_0_and_1(name):
    mask = np.isin(np.arange(400), getattr(DATA, name)).astype(np.int64)
    with pytest.raises(ValueError, match=f"{name} has a 0 or a 1 for each node"):
        fit(NodeClassifier(), DATA, **{name: mask})


def test_score_is_the_metric_on_the_chosen_nodes(model):
    is_right = model.predict(DATA.graph, DATA.feat) == DATA.labels
    assert model.score(DATA.graph, DATA.feat, DATA.labels, DATA.test) == is_right[DATA.test].mean()
    some = np.where(np.arange(400) < 300, DATA.labels, np.nan)
    assert model.score(DATA.graph, DATA.feat, some) == is_right[:300].mean()
    is_right = model.predict(DATA.graph, DATA.feat, labels=some, known=DATA.train) == DATA.labels
    assert model.score(DATA.graph, DATA.feat, some, known=DATA.train) == is_right[80:300].mean()


def test_embeddings_put_a_class_together(model):
    embeddings = model.transform(DATA.graph, DATA.feat)
    assert embeddings.shape == (400, 128 + 4)
    nearest = KNeighborsClassifier().fit(embeddings[DATA.val, :128], DATA.labels[DATA.val])
    assert nearest.score(embeddings[DATA.test, :128], DATA.labels[DATA.test]) > 0.9
    np.testing.assert_array_equal(embeddings[:, 128:], chances(model))
