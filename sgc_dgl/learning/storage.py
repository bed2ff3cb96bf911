"""Saved models: one safetensors file of arrays, whose header names the kind of model, a format version and settings.

Nothing is pickled, so opening a file runs no code.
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
    header = {"kind": kind, "version": version, "metadata": text, "sha256": _digest(arrays, text)}
    target.parent.mkdir(parents=True, exist_ok=True)
    with replacing(target) as scratch:
        scratch.write_bytes(serialise(arrays, {_KEY: json.dumps(header)}))


def load(path: str | os.PathLike[str], kind: str, newest_version: int) -> Stored:
    """Read what `save` wrote, if it is undamaged, of this `kind`, and in a format up to `newest_version`."""
    source = Path(path).expanduser()
    if not source.is_file():
        raise FileNotFoundError(f"path must be the file of a saved {kind}, but there is no file {source}.")
    try:
        with safe_open(source, "numpy") as file:
            header = json.loads((file.metadata() or {})[_KEY])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (it is not a dict)
        found, version, text, digest = header["kind"], int(header["version"]), header["metadata"], header["sha256"]
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{source} is damaged, or was not written by {kind}.save.") from error
    if found != kind:
        raise ValueError(f"{source} holds a {found}, not a {kind}. Open it with {found}.load.")
    if version > newest_version:
        raise ValueError(f"{source} has format {version}, and this sgc_dgl reads up to {newest_version}. Upgrade it.")
    if digest != _digest(arrays, text):
        raise ValueError(f"{source} is damaged: its contents do not match its checksum. Copy or save it again.")
    return Stored(arrays, json.loads(text), version)


def _digest(arrays: Mapping[str, NDArray], text: str) -> str:
    digest = hashlib.sha256(text.encode())
    for name in sorted(arrays):
        digest.update(arrays[name].tobytes())
    return digest.hexdigest()
