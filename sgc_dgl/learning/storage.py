"""Saved models: one safetensors file of arrays, whose header names the kind of model, a format version and settings.

Nothing is pickled, so opening a file runs no code. Two checksums cover all of it: "sha256" the settings and the arrays'
bytes, and "header_sha256" the header and the arrays' names, types and shapes. The first release wrote only the first.
"""

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save as serialise

from sgc_dgl.atomic import replacing

_KEY = "sgc_dgl"
_FIELDS = ("kind", "version", "metadata", "sha256")
_VECTOR, _MATRIX, _BYTES = ("f", 1), ("f", 2), ("u", 1)
_FIRST_LAYOUTS = {
    "NodeClassifier": {"weight": _MATRIX, "bias": _MATRIX, "directions": _MATRIX, "columns": _VECTOR, "mean": _VECTOR},
    "TextClassifier": {"weight": _MATRIX, "bias": _VECTOR, "importance": _VECTOR, "words": _BYTES},
}


class Stored(NamedTuple):
    arrays: dict[str, NDArray]
    metadata: dict[str, Any]
    version: int


def save(
    path: str | os.PathLike[str], kind: str, version: int, arrays: Mapping[str, NDArray], metadata: Mapping[str, Any]
) -> None:
    """Write numeric `arrays` and JSON-ready `metadata`. The file at `path` is either whole or as it was."""
    target = Path(path).expanduser()
    if target.is_dir():
        raise ValueError(f"path must name a file, but {target} is a folder. Try {target / 'model.safetensors'}.")
    arrays = {name: np.require(array, requirements="C") for name, array in arrays.items()}
    text = json.dumps(metadata)
    header = {"kind": kind, "version": version, "metadata": text, "sha256": checksum(arrays, text)}
    header["header_sha256"] = _header_digest(header, arrays)
    target.parent.mkdir(parents=True, exist_ok=True)
    with replacing(target) as scratch:
        scratch.write_bytes(serialise(arrays, {_KEY: json.dumps(header)}))


def load(path: str | os.PathLike[str], kind: str, newest_version: int) -> Stored:
    """Read what `save` wrote, if it is undamaged, of this `kind`, and in a format up to `newest_version`."""
    source = Path(path).expanduser()
    if not source.is_file():
        raise FileNotFoundError(f"path must be the file of a saved {kind}, but there is no file {source}.")
    source.open("rb").close()  # safetensors reports a file that it may not read as missing.
    try:
        with safe_open(source, "numpy") as file:
            header = json.loads((file.metadata() or {})[_KEY])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (it is not a dict)
        is_whole = _is_whole(header, arrays)
    except (SafetensorError, KeyError, TypeError, ValueError, AttributeError) as error:
        raise ValueError(f"{source}: This file is damaged, or was not written by {kind}.save.") from error
    if not is_whole:
        raise ValueError(f"{source}: This file is damaged. It does not match its checksum, so copy or save it again.")

    found, version = header["kind"], header["version"]
    if found != kind:
        raise ValueError(f"{source} holds a {found}, not a {kind}. Open it with {found}.load.")
    if version > newest_version:
        raise ValueError(f"{source} has format {version}, and this sgc_dgl reads up to {newest_version}. Upgrade it.")
    return Stored(arrays, json.loads(header["metadata"]), version)


def checksum(arrays: Mapping[str, NDArray], text: str) -> str:
    """The SHA-256 of `text`, and of the bytes of `arrays` in the order of their names."""
    digest = hashlib.sha256(text.encode())
    for name in sorted(arrays):
        digest.update(arrays[name].tobytes())
    return digest.hexdigest()


def pack_json(value: object) -> NDArray[np.uint8]:
    """`value` as an array, for a vocabulary or anything else that is too long for a header."""
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def unpack_json(array: NDArray[np.uint8]) -> Any:
    """What `pack_json` was given."""
    return json.loads(array.tobytes())


def _is_whole(header: dict[str, Any], arrays: Mapping[str, NDArray]) -> bool:
    if header["sha256"] != checksum(arrays, header["metadata"]):
        return False
    if header.keys() != set(_FIELDS):
        return header["header_sha256"] == _header_digest(header, arrays)
    # A file of the first release has no checksum of the rest, which is compared with what that release wrote.
    layout = {name: (array.dtype.kind, array.ndim) for name, array in arrays.items()}
    return header["version"] == 1 and layout == _FIRST_LAYOUTS.get(header["kind"])


def _header_digest(header: Mapping[str, Any], arrays: Mapping[str, NDArray]) -> str:
    layout = [(name, arrays[name].dtype.name, arrays[name].shape) for name in sorted(arrays)]
    return checksum({}, json.dumps([[header[field] for field in _FIELDS], layout]))
