"""Unpacking a zip file that lies in the data folder."""

import pytest

from sgc_dgl.datasets.files import fetch_archive
from tests.datasets.layouts import zipped

pytestmark = pytest.mark.usefixtures("offline")
WORDS = b" ".join(str(number).encode() for number in range(50))
ARCHIVE = zipped({"inner/a.txt": WORDS})


def unpack(folder):
    return fetch_archive("http://127.0.0.1/set.zip", "inner", ["set"], ["a.txt"], folder)


def test_an_archive_is_unpacked_once(tmp_path):
    (tmp_path / "set.zip").write_bytes(ARCHIVE)
    assert (unpack(tmp_path) / "a.txt").read_bytes() == WORDS
    (tmp_path / "set.zip").unlink()
    assert list(tmp_path.iterdir()) == [unpack(tmp_path)] == [tmp_path / "set"]


def test_neither_an_empty_folder_nor_a_killed_run_is_in_the_way(tmp_path):
    (tmp_path / "set.zip").write_bytes(ARCHIVE)
    (tmp_path / "set").mkdir()
    (tmp_path / ".set.unpacking/inner").mkdir(parents=True)
    (tmp_path / ".set.unpacking/inner/half.txt").touch()
    unpack(tmp_path)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["a.txt", "set", "set.zip"]


@pytest.mark.parametrize("damage", ["all bits", "one bit", "cut"])
def test_damage_anywhere_is_harmless_or_is_named_and_leaves_nothing(tmp_path, damage):
    for at, byte in enumerate(ARCHIVE):
        folder = tmp_path / str(at)
        folder.mkdir()
        flipped = bytes([byte ^ (1 if damage == "one bit" else 255)])
        (folder / "set.zip").write_bytes(ARCHIVE[:at] + (b"" if damage == "cut" else flipped + ARCHIVE[at + 1 :]))
        try:
            assert (unpack(folder) / "a.txt").read_bytes() == WORDS
        except ValueError as error:
            assert str(error).startswith(str(folder / "set.zip")) and "Move it away" in str(error)
            assert [path.name for path in folder.iterdir()] == ["set.zip"]
