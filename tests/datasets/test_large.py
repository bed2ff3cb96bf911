"""Reddit and OGB, through the real loaders, on small data in their layouts."""

import shutil
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from sgc_dgl import datasets
from tests.datasets.layouts import SPLITS, both_ways, mag_relations, planted, write_ogb, write_reddit

pytestmark = pytest.mark.usefixtures("offline")
needs_ogb = pytest.mark.skipif(find_spec("ogb") is None, reason="ogb is not installed")


def assert_same(loaded, data):
    np.testing.assert_array_equal(loaded.edges, both_ways(data.edges))
    np.testing.assert_array_equal(loaded.feat, data.feat)
    np.testing.assert_array_equal(loaded.labels, data.labels)
    for part in "train", "val", "test":
        np.testing.assert_array_equal(np.flatnonzero(getattr(loaded, part)), np.sort(getattr(data, part)))


@pytest.mark.parametrize("folder", ["reddit", "reddit_69f818f5", "."])
def test_reddit(tmp_path, folder):
    write_reddit(tmp_path / folder, planted())
    for _ in range(2):
        assert_same(datasets.load("reddit", data_dir=tmp_path), planted())


def test_reddit_from_its_zip_file(tmp_path):
    write_reddit(tmp_path / "files", planted())
    shutil.make_archive(tmp_path / "data/reddit", "zip", tmp_path / "files")
    assert_same(datasets.load("reddit", data_dir=tmp_path / "data"), planted())


@pytest.mark.parametrize("name", SPLITS)
def test_ogb_loads_twice_and_prints_nothing(tmp_path, name, capsys):
    write_ogb(tmp_path / f"ogbn_{name}", name, planted())
    for spelling in name, f"ogbn-{name}":
        assert_same(datasets.load(spelling, data_dir=tmp_path), planted())
    assert capsys.readouterr() == ("", "")


@needs_ogb
@pytest.mark.parametrize("name", ["arxiv", "mag"])
def test_ogbs_own_readers_agree(tmp_path, monkeypatch, name):
    monkeypatch.setitem(sys.modules, "outdated", None)  # Or importing ogb asks the network for a newer release.
    from ogb.io import read_graph_raw

    write_ogb(tmp_path, name, planted())
    arrays = datasets.ogb.load_arrays(name, tmp_path)
    if name == "mag":
        (graph,) = read_graph_raw.read_csv_heterograph_raw(tmp_path / "raw")
        edges, features = graph["edge_index_dict"]["paper", "cites", "paper"], graph["node_feat_dict"]["paper"]
    else:
        (graph,) = read_graph_raw.read_csv_graph_raw(tmp_path / "raw")
        edges, features = graph["edge_index"], graph["node_feat"]
    np.testing.assert_array_equal(arrays.edges, edges)
    np.testing.assert_array_equal(arrays.features, features)


def test_mag_has_a_heterograph_of_all_four_types(dgl, tmp_path):
    write_ogb(tmp_path / "ogbn_mag", "mag", planted())
    graph = datasets.load("mag", data_dir=tmp_path).random_split(0, n_val=10, n_test=10).heterograph
    counts = {"author": 30, "field_of_study": 6, "institution": 4, "paper": 300}
    assert {kind: graph.num_nodes(kind) for kind in graph.ntypes} == counts
    assert len(graph.etypes) == 7
    for (_, name, _), links in mag_relations(planted()).items():
        np.testing.assert_array_equal(np.stack(graph.edges(etype=name)), both_ways(links) if name == "cites" else links)
        if name != "cites":
            np.testing.assert_array_equal(np.stack(graph.edges(etype=f"rev_{name}")), links[::-1])


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("reddit", "reddit_graph.npz"),
        ("reddit", "reddit_data.npz"),
        ("arxiv", "raw/edge.csv.gz"),
        ("arxiv", "raw/node-feat.csv.gz"),
        ("arxiv", "split/time/train.csv.gz"),
        ("papers100M", "raw/data.npz"),
    ],
)
@pytest.mark.parametrize("damage", ["cut", "zeros"])
def test_a_damaged_file_is_named_and_loads_once_replaced(tmp_path, name, file, damage):
    if name == "reddit":
        write_reddit(tmp_path, planted())
    else:
        write_ogb(tmp_path, name, planted())
    whole = (tmp_path / file).read_bytes()
    middle = len(whole) // 2
    (tmp_path / file).write_bytes(whole[:middle] + (b"" if damage == "cut" else bytes(40) + whole[middle + 40 :]))
    with pytest.raises(ValueError, match=f"{Path(file).name} is damaged"):
        datasets.load(name, data_dir=tmp_path)
    (tmp_path / file).write_bytes(whole)
    assert_same(datasets.load(name, data_dir=tmp_path), planted())


def test_a_graph_whose_indices_are_out_of_range_is_refused(tmp_path):
    write_reddit(tmp_path, planted())
    np.savez(tmp_path / "reddit_graph.npz", format="csr", shape=(2, 2), data=[1], indices=[10**9], indptr=[0, 1, 1])
    with pytest.raises(ValueError, match=r"reddit_graph\.npz is damaged"):
        datasets.load("reddit", data_dir=tmp_path)


def test_loaders_at_once_all_get_the_data(tmp_path):
    write_ogb(tmp_path / "files/arxiv", "arxiv", planted())
    shutil.make_archive(tmp_path / "data/arxiv", "zip", tmp_path / "files")
    with ThreadPoolExecutor(3) as pool:
        for loaded in pool.map(lambda _: datasets.load("arxiv", data_dir=tmp_path / "data"), range(3)):
            assert_same(loaded, planted())
    assert sorted(path.stem for path in tmp_path.glob("data/*/npy-*/*")) == ["edges", "features", "labels"]


def test_changed_raw_files_are_read_anew(tmp_path):
    for seed in range(2):
        write_ogb(tmp_path / "ogbn_arxiv", "arxiv", planted(seed=seed))
        assert_same(datasets.load("arxiv", data_dir=tmp_path), planted(seed=seed))


def test_a_read_only_folder_is_unpacked_in_the_cache(tmp_path, monkeypatch):
    write_ogb(tmp_path / "ogbn_papers100M", "papers100M", planted())
    monkeypatch.setattr("os.access", lambda *_: False)
    assert datasets.ogb.load_arrays("papers100M", tmp_path).features.filename.is_relative_to(tmp_path / "cache")


def test_papers100m_is_never_held_in_memory(tmp_path):
    data = planted(nodes=3000)
    data.feat, data.labels[:10] = np.ones((3000, 4000), np.float32), -1
    write_ogb(tmp_path / "ogbn_papers100M", "papers100M", data)
    tracemalloc.start()
    arrays = datasets.ogb.load_arrays("papers100M", tmp_path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < data.feat.nbytes / 2
    for found, expected in zip(arrays, vars(data).values(), strict=True):
        np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize(("name", "folder"), [("arxiv", "ogbn_arxiv"), ("reddit", "reddit")])
def test_an_incomplete_folder_is_left_alone(tmp_path, name, folder):
    with pytest.raises(FileNotFoundError, match=rf"put https://\S+{name}\.zip into"):
        datasets.load(name, data_dir=tmp_path)
    (tmp_path / folder).mkdir()
    (tmp_path / folder / "notes.txt").write_text("mine")
    with pytest.raises(FileNotFoundError, match=f"{folder} lacks"):
        datasets.load(name, data_dir=tmp_path)
    assert (tmp_path / folder / "notes.txt").read_text() == "mine"


@needs_ogb
def test_evaluator():
    result = datasets.ogb.evaluator("mag").eval({"y_true": np.array([[0], [1]]), "y_pred": np.array([[0], [0]])})
    assert result == {"acc": 0.5}
