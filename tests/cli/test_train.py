import shutil

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread
from sklearn.metrics import accuracy_score, f1_score

from sgc_dgl import NodeClassifier
from sgc_dgl.cli import figures
from sgc_dgl.tables import read_graph
from tests.cli.sample import CLASSES, IDS, KNOWN, SIZE, contents, flags, read_csv, read_metrics, tables, write_graph


@pytest.fixture
def train(run, tmp_path):
    """Train on the sample graph with other tables or flags, and return the predictions and the metrics."""

    def train(*arguments, **tables_and_options):
        run("train", *flags(write_graph(tmp_path, **tables_and_options)), "--out", tmp_path / "out", *arguments)
        return read_csv(tmp_path / "out" / "predictions.csv"), read_metrics(tmp_path / "out")

    return train


def test_every_node_is_predicted_under_its_own_id(trained):
    table = read_csv(trained / "out" / "predictions.csv")
    assert list(table) == ["id", "prediction", "confidence", "split"]
    assert table["id"].tolist() == IDS.tolist()
    assert (table["prediction"] == CLASSES)[~KNOWN].mean() > 0.9
    assert table["confidence"].astype(float).between(1 / 3, 1).all()


def test_the_split_is_stratified(trained):
    counts = pd.crosstab(CLASSES, read_csv(trained / "out" / "predictions.csv")["split"].to_numpy())
    assert counts.to_dict("records") == [{"train": 36, "val": 12, "test": 12, "unlabelled": 20}] * 3


def test_the_scores_are_scikit_learns_and_show_that_the_graph_helps(trained):
    table, metrics = read_csv(trained / "out" / "predictions.csv"), read_metrics(trained / "out")
    test = table["split"] == "test"
    assert metrics["accuracy"] == pytest.approx(accuracy_score(CLASSES[test], table["prediction"][test]))
    assert metrics["macro_f1"] == pytest.approx(f1_score(CLASSES[test], table["prediction"][test], average="macro"))
    assert metrics["accuracy"] > metrics["features_only"]["accuracy"] + 0.15
    assert metrics["settings"]["k"] > 0


def test_formulas_are_written_as_text_and_numbers_as_they_are(trained):
    written = pd.read_csv(trained / "out" / "predictions.csv", dtype=str, keep_default_na=False)
    assert written["id"].tolist()[:7] == ["007", "7", "NA", "null", "-5", "'@cmd", "a,b"]
    assert set(written["prediction"]) == {"NA", "-1", "'=1+1"}


def test_python_gets_the_same_predictions_from_the_same_files(trained):
    data = read_graph(trained / "edges.csv", trained / "nodes.csv")
    predicted = NodeClassifier.load(trained / "out" / "model.safetensors").predict(data.graph, data.feat)
    assert read_csv(trained / "out" / "predictions.csv").set_index("id")["prediction"][data.ids].tolist() == [
        *predicted
    ]


def test_shuffled_rows_in_another_form_give_the_same_results(train, trained):
    edges, nodes = (table.sample(frac=1, random_state=1) for table in tables())
    form = {"sep": ";", "decimal": ",", "header": False, "encoding": "utf-8-sig", "lineterminator": "\r\n"}
    table, _ = train("--label", "-1", edges=edges.iloc[:, ::-1], nodes=nodes, **form)
    assert table["id"].tolist() == nodes["id"].tolist()
    assert table.set_index("id").loc[IDS].equals(read_csv(trained / "out" / "predictions.csv").set_index("id"))


def test_flags_fix_the_seed_and_the_settings(train, trained):
    table, metrics = train("--seed", 1, "--k", 3, "--alpha", 0.25, "--balanced")
    assert not table["split"].equals(read_csv(trained / "out" / "predictions.csv")["split"])
    assert (metrics["settings"]["k"], metrics["settings"]["alpha"]) == (3, 0.25)


def test_a_split_column_is_obeyed_and_test_labels_are_only_scored(train):
    split = np.repeat(["train", "val", "test", "", "test", "train"], [90, 30, 45, 15, 30, 30])
    nodes = tables()[1].assign(split=split)
    table, metrics = train(nodes=nodes)
    expected = np.repeat(["train", "val", "test", "unused", "test", "unlabelled"], [90, 30, 45, 15, 30, 30])
    assert table["split"].tolist() == expected.tolist()
    assert metrics["split"] == {"train": 90, "val": 30, "test": 45}

    nodes.loc[120:179, "label"] = "never taught"
    misled, metrics = train(nodes=nodes)
    assert misled.equals(table)
    assert metrics["accuracy"] == 0


def test_without_test_labels_part_of_train_is_held_out_for_the_scores_only(train, tmp_path):
    table, metrics = train(nodes=tables()[1].assign(split=np.where(KNOWN, "train", "test")))
    assert table["split"].tolist() == ["train"] * 180 + ["test"] * 60
    assert (metrics["scored_on"], metrics["scored_nodes"]) == ("held-out training", 36)
    data = read_graph(tmp_path / "edges.csv", tmp_path / "nodes.csv")
    model = NodeClassifier().fit(data.graph, data.feat, data.labels, data.labels != "")
    confidence = table.set_index("id")["confidence"][data.ids].astype(float)
    np.testing.assert_allclose(confidence, model.predict_proba(data.graph, data.feat).max(axis=1), atol=1e-4)


def test_the_baseline_never_sees_the_edges(train, trained):
    edges = tables()[0]
    _, metrics = train(edges=edges.assign(target=edges["target"].to_numpy()[::-1]))
    assert metrics["features_only"] == read_metrics(trained / "out")["features_only"]


def test_one_label_a_class_is_enough_to_predict(train):
    table, metrics = train(nodes=tables()[1].assign(label=["a", "b", *[""] * (SIZE - 2)]))
    assert set(table["prediction"]) == {"a", "b"}
    assert metrics["accuracy"] is None


@pytest.mark.filterwarnings("error")
def test_the_figure_takes_any_class_names(train, tmp_path):
    names = ["$x^{$", "猫", "long " * 30, *(f"class {number}" for number in range(21))]
    train("--k", 1, nodes=tables()[1].assign(label=names * 10))
    assert imread(tmp_path / "out" / "report.png").std() > 0.05


def test_a_data_set_by_name(run, tmp_path):
    assert "features only" in run("train", "cora", "--k", 2, "--out", tmp_path)
    metrics = read_metrics(tmp_path)
    assert (metrics["data"]["nodes"], metrics["data"]["edges"]) == (2708, 5278)
    assert metrics["split"] == {"train": 140, "val": 500, "test": 1000}
    assert metrics["accuracy"] > 0.75


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(28, "No space left on device"), MemoryError()])
def test_a_failed_run_leaves_the_earlier_files_whole(fail, trained, tmp_path, monkeypatch, error):
    def draw(*_):
        raise error

    out = shutil.copytree(trained / "out", tmp_path / "out")
    monkeypatch.setattr(figures, "draw_training", draw)
    fail("train", *flags(trained), "--out", out, "--seed", 1, "--k", 1)
    assert contents(out) == contents(trained / "out")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda nodes: nodes.drop(columns="label"), "nodes.csv has no column named label"),
        (lambda nodes: nodes.assign(label=""), "nodes.csv: the labelled nodes have no class"),
        (lambda nodes: nodes.assign(label="a"), "have only the class 'a'"),
        (lambda nodes: nodes.assign(split="test"), "whose split is train have no class"),
        (lambda nodes: nodes.assign(label=range(SIZE)), "240 labels are of 240 classes"),
        (lambda nodes: nodes[1:], "edges.csv, row 2: '007' is not a node's id"),
    ],
)
def test_bad_tables_get_one_line_and_leave_nothing(fail, tmp_path, change, message):
    assert message in fail("train", *flags(write_graph(tmp_path, nodes=change(tables()[1]))), "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()
