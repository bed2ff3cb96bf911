"""Large data sets are unpacked once into plain `.npy` files, which open at once and can be memory-mapped."""

import hashlib
import os
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sgc_dgl.atomic import replacing
from sgc_dgl.datasets.files import cache_folder


def unpacked(folder: Path, sources: Sequence[str], parts: Sequence[str], unpack: Callable[..., None]) -> list[Path]:
    """Give the `.npy` file of each of `parts`, which `unpack(*paths)` writes from the `sources` in `folder`.

    The files lie in `folder` or, if that is read-only, in the user's cache. Changed sources are unpacked anew.
    """
    name = f"npy-{_identity([folder / source for source in sources])}"
    beside = (folder / name).is_dir() or os.access(folder, os.W_OK)
    home = (folder if beside else cache_folder()) / name
    paths = [home / f"{part}.npy" for part in parts]
    if not all(path.is_file() for path in paths):
        home.mkdir(parents=True, exist_ok=True)
        unpack(*paths)
    return paths


def write(path: Path, array: NDArray, dtype: type) -> None:
    """Write one part, whole or not at all."""
    with replacing(path) as scratch:
        np.save(scratch, np.ascontiguousarray(array, dtype))


def _identity(paths: Sequence[Path]) -> str:
    """A name that changes with the files' contents. gzip and zip both end with checksums, so their ends will do."""
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            digest.update(str(file.seek(max(0, path.stat().st_size - 4096))).encode() + file.read())
    return digest.hexdigest()[:12]
