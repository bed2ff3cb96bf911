import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from sgc_dgl.learning import storage

WEIGHT = np.arange(6.0).reshape(2, 3).T  # Not contiguous, which safetensors would write in the wrong order.


@pytest.fixture
def path(tmp_path):
    storage.save(tmp_path / "new/model", "Thing", 2, {"weight": WEIGHT}, {"classes": ["é", 1]})
    return tmp_path / "new/model"


def test_round_trip(path):
    arrays, metadata, version = storage.load(path, "Thing", 3)
    np.testing.assert_array_equal(arrays["weight"], WEIGHT)
    assert (metadata, version) == ({"classes": ["é", 1]}, 2)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[:-3],
        lambda data: data[:-3] + b"abc",
        lambda data: data.replace(b", 1]", b", 2]"),
        lambda data: data.replace(b"weight", b"weigth"),
        lambda data: data.replace(b"F64", b"I64"),
        lambda data: data.replace(b"[3,2]", b"[2,3]"),
        lambda data: b"",
        lambda data: pickle.dumps(data),
    ],
)
def test_damaged_files(path, damage):
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(ValueError, match="This file is damaged"):
        storage.load(path, "Thing", 2)


def test_foreign_newer_and_missing_files(path):
    with pytest.raises(ValueError, match="holds a Thing, not a Rival"):
        storage.load(path, "Rival", 2)
    with pytest.raises(ValueError, match="has format 2, and this sgc_dgl reads up to 1"):
        storage.load(path, "Thing", 1)
    with pytest.raises(FileNotFoundError, match="there is no file"):
        storage.load(path.parent, "Thing", 2)
    save_file({"weight": np.ones(2)}, path)
    with pytest.raises(ValueError, match=r"was not written by Thing\.save"):
        storage.load(path, "Thing", 2)


def test_a_failed_save_keeps_the_old_file(path, monkeypatch):
    def full_disk(_):
        raise OSError("No space left on device")

    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        storage.save(path, "Thing", 3, {}, {})
    assert storage.load(path, "Thing", 3).version == 2
    assert list(path.parent.iterdir()) == [path]


FORMAT_1 = Path(__file__).parents[1] / "tasks/text/format_1.safetensors"


@pytest.mark.parametrize("is_old", [True, False])
@pytest.mark.parametrize("place", [0, 1, 2, 3, -1])
@pytest.mark.parametrize("change", ["key", "Other", 7, None])
def test_any_change_to_the_header_is_damage(path, is_old, place, change):
    source, kind = (FORMAT_1, "TextClassifier") if is_old else (path, "Thing")
    with safe_open(source, "numpy") as file:
        header = json.loads(file.metadata()["sgc_dgl"])
    key = list(header)[place]
    header |= {f"{key}_": header.pop(key)} if change == "key" else {key: change}
    save_file(load_file(source), path.with_name("changed"), {"sgc_dgl": json.dumps(header)})
    with pytest.raises(ValueError, match="This file is damaged"):
        storage.load(path.with_name("changed"), kind, 9)


@pytest.mark.parametrize(("old", "new"), [(b'"weight"', b'"weigth"'), (b'"bias"', b'"bial"'), (b"F32", b"I32")])
def test_a_first_release_file_with_another_array_name_or_type_is_damaged(path, old, new):
    path.write_bytes(FORMAT_1.read_bytes().replace(old, new))
    with pytest.raises(ValueError, match="This file is damaged"):
        storage.load(path, "TextClassifier", 1)


def test_json_in_an_array():
    assert storage.unpack_json(storage.pack_json(["é", "\ud800", 1])) == ["é", "\ud800", 1]
