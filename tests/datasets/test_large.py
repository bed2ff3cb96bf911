"""Reddit and OGB, through the real loaders, on small data in their layouts."""

import shutil
import sys
import tracemalloc
from importlib.util import find_spec

import numpy as np
import pytest

from sgc_dgl import datasets
from tests.datasets.layouts import SPLITS, both_ways, planted, write_ogb, write_reddit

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


@needs_ogb
@pytest.mark.parametrize("name", SPLITS)
def test_ogb_loads_twice_and_prints_nothing(tmp_path, name, capsys):
    write_ogb(tmp_path / f"ogbn_{name}", name, planted())
    for spelling in name, f"ogbn-{name}":
        assert_same(datasets.load(spelling, data_dir=tmp_path), planted())
    assert capsys.readouterr() == ("", "")


@needs_ogb
def test_ogb_is_imported_without_its_version_check(monkeypatch):
    for module in "ogb", "ogb.version", "outdated":
        monkeypatch.delitem(sys.modules, module, raising=False)
    assert datasets.ogb.import_ogb("version").check_outdated is None
    assert "outdated" not in sys.modules


@needs_ogb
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
    with pytest.raises(FileNotFoundError, match=rf"Put https://\S+{name}\.zip into"):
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
