import errno
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from sgc_dgl.atomic import locked, replacing


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "result.txt"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_the_longest_name_can_be_written(tmp_path):
    path = tmp_path / f"{'x' * 248}.csv.gz"
    with replacing(path) as scratch:
        assert scratch.name.endswith(".csv.gz")
        scratch.write_text("new")
    assert path.read_text() == "new"


@pytest.mark.parametrize(
    "failure", [OSError(errno.ENOSPC, "No space left on device"), OSError("4096 requested and 0 written")]
)
def test_a_full_disk_names_the_file(tmp_path, failure):
    with pytest.raises(OSError, match=r"result\.npy") as caught, replacing(tmp_path / "result.npy"):
        raise failure
    assert caught.value.errno == failure.errno


def test_an_error_names_the_file_that_the_user_knows(tmp_path):
    path = tmp_path / "missing" / "result.txt"
    with pytest.raises(FileNotFoundError) as caught, replacing(path) as scratch:
        scratch.write_text("new")
    assert caught.value.filename == str(path)

    with pytest.raises(FileNotFoundError) as caught, replacing(tmp_path / "result.txt"):
        (tmp_path / "input.txt").read_text()
    assert caught.value.filename == str(tmp_path / "input.txt")


def test_writers_take_turns_and_leave_no_lock(tmp_path):
    path = tmp_path / "count.txt"
    path.write_text("0")

    def count_up():
        for _ in range(25):
            with locked(path):
                count = int(path.read_text())
                time.sleep(0.001)
                path.write_text(str(count + 1))

    writers = [threading.Thread(target=count_up) for _ in range(4)]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    assert path.read_text() == "100"
    assert list(tmp_path.iterdir()) == [path]


def test_a_second_process_waits_until_the_first_is_killed(tmp_path, caplog):
    folder = tmp_path / "results"
    holder = (
        "import os, sys; from sgc_dgl.atomic import locked\n"
        "with locked(sys.argv[1]): os.mkdir(sys.argv[1]); print(flush=True); sys.stdin.read()"
    )
    command = [sys.executable, "-c", holder, str(folder)]
    root = Path(__file__).parents[1]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=root) as process:
        process.stdout.readline()
        killed = threading.Event()
        threading.Timer(0.3, lambda: (killed.set(), process.kill())).start()
        with locked(folder):
            assert killed.is_set()
    assert f"Waiting for another process that is writing {folder}" in caplog.text
    assert list(tmp_path.rglob("*")) == [folder]


def test_a_folder_whose_parent_is_read_only_holds_its_own_lock(tmp_path, monkeypatch):
    folder = tmp_path / "results"
    folder.mkdir()
    monkeypatch.setattr(os, "access", lambda path, mode: Path(path) != tmp_path)
    with locked(folder):
        assert list(tmp_path.rglob("*")) == [folder, folder / ".lock"]
    assert list(folder.iterdir()) == []
