import shutil

import numpy as np
import pytest
import torch

from sgc_dgl import datasets
from tests.datasets.layouts import both_ways

pytestmark = pytest.mark.usefixtures("offline")


def test_packed_cora_needs_no_files(monkeypatch):
    monkeypatch.delenv("SGC_DGL_DATA", raising=False)
    data = datasets.load("Cora")
    assert repr(data) == "Dataset(cora: 2,708 nodes, 10,556 edges, 1,433 features, 7 classes, split 140 / 500 / 1,000)"
    assert data.labels.bincount().tolist() == [298, 418, 818, 426, 217, 180, 351]
    assert data.labels[data.train].bincount().tolist() == [20] * 7
    assert (data.train.int() + data.val + data.test).max() == 1


def test_packed_cora_is_the_published_one(data_dir):
    rows = np.loadtxt(data_dir / "linqs/cora.content", str)
    node = {paper: index for index, paper in enumerate(rows[:, 0])}
    cites = np.vectorize(node.get)(np.loadtxt(data_dir / "linqs/cora.cites", str))
    data = datasets.load("cora")
    np.testing.assert_array_equal(data.feat, rows[:, 1:-1] == "1")
    np.testing.assert_array_equal(np.array(data.class_names)[data.labels], rows[:, -1])
    np.testing.assert_array_equal(data.edges, both_ways(cites.T))


def test_a_seed_fixes_the_split():
    first, again, other = (datasets.load("cora", seed=seed) for seed in (1, 1, 2))
    assert torch.equal(first.train, again.train) and torch.equal(first.test, again.test)
    assert not torch.equal(first.train, other.train)


def test_val_and_test_have_the_same_class_shares():
    labels = np.repeat([0, 1], [1900, 100])
    data = datasets.Dataset.from_arrays("skewed", np.zeros((2, 0), np.int64), np.ones((2000, 1)), labels, [0], [1], [2])
    splits = [data.random_split(seed) for seed in range(20)]
    assert np.mean([labels[split.val].mean() for split in splits]) == pytest.approx(80 / 1960, abs=0.005)
    with pytest.raises(ValueError, match="only 1960 labelled nodes"):
        data.random_split(0, n_test=1500)


def test_graph_is_a_dgl_graph_or_else_the_edges(dgl, monkeypatch):
    data = datasets.load("cora")
    assert isinstance(data.graph, dgl.DGLGraph) and torch.equal(torch.stack(data.graph.edges()), data.edges)
    monkeypatch.setattr("sgc_dgl.datasets.dataset.has_dgl", lambda: False)
    assert torch.equal(datasets.load("cora").graph, data.edges)


@pytest.mark.parametrize(
    ("name", "shape", "edges", "train", "unlabelled"),
    [
        ("cora", (2708, 1433), 10556, 140, 0),
        ("citeseer", (3327, 3703), 9228, 120, 15),
        ("pubmed", (19717, 500), 88651, 60, 0),
    ],
)
def test_public_splits(data_dir, name, shape, edges, train, unlabelled):
    data = datasets.load(name, "public")
    assert (data.feat.shape, data.edges.shape[1], int((data.labels < 0).sum())) == (shape, edges, unlabelled)
    assert [int(mask.sum()) for mask in (data.train, data.val, data.test)] == [train, 500, 1000]
    assert (data.labels[data.edges[0]] == data.labels[data.edges[1]]).float().mean() > 0.73
    drawn = data.random_split(0)
    assert data.labels[drawn.train | drawn.val | drawn.test].min() == 0


def test_data_dir_may_be_the_planetoid_folder_itself(data_dir):
    assert len(datasets.load("cora", "public", data_dir=data_dir / "planetoid").feat) == 2708


def test_offline_error_says_which_files_to_put_where(tmp_path):
    with pytest.raises(FileNotFoundError) as error:
        datasets.load("pubmed", data_dir=tmp_path)
    for words in "ind.pubmed.allx", "ind.pubmed.test.index", f"into {tmp_path / 'planetoid'}", "out of reach":
        assert words in str(error.value)


def test_a_changed_pickle_is_neither_opened_nor_replaced(data_dir, tmp_path):
    for path in (data_dir / "planetoid").glob("ind.cora.*"):
        shutil.copyfile(path, tmp_path / path.name)
    (tmp_path / "ind.cora.graph").write_bytes(b"mine")
    with pytest.raises(ValueError, match=r"ind\.cora\.graph is not the published file"):
        datasets.load("cora", "public", data_dir=tmp_path)
    assert (tmp_path / "ind.cora.graph").read_bytes() == b"mine"


def test_unknown_names_and_splits():
    with pytest.raises(ValueError, match=r"name must be one of cora, .* but is 'corra'"):
        datasets.load("corra")
    with pytest.raises(ValueError, match="split must be 'public' or 'random', but is 'full'"):
        datasets.load("cora", "full")
