import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from sgc_dgl import NodeClassifier
from tests.cli.sample import flags, mixed_nodes, read_csv, tables, write_graph

SAVED = Path(__file__).with_name("saved")
# Each folder in `saved` is what `train` wrote for these nodes. Add one for each new format, and change none.
NODES = {
    "format-1": tables()[1].replace({"label": {"cat": "NA", "007": "-1"}}),
    "format-2": mixed_nodes(),
    "format-3": mixed_nodes(),
}


@pytest.mark.parametrize("name", sorted(path.name for path in SAVED.iterdir()))
def test_the_models_of_every_release_predict_as_they_did(run, tmp_path, name):
    run("predict", *flags(write_graph(tmp_path, nodes=NODES[name])), "--model", SAVED / name, "--out", tmp_path)
    now, then = read_csv(tmp_path / "predictions.csv"), read_csv(SAVED / name / "predictions.csv")
    assert now["prediction"].equals(then["prediction"])
    np.testing.assert_allclose(now["confidence"].astype(float), then["confidence"].astype(float), atol=1e-3)
    assert set(NodeClassifier.load(SAVED / name / "model.safetensors").classes_) == set(then["prediction"])


@pytest.mark.parametrize("saved", NODES)
@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("model.safetensors", lambda data: data[:-8], "is damaged"),
        ("model.safetensors", lambda data: data[:-1] + bytes([data[-1] ^ 1]), "is damaged"),
        ("model.json", lambda data: data[:50], "is damaged"),
        ("model.json", lambda data: b"[]", "is damaged"),
        ("model.json", lambda data: b"\xff" + data, "is damaged"),
        ("model.json", lambda data: data.replace(b'"label"', b'"table"'), "is damaged"),
        ("model.json", lambda data: data.replace(b'"layout"', b'"lay"'), "is damaged"),
        ("model.json", lambda data: data.replace(b'"format": ', b'"format": -'), "is damaged"),
        ("model.json", lambda data: json.dumps({"format": 99}).encode(), "from a later release"),
    ],
)
def test_a_damaged_model_is_refused(fail, trained, tmp_path, saved, name, change, message):
    model = shutil.copytree(SAVED / saved, tmp_path / "model")
    (model / name).write_bytes(change((model / name).read_bytes()))
    line = fail("predict", *flags(trained), "--model", model, "--out", tmp_path / "out")
    assert name in line
    assert message in line


def test_a_missing_file_or_one_of_another_run_is_refused(fail, trained, mixed, tmp_path):
    arguments = ["predict", *flags(trained), "--model", tmp_path, "--out", tmp_path / "out"]
    assert "model.json is missing" in fail(*arguments)
    shutil.copy(trained / "out" / "model.json", tmp_path)
    shutil.copy(mixed / "out" / "model.safetensors", tmp_path)
    assert "from different runs" in fail(*arguments)
