"""Each training example, run as a script."""

import re
import runpy
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from sgc_dgl import datasets
from sgc_dgl.tasks import recipes
from tests.datasets.layouts import SPLITS, planted, write_ogb, write_reddit

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run(monkeypatch, capsys):
    """Run an example, and return the score that it prints for each model."""

    def run(script, *arguments):
        monkeypatch.syspath_prepend(EXAMPLES)
        monkeypatch.setattr(sys, "argv", [script, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / script), run_name="__main__")
        printed = capsys.readouterr().out
        return {name: float(score) for name, score in re.findall(r"^(\w+) +test \S+ ([\d.]+)", printed, re.M)}

    return run


def test_cora_needs_no_files(run, monkeypatch, device):
    monkeypatch.delenv("SGC_DGL_DATA", raising=False)
    scores = run("train_cora.py", "--runs", 2, "--device", device)
    assert scores["SGC"] > 76 and scores["SSGC"] > 78


def test_cora_on_the_public_split(run, data_dir):
    scores = run("train_cora.py", "--split", "public", "--runs", 3, "--data-dir", data_dir)
    assert scores == pytest.approx({"SGC": 81.0, "SSGC": 82.5}, abs=0.301)


def test_citeseer_and_pubmed(run, data_dir, device):
    assert run("train_pubmed.py", "--runs", 1, "--model", "sgc") == pytest.approx({"SGC": 78.9}, abs=0.301)
    scores = run("train_citeseer.py", "--runs", 1, "--split", "random", "--model", "ssgc", "auto", "--device", device)
    assert scores["AUTO"] > scores["SSGC"] > 65


def test_reddit_is_inductive(run, tmp_path, monkeypatch, device):
    fit, learnt = recipes.fit_lbfgs, []
    monkeypatch.setattr(recipes, "fit_lbfgs", lambda model, *data: learnt.append(model) or fit(model, *data))
    data = planted()
    write_reddit(tmp_path, data)
    assert run("train_reddit.py", "--data-dir", tmp_path, "--device", device)["SGC"] > 90
    data.feat[data.test] += 5
    data.labels[data.test] = 0
    data.edges = data.edges[:, ~np.isin(data.edges, data.test).any(0)]
    write_reddit(tmp_path, data)
    run("train_reddit.py", "--data-dir", tmp_path, "--device", device)
    np.testing.assert_allclose(*(model.layer.fc.weight.detach().cpu() for model in learnt), rtol=1e-3)


@pytest.mark.skipif(find_spec("ogb") is None, reason="ogb is not installed")
@pytest.mark.parametrize("name", SPLITS)
def test_ogb(run, tmp_path, name, device):
    write_ogb(tmp_path / f"ogbn_{name}", name, planted())
    options = "--data-dir", tmp_path, "--epochs", 30, "--batch-size", 32, "--k", 2, "--device", device
    first, again = (run("train_ogb.py", name, "--model", "sgc", "mlp", *options) for _ in range(2))
    assert first == again and min(first["SGC"], first["MLP"]) > 90
    assert len(list(tmp_path.glob("*/npy-*/*-k2.npy"))) == (2 if name == "papers100M" else 0)


@pytest.mark.skipif(find_spec("ogb") is None, reason="ogb is not installed")
def test_mag_learns_through_authors_and_fields_of_study(run, dgl, tmp_path):
    data = planted()
    data.edges = np.array([[0], [3]])  # With one citation, only the other node types join the papers of a class.
    write_ogb(tmp_path / "ogbn_mag", "mag", data)
    options = "mag", "--model", "sgc", "--data-dir", tmp_path, "--epochs", 30, "--batch-size", 32, "--k", 4
    assert run("train_ogb.py", *options)["SGC"] > run("train_ogb.py", *options, "--papers-only")["SGC"] + 10


def test_missing_files_end_in_advice(run, tmp_path):
    (tmp_path / "reddit").mkdir()
    (tmp_path / "reddit/notes.txt").touch()
    with pytest.raises(SystemExit, match=r"lacks reddit_graph\.npz"):
        run("train_reddit.py", "--data-dir", tmp_path)


def test_the_study_draws_its_four_panels(dgl, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    study = runpy.run_path(str(EXAMPLES / "study.py"))
    figure = study["draw"]([study["measure"](datasets.load("cora"), "cpu")])
    depth, _, response, cost = ({line.get_label(): line.get_ydata() for line in axes.lines} for axes in figure.axes)
    assert depth["SGC"][-1] < depth["SGC"].max() - 3 and depth["SSGC"][-1] > depth["SGC"][-1]
    assert [gains[-1] for gains in response.values()] == pytest.approx([1] * 4)
    assert cost["GCN"][-1] > 75
