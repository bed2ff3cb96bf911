"""Downloads, from a server on the loopback address."""

import errno
import hashlib
import os
import random
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from sgc_dgl.datasets import download
from sgc_dgl.datasets.files import fetch, fetch_archive
from tests.datasets.layouts import zipped

WORDS = random.Random(0).randbytes(4096)
SHA = hashlib.sha256(WORDS).hexdigest()


class Handler(BaseHTTPRequestHandler):
    """Serves `content`, but at most `burst` bytes a request and none past `reach`, and then stalls or hangs up."""

    def do_GET(self):
        site = self.server
        if site.content is None:
            return self.send_error(404)
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if site.resumes else 0
        site.starts.append(start)
        if start and site.next_content is not None:
            site.content, site.next_content = site.next_content, None
        if start >= len(site.content):
            return self.send_error(416)
        self.send_response(206 if start else 200)
        if site.has_length:
            self.send_header("Content-Length", len(site.content) - start)
        if site.has_etag:
            self.send_header("ETag", hashlib.sha256(site.content).hexdigest())
        self.end_headers()
        stop = min(start + site.burst, site.reach)
        self.wfile.write(site.content[start:stop])
        if site.stalls and stop < len(site.content):
            self.rfile.read()  # Until the client gives up.

    def log_message(self, *_):
        pass


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(download, "PAUSES", (0, 0))
    monkeypatch.setattr(download, "BLOCK_BYTES", 256)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        vars(server).update(content=WORDS, burst=10**6, reach=10**6, stalls=False, resumes=True, starts=[])
        vars(server).update(next_content=None, has_length=True, has_etag=True)
        server.url = f"http://127.0.0.1:{server.server_port}/"
        server.handle_error = lambda *_: None  # A client may hang up.
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def get(site, folder, sha256=SHA):
    return fetch("set", site.url, {"a.txt": sha256}, folder)["a.txt"]


def test_a_file_is_downloaded_once(site, tmp_path):
    first = get(site, tmp_path)
    site.content = None
    assert get(site, tmp_path) == first == tmp_path / "set/a.txt"
    assert first.read_bytes() == WORDS
    assert list(first.parent.iterdir()) == [first]


def test_a_wrong_download_is_not_kept(site, tmp_path):
    with pytest.raises(FileNotFoundError, match=f"downloading it failed: what arrived has the SHA-256 {SHA}"):
        get(site, tmp_path, "0" * 64)
    assert not any((tmp_path / "set").iterdir())


@pytest.mark.parametrize("stalls", [True, False], ids=["a stall", "a broken connection"])
def test_a_download_goes_on_from_where_it_stopped(site, tmp_path, monkeypatch, stalls):
    if stalls:
        monkeypatch.setattr(download, "STALL_SECONDS", 1)
    site.stalls, site.burst = stalls, 2048 if stalls else 512
    assert get(site, tmp_path).read_bytes() == WORDS
    assert sorted(set(site.starts)) == list(range(0, 4096, site.burst))


@pytest.mark.parametrize("change", ["nothing", "the file", "the server cannot resume"])
def test_a_later_run_goes_on_if_it_can(site, tmp_path, change):
    site.reach = 1024
    with pytest.raises(FileNotFoundError, match="Run again"):
        get(site, tmp_path, sha256=None)
    assert not (tmp_path / "set/a.txt").exists()
    site.reach, site.resumes = 10**6, change != "the server cannot resume"
    if change == "the file":
        site.content = WORDS[::-1]
    path = get(site, tmp_path, sha256=None)
    assert path.read_bytes() == site.content
    assert site.starts[-1] == (1024 if change == "nothing" else 0)
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("changed", [WORDS[::-1], WORDS[:0:-1], WORDS[:-500:-1]], ids=["same size", "shorter", "short"])
def test_a_file_that_changes_between_two_tries_is_not_spliced(site, tmp_path, changed):
    site.burst, site.next_content = 1024, changed
    assert get(site, tmp_path, sha256=None).read_bytes() == changed


def test_a_file_whose_change_could_not_be_noticed_starts_again(site, tmp_path):
    site.reach, site.has_etag = 1024, False
    with pytest.raises(FileNotFoundError, match="Run again"):
        get(site, tmp_path, sha256=None)
    site.reach, site.content = 10**6, WORDS[::-1]
    assert get(site, tmp_path, sha256=None).read_bytes() == WORDS[::-1]


@pytest.mark.parametrize(("content", "sha256"), [(zipped({"a": WORDS}), None), (WORDS, SHA)], ids=["zip", "hash"])
def test_a_file_with_no_length_is_kept_only_when_it_is_known_to_be_whole(site, tmp_path, content, sha256):
    site.content, site.has_length, site.reach = content, False, 1024
    with pytest.raises(FileNotFoundError, match=r"cut short|SHA-256"):
        get(site, tmp_path, sha256)
    assert not any((tmp_path / "set").iterdir())
    site.reach = 10**6
    assert get(site, tmp_path, sha256).read_bytes() == content


def test_an_overlong_part_is_dropped(site, tmp_path):
    site.reach = 1024
    with pytest.raises(FileNotFoundError):
        get(site, tmp_path)
    (part,) = (tmp_path / "set").glob("*.part")
    part.write_bytes(WORDS * 2)
    site.reach = 10**6
    assert get(site, tmp_path).read_bytes() == WORDS


def test_a_server_that_never_gets_further_is_given_up(site, tmp_path):
    site.resumes, site.burst = False, 1024
    with pytest.raises(FileNotFoundError, match="downloading it failed"):
        get(site, tmp_path)


def test_the_advice_fits_how_the_folder_was_chosen(site, tmp_path, monkeypatch):
    site.content = None
    monkeypatch.setenv("SGC_DGL_DATA", str(tmp_path))
    for data_dir, advice in (None, "set SGC_DGL_DATA to another"), (tmp_path, "give another data folder"):
        with pytest.raises(FileNotFoundError, match=f"404.*{advice}") as caught:
            get(site, data_dir)
        assert "--data-dir" not in str(caught.value)
        assert f"put a.txt from {site.url} into {tmp_path / 'set'}" in str(caught.value)
    (tmp_path / "set/a.txt").write_bytes(WORDS)
    assert get(site, None).read_bytes() == WORDS


def test_a_full_disk_is_not_blamed_on_the_network(site, tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(FileNotFoundError, match=r"a\.txt.*No space left on device"):
        patch.setattr(os, "fsync", full)
        get(site, tmp_path)
    assert get(site, tmp_path).read_bytes() == WORDS
    assert site.starts == [0, 0, 0]  # The second run only asked whether the file had changed.


@pytest.mark.skipif(os.name != "posix", reason="file modes")
@pytest.mark.parametrize("inside", ["", "inner"])
def test_other_accounts_can_read_what_was_fetched(site, tmp_path, inside):
    site.content = zipped({f"{inside}/a.txt": WORDS})
    before = os.umask(0o022)
    try:
        fetch_archive(site.url + "set.zip", inside, ["set"], ["a.txt"], tmp_path)
    finally:
        os.umask(before)
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in tmp_path.rglob("*")}
    assert modes == {"set.zip": 0o644, "set": 0o755, "a.txt": 0o644}


def test_loaders_at_once_download_and_unpack_once(site, tmp_path):
    site.content = zipped({f"inner/{number}.txt": WORDS for number in range(100)})

    def load(_):
        folder = fetch_archive(site.url + "set.zip", "inner", ["set"], ["0.txt", "99.txt"], tmp_path)
        return [path.read_bytes() for path in folder.iterdir()]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(load, range(4))) == [[WORDS] * 100] * 4
    assert len(site.starts) == 2  # One request for the version, and one for the bytes.
    assert sorted(path.name for path in tmp_path.iterdir()) == ["set", "set.zip"]
