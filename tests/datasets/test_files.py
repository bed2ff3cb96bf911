"""Downloads, from a server on the loopback address."""

import hashlib
import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from sgc_dgl.datasets.files import fetch, fetch_archive

SHA = hashlib.sha256(b"words").hexdigest()


@pytest.fixture
def site(tmp_path, monkeypatch):
    """The address of the folder `site`, which has a.txt and, in set.zip, inner/a.txt."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (tmp_path / "site/inner").mkdir(parents=True)
    for path in "site/a.txt", "site/inner/a.txt":
        (tmp_path / path).write_text("words")
    shutil.make_archive(tmp_path / "site/set", "zip", tmp_path / "site", "inner")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def test_files_are_downloaded_once(site, tmp_path):
    first = fetch("set", site, {"a.txt": SHA}, tmp_path / "data")
    (tmp_path / "site/a.txt").unlink()
    assert fetch("set", site, {"a.txt": SHA}, tmp_path / "data") == first == {"a.txt": tmp_path / "data/set/a.txt"}
    assert first["a.txt"].read_text() == "words"


def test_a_wrong_download_is_not_kept(site, tmp_path):
    with pytest.raises(FileNotFoundError, match="downloading it failed"):
        fetch("set", site, {"a.txt": "0" * 64}, tmp_path / "data")
    assert not any((tmp_path / "data/set").iterdir())


def test_an_archive_is_unpacked_once(site, tmp_path):
    get = partial(fetch_archive, site + "set.zip", "inner", ["set"], ["a.txt"], tmp_path / "data")
    assert (get() / "a.txt").read_text() == "words"
    (tmp_path / "site/set.zip").unlink()
    (tmp_path / "data/set.zip").unlink()
    assert get() == tmp_path / "data/set"
    assert [path.name for path in (tmp_path / "data").iterdir()] == ["set"]


def test_a_damaged_archive_leaves_nothing_half_done(site, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/set.zip").write_bytes((tmp_path / "site/set.zip").read_bytes()[:-30])
    with pytest.raises(ValueError, match=r"set\.zip is damaged"):
        fetch_archive(site + "set.zip", "inner", ["set"], ["a.txt"], tmp_path / "data")
    assert [path.name for path in (tmp_path / "data").iterdir()] == ["set.zip"]
