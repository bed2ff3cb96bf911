"""Reading the inputs a chunk at a time, without keeping them in memory."""

import hashlib
import mmap
import os
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
import torch

from sgc_dgl.graph import Nodes
from sgc_dgl.kernels.fingerprint import fingerprint
from sgc_dgl.kernels.matrix import MAX_NODES

Source: TypeAlias = str | os.PathLike[str] | np.ndarray
"""A `.npy` file, or an array, which may be memory-mapped."""

CHUNK_BYTES = 2**22


def open_array(source: Source | Nodes, name: str) -> np.ndarray:
    """Memory-map `source` if it is a path."""
    if not isinstance(source, str | os.PathLike):
        return np.asanyarray(source)
    try:
        return np.lib.format.open_memmap(source, mode="r")
    except (ValueError, EOFError) as error:
        raise ValueError(
            f"{name} {os.fspath(source)} is cut short, or is not a .npy file of numbers ({error}). "
            "Copy it again, or write it with numpy.save."
        ) from error


def open_features(source: Source) -> np.ndarray:
    """Return the features, of shape (N, F)."""
    features = open_array(source, "features")
    if features.ndim != 2 or features.dtype.kind not in "fiub" or features.size == 0 or len(features) > MAX_NODES:
        raise ValueError(
            f"features must be numbers in shape (N, F), with 1 to {MAX_NODES:,} rows and at least one column, "
            f"but are {features.dtype} of shape {features.shape}."
        )
    return features


def open_edges(source: Source) -> np.ndarray:
    """Return the edges, of shape (E, 2). An array of shape (2, 2) is read as (2, E), as `propagate` reads it."""
    edges = open_array(source, "edges")
    if edges.ndim != 2 or 2 not in edges.shape or edges.dtype.kind not in "iu":
        raise ValueError(
            f"edges must be integers in shape (2, E) or (E, 2), but are {edges.dtype} of shape {edges.shape}."
        )
    return edges.T if len(edges) == 2 else edges


def spans(rows: int, row_bytes: int) -> Iterator[slice]:
    """Cut `rows` rows into chunks that fit in the processor's cache."""
    step = max(1, CHUNK_BYTES // row_bytes)
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def chunks(array: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """Yield the rows of a matrix. The pages of a mapped file count as the process's memory, so they are let go."""
    mapping: Any = array
    while isinstance(mapping.base, np.ndarray):
        mapping = mapping.base
    releasable = getattr(mapping, "mode", "c") != "c" and isinstance(mapping.base, mmap.mmap) and os.name == "posix"
    for span in spans(len(array), array.shape[1] * max(array.itemsize, 4)):
        yield span, np.asarray(array[span])
        if releasable:
            mapping.base.madvise(mmap.MADV_DONTNEED)


def identify(settings: object, *arrays: np.ndarray) -> str:
    """Name a job by its settings and by the contents of its inputs, since sizes and dates can stay the same."""
    digest = hashlib.sha256(repr(settings).encode())
    for array in arrays:
        digest.update(repr((array.shape, array.dtype.str)).encode())
        for _, chunk in chunks(array):
            raw = chunk.flatten(order="K").view(np.uint8)
            digest.update(repr((chunk.strides, fingerprint(torch.from_numpy(raw)))).encode())
    return digest.hexdigest()[:16]
