"""Large data sets are unpacked once into plain `.npy` files, which open at once and can be memory-mapped."""

import hashlib
import os
import shutil
import zipfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sgc_dgl.atomic import locked, naming, publish
from sgc_dgl.datasets.files import cache_folder, reading


class Part(NamedTuple):
    """One array of a data set: the published file that holds it, and how to read that file."""

    source: Path
    read: Callable[[Path], NDArray] | str  # Or the name of a `.npy` file in the zip file `source`, to copy unread.


def unpacked(folder: Path, parts: Mapping[str, Part]) -> dict[str, Path]:
    """Give the `.npy` file of each of `parts`, and first write those that are missing.

    The files lie in `folder` or, if that is read-only, in the user's cache. Changed sources are unpacked anew.
    """
    sources = list(dict.fromkeys(part.source for part in parts.values()))
    home = folder / f"npy-{_identity(sources)}"
    paths = {name: home / f"{name}.npy" for name in parts}
    if all(path.is_file() for path in paths.values()):
        return paths
    if not os.access(home if home.is_dir() else folder, os.W_OK):
        home = cache_folder() / home.name
        paths = {name: home / f"{name}.npy" for name in parts}
    home.mkdir(parents=True, exist_ok=True)
    for name, path in paths.items():
        with locked(path):
            if not path.is_file():
                _unpack(parts[name], path)
    return paths


def _unpack(part: Part, path: Path) -> None:
    scratch = path.with_suffix(".part")  # Always the same, so that a killed run's gigabytes are written over.
    try:
        with naming(path, scratch), scratch.open("wb") as file:
            _write(part, file)
        publish(scratch, path)
    finally:
        scratch.unlink(missing_ok=True)


def _write(part: Part, file: BinaryIO) -> None:
    if isinstance(part.read, str):
        with reading(part.source), zipfile.ZipFile(part.source) as archive, archive.open(part.read) as member:
            shutil.copyfileobj(member, file, length=2**22)
        return
    with reading(part.source):
        array = part.read(part.source)
    np.save(file, np.ascontiguousarray(array))


def _identity(paths: Sequence[Path]) -> str:
    """A name that changes with the files' contents. gzip and zip both end with checksums, so their ends will do."""
    digest = hashlib.sha256()
    for path in paths:
        tail_start = max(0, path.stat().st_size - 4096)
        with path.open("rb") as file:
            file.seek(tail_start)
            digest.update(str(tail_start).encode() + file.read())
    return digest.hexdigest()[:12]
