"""Every command says what it understood, on the screen, in metrics.json and in its figure."""

import re

import numpy as np
import pytest
from matplotlib.image import imread

from tests.cli.sample import CLASSES, KNOWN, QUICK, SIZE, flags, mixed_nodes, read_metrics, tables, write_graph

KINDS = {"age": "number", "city": "category", "member": "yes/no", "joined": "date", "about": "text", "place": "vector"}


@pytest.mark.parametrize("command", ["train", "predict", "cluster"])
def test_the_columns_and_the_labels_are_listed(run, mixed, tmp_path, command):
    more = {"train": QUICK, "predict": ["--model", mixed / "out"], "cluster": ["--clusters", 3, "--k", 2]}
    printed = run(command, *flags(mixed), *more[command], "--out", tmp_path)
    data = read_metrics(tmp_path)["data"]
    assert (data["id_column"], data["feature_columns"], data["unlabelled"]) == ("id", KINDS, 60)
    assert data["left_out"].keys() == {"facebook_id", "planet", "blank"}
    assert data["labels"] == {"classes": {"007": 60, "=1+1": 60, "cat": 60}}

    assert re.search(r"Id: +id\n", printed)
    assert all(f"{kind}: {name}\n" in printed for name, kind in KINDS.items())
    assert all(re.search(f"{name}.*: {re.escape(why)}", printed) for name, why in data["left_out"].items())
    assert "3 classes: 007 (60), =1+1 (60), cat (60)" in printed
    assert "Unlabelled: 60 of 240 nodes" in printed


def test_train_shows_the_score_of_the_commonest_class(run, tmp_path):
    write_graph(tmp_path, nodes=tables()[1].assign(label=np.where(CLASSES == "cat", "cat", "other")))
    assert re.search(r"always the commonest class +66\.7%", run("train", *flags(tmp_path), *QUICK, "--out", tmp_path))


def test_a_column_that_copies_the_label_is_named_and_matters_most(run, tmp_path):
    write_graph(tmp_path, nodes=mixed_nodes().assign(species=np.where(KNOWN, np.char.upper(CLASSES), "")))
    assert "'species' copies the label" in run("train", *flags(tmp_path), "--out", tmp_path)
    metrics = read_metrics(tmp_path)
    assert metrics["label_copies"] == ["species"]
    assert next(iter(metrics["column_importances"])) == "species"


def test_a_wide_table_is_cut_short_on_the_screen_only(run, tmp_path):
    nodes = tables()[1][["id", "label"]]
    nodes = nodes.join(type(nodes)(np.random.default_rng(0).normal(size=(SIZE, 100))).add_prefix("x"))
    assert re.search(
        r"x59\s+and\s+40\s+more", run("train", *flags(write_graph(tmp_path, nodes=nodes)), *QUICK, "--out", tmp_path)
    )
    assert len(read_metrics(tmp_path)["data"]["feature_columns"]) == 100


@pytest.mark.filterwarnings("error")
def test_the_screen_and_the_figure_take_any_names(run, tmp_path):
    names = ["$x^{$", "猫", "long " * 30, "a\x1b[2Jb", *(f"class {number}" for number in range(20))]
    write_graph(
        tmp_path, nodes=tables()[1].assign(label=names * 10).rename(columns=dict(zip("vwxy", names, strict=False)))
    )
    printed = run("train", *flags(tmp_path), *QUICK, "--out", tmp_path)
    assert "\x1b" not in printed
    assert r"a\x1b[2Jb" in printed
    assert imread(tmp_path / "report.png").std() > 0.05
