import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from sgc_dgl import NodeClassifier
from tests.cli.sample import CLASSES, flags, read_csv, tables, write_graph


def test_columns_are_matched_by_name(run, trained, tmp_path):
    nodes = tables()[1].drop(columns="label").assign(new=1).iloc[:, ::-1].rename(columns=str.upper)
    printed = run("predict", *flags(write_graph(tmp_path, nodes=nodes)), "--model", trained / "out", "--out", tmp_path)
    expected = read_csv(trained / "out" / "predictions.csv").drop(columns="split")
    assert read_csv(tmp_path / "predictions.csv").equals(expected)
    assert "did not use column 'NEW'" in printed


def test_a_new_graph(run, trained, tmp_path):
    edges, nodes = tables()
    edges, nodes = edges[::2] + " copy", nodes.assign(id=nodes["id"] + " copy", label="")
    run("predict", *flags(write_graph(tmp_path, edges, nodes)), "--model", trained / "out", "--out", tmp_path)
    assert (read_csv(tmp_path / "predictions.csv")["prediction"] == CLASSES).mean() > 0.75


def test_direction_and_weights_are_remembered(run, tmp_path):
    edges, nodes = tables()
    write_graph(tmp_path, edges.assign(calls=np.arange(len(edges)) % 5), nodes[["id", "label"]])
    np.save(tmp_path / "x.npy", nodes[list("vwxyz")].to_numpy())
    files = [*flags(tmp_path), "--features", tmp_path / "x.npy"]
    run("train", *files, "--directed", "--weight", "calls", "--k", 2, "--out", tmp_path / "model")
    run("predict", *files, "--model", tmp_path / "model", "--out", tmp_path)
    expected = read_csv(tmp_path / "model" / "predictions.csv").drop(columns="split")
    assert read_csv(tmp_path / "predictions.csv").equals(expected)


def rewrite(path, change):
    path.write_bytes(change(path.read_bytes()))


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("model.safetensors", lambda data: data[:-8], "is damaged"),
        ("model.safetensors", lambda data: data[:-1] + bytes([data[-1] ^ 1]), "is damaged"),
        ("model.json", lambda data: data[:50], "is damaged"),
        ("model.json", lambda data: b"[]", "is damaged"),
        ("model.json", lambda data: data.replace(b'"x"', b'"y"'), "is damaged"),
        ("model.json", lambda data: json.dumps({"format": 99}).encode(), "from a later release"),
    ],
)
def test_a_damaged_model_is_refused(fail, trained, tmp_path, name, change, message):
    model = shutil.copytree(trained / "out", tmp_path / "model")
    rewrite(model / name, change)
    line = fail("predict", *flags(trained), "--model", model, "--out", tmp_path / "out")
    assert name in line
    assert message in line


def test_a_missing_model_or_column_is_refused(fail, trained, tmp_path):
    assert "model.json is missing" in fail("predict", *flags(trained), "--model", tmp_path, "--out", tmp_path)
    write_graph(tmp_path, nodes=tables()[1].drop(columns="x"))
    assert "has no column 'x'" in fail("predict", *flags(tmp_path), "--model", trained / "out", "--out", tmp_path)


@pytest.mark.parametrize("saved", sorted(Path(__file__).with_name("saved").iterdir()), ids=lambda path: path.name)
def test_the_models_of_earlier_releases_predict_as_they_did(run, tmp_path, saved):
    """Each folder in `saved` is what `train` wrote for the sample graph. Add one for each new format; change none."""
    run("predict", *flags(write_graph(tmp_path)), "--model", saved, "--out", tmp_path)
    now, then = read_csv(tmp_path / "predictions.csv"), read_csv(saved / "predictions.csv")
    assert now["prediction"].equals(then["prediction"])
    np.testing.assert_allclose(now["confidence"].astype(float), then["confidence"].astype(float), atol=1e-3)
    assert NodeClassifier.load(saved / "model.safetensors").classes_.tolist() == ["-1", "=1+1", "NA"]
