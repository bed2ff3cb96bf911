"""Saving and loading. Never write the files in saved/ again: each release must give the same answers from them."""

import pickle
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from sgc_dgl import NodeClassifier, NodeRegressor
from sgc_dgl.learning import storage
from tests.tasks.nodes.sample import fit, sample

DATA = sample()
NAMES = np.array(["b", "é", "a", "10"])
SAVED = Path(__file__).parent / "saved"
ATTRIBUTES = ("settings_", "scores_by_k_", "validation_score_", "metric_", "blend_", "column_importances_")


def assert_survives(model, path, graph, feat, **known):
    model.save(path)
    for copy in type(model).load(path), pickle.loads(pickle.dumps(model)):
        for method in "predict", "transform":
            found, expected = (getattr(each, method)(graph, feat, **known) for each in (copy, model))
            assert found.dtype == expected.dtype
            np.testing.assert_array_equal(found, expected)
        assert copy.get_params() == model.get_params()
        for name in ATTRIBUTES:
            assert getattr(copy, name) == getattr(model, name)


@pytest.mark.parametrize(
    ("model", "labels", "feat"),
    [
        (
            NodeClassifier(class_weight={"a": 2}),
            NAMES[DATA.labels],
            pd.DataFrame({"x": DATA.feat[:, 0], "y": ["p", "q"] * 200}),
        ),
        (NodeClassifier(normalize=False, k=np.int64(2)), torch.tensor(DATA.labels * 10), DATA.feat),
        (NodeClassifier(class_weight="balanced"), np.eye(4)[DATA.labels], DATA.feat),
        (NodeClassifier(metric="macro_f1"), DATA.labels > 2, None),
        (NodeRegressor(k=1), DATA.labels * 0.5, DATA.feat),
    ],
)
def test_save_and_load(tmp_path, model, labels, feat):
    model.fit(DATA.graph, feat, labels, DATA.train, DATA.val)
    assert_survives(model, tmp_path / "model.safetensors", DATA.graph, feat)


def test_every_head_is_saved(tmp_path, every_head):
    model, data = every_head
    assert_survives(model, tmp_path / "model.safetensors", data.graph, data.feat, labels=data.labels, known=data.train)


def test_a_classifier_is_not_opened_as_a_regressor(tmp_path):
    fit(NodeClassifier(k=0), DATA).save(tmp_path / "model.safetensors")
    with pytest.raises(ValueError, match="holds a NodeClassifier, not a NodeRegressor"):
        NodeRegressor.load(tmp_path / "model.safetensors")


@pytest.mark.parametrize("name", ["format1-tfidf", "format1-standard"])
def test_format_1(tmp_path, name):
    model, data = NodeClassifier.load(SAVED / f"{name}.safetensors"), sample(40, width=24)
    assert model.classes_.tolist() == ["10", "a", "b", "é"]
    chances = model.predict_proba(data.graph, data.feat, labels=NAMES[data.labels], known=data.train)
    np.testing.assert_allclose(chances, np.loadtxt(SAVED / f"{name}.txt"), atol=1e-4)
    assert_survives(model, tmp_path / "again.safetensors", data.graph, data.feat)


def test_format_1_keeps_the_direction_of_edges():
    model, data = NodeClassifier.load(SAVED / "format1-tfidf.safetensors"), sample(40, width=24)
    chances = model.predict_proba(data.graph[:, :150], data.feat)
    np.testing.assert_allclose(chances, np.loadtxt(SAVED / "format1-tfidf-directed.txt"), atol=1e-4)


def kept_inputs(name):
    """The graph, features and labels of each kept file of formats 2 and 3."""
    data = sample(120, width=100, homophily=0.6)
    skewed = np.exp(3 * np.random.RandomState(0).randn(120) + data.labels)
    frame = pd.DataFrame(
        {
            "size": np.where(np.arange(120) % 9, skewed, np.nan),
            "kind": NAMES[data.labels // 2],
            "words": [" ".join(f"w{word}" for word in row.nonzero()[0]) for row in data.feat],
        }
    )
    matrix = np.stack([skewed, data.feat.sum(1) + data.labels], axis=1)
    feat = {"frame": frame, "regressor": matrix, "no-features": None}[name]
    return data.graph[:, :500], feat, np.log(skewed) if name == "regressor" else NAMES[data.labels]


@pytest.mark.parametrize("name", ["frame", "regressor", "no-features"])
def test_format_2(name, tmp_path):
    """Between them, these files blend every kind of head."""
    model = (NodeRegressor if name == "regressor" else NodeClassifier).load(SAVED / f"format2-{name}.safetensors")
    graph, feat, labels = kept_inputs(name)
    predict = model.predict if name == "regressor" else model.predict_proba
    found = predict(graph, feat).reshape(120, -1)
    errors = abs(found - np.loadtxt(SAVED / f"format2-{name}.txt")[:, : found.shape[1]])
    assert np.quantile(errors, 0.95) < 1e-3  # On another processor, a value on a tree's threshold may round otherwise.
    assert_survives(model, tmp_path / "again.safetensors", graph, feat, labels=labels, known=range(60))


def kept_predictions(model, name):
    graph, feat, labels = kept_inputs(name)
    predict = model.predict if name == "regressor" else model.predict_proba
    return np.column_stack([predict(graph, feat), predict(graph, feat, labels=labels, known=range(50))])


@pytest.mark.parametrize("name", ["frame", "regressor", "no-features"])
def test_format_3(name, monkeypatch):
    """Between them, these files blend every kind of head. No constant of the search may change what they predict."""
    for module in [module for key, module in sys.modules.items() if re.match(r"sgc_dgl\.(tasks\.nodes|learning)", key)]:
        for constant, value in list(vars(module).items()):
            if (
                constant.isupper()
                and type(value) in (int, float)
                and constant not in ("FORMAT", "MISSING_CODE", "_UNSEEN")
            ):
                monkeypatch.setattr(module, constant, value * 2)
    model = (NodeRegressor if name == "regressor" else NodeClassifier).load(SAVED / f"format3-{name}.safetensors")
    errors = abs(kept_predictions(model, name) - np.loadtxt(SAVED / f"format3-{name}.txt"))
    assert np.quantile(errors, 0.95) < 1e-3


def test_a_file_names_no_class(tmp_path, every_head):
    every_head[0].save(tmp_path / "model.safetensors")
    record = storage.load(tmp_path / "model.safetensors", "NodeClassifier", 3).arrays["record"].tobytes().decode()
    assert re.findall(r'"[A-Z][a-z]\w+"', record) == []
