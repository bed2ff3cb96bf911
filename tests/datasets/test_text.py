import pytest

from sgc_dgl.datasets.text import URL, load_text


@pytest.mark.parametrize(("name", "sizes"), [("r8", (5485, 2189, 8)), ("Ohsumed", (3357, 4043, 23))])
def test_the_sizes_are_the_papers(data_dir, name, sizes):
    _, train, test = load_text(name, data_dir=data_dir)
    assert (len(train.texts), len(test.texts), len(set(train.labels))) == sizes


@pytest.mark.parametrize("ending", ["", "\n", "\r\n"])
@pytest.mark.parametrize(("name", "prefix"), [("mr", ""), ("R52", ""), ("20ng", "20news-bydate-")])
def test_the_layout(tmp_path, name, prefix, ending):
    (tmp_path / f"{name}.txt").write_bytes(
        f"0\t{prefix}test\tx\n1\t{prefix}train\ty\n2\t{prefix}train\tx{ending}".encode()
    )
    (tmp_path / f"{name}.clean.txt").write_bytes(f"one\x0cpage\n\nlast{ending}".encode())
    assert load_text(name, data_dir=tmp_path) == (name, (["", "last"], ["y", "x"]), (["one\x0cpage"], ["x"]))


def test_missing_files_are_downloaded_once(tmp_path, monkeypatch):
    remote = {URL + "mr.txt": "0\ttrain\t1\n1\ttest\t0", URL + "corpus/mr.clean.txt": "good\nbad"}

    monkeypatch.setattr("sgc_dgl.datasets.files.download", lambda url, path, sha256: path.write_text(remote.pop(url)))
    for _ in range(2):
        assert load_text("mr", data_dir=tmp_path).test == (["bad"], ["0"])


@pytest.mark.parametrize(
    ("name", "index", "message"),
    [
        ("mr", "0\ttrain\t1\n1\ttest\t0", "lists 2 documents, but .* has 1"),
        ("mr", "0 train 1", "Line 1 of"),
        ("R8", "0\ttrain\t1", "not the published file"),
        ("imdb", "", "name must be one of R8, ohsumed, mr, R52, 20ng"),
    ],
)
def test_bad_files_and_names(tmp_path, name, index, message):
    (tmp_path / f"{name}.txt").write_text(index)
    (tmp_path / f"{name}.clean.txt").write_text("good")
    with pytest.raises(ValueError, match=message):
        load_text(name, data_dir=tmp_path)
