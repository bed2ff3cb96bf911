"""Reading a file or an array a chunk at a time, without keeping it in memory."""

import mmap
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

import numpy as np
import psutil
import torch

from sgc_dgl.compat import is_dgl_graph
from sgc_dgl.graph import Nodes
from sgc_dgl.sparse_checks import is_scipy_sparse

Source: TypeAlias = str | os.PathLike[str] | np.ndarray | torch.Tensor
"""A `.npy` file, or an array, which may be memory-mapped."""

CHUNK_BYTES = 2**22


def open_array(source: Source | Nodes, name: str) -> np.ndarray:
    """Memory-map `source` if it is a path, and otherwise view it as an array."""
    if isinstance(source, str | os.PathLike):
        return _open_file(source, name)
    check_dense(source, name)
    return np.asanyarray(source.detach().cpu() if isinstance(source, torch.Tensor) else source)


def check_dense(source: object, name: str) -> None:
    """Refuse a sparse matrix or a graph, of which NumPy would make nonsense."""
    if is_scipy_sparse(source) or (isinstance(source, torch.Tensor) and source.layout != torch.strided):
        advice = "the (2, E) indices of its entries" if name == "edges" else "its .toarray() or .to_dense()"
        raise TypeError(f"{name} must be a dense array or a .npy file, but is a sparse matrix. Pass {advice}.")
    if is_dgl_graph(source):
        raise TypeError(f"{name} must be an array or a .npy file, but is a DGLGraph. Pass its .edges().")


def spans(rows: int, row_bytes: int) -> Iterator[slice]:
    """Cut `rows` rows into chunks that fit in the processor's cache."""
    step = max(1, CHUNK_BYTES // row_bytes)
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def chunks(array: np.ndarray, row_bytes: int | None = None) -> Iterator[tuple[slice, np.ndarray]]:
    """Yield the rows of a matrix. The pages of a mapped file count as the process's memory, so they are let go."""
    pages = _releasable_pages(array)
    for span in spans(len(array), row_bytes or array.shape[1] * max(array.itemsize, 4)):
        yield span, np.asarray(array[span])
        if pages is not None:
            pages.madvise(mmap.MADV_DONTNEED)


def comes_from(source: object, file: Path) -> bool:
    """Tell whether `source` names `file`, or is any view of a memory map of it."""
    if isinstance(source, str | os.PathLike):
        return file.samefile(source)
    if isinstance(source, tuple | list) and len(source) == 2:  # The sources and the destinations of the edges.
        return any(comes_from(ends, file) for ends in source)
    if not isinstance(source, np.ndarray | torch.Tensor):
        return False
    mapped = _mapped_file(source)
    return mapped is not None and Path(mapped).exists() and file.samefile(mapped)


def _open_file(path: str | os.PathLike[str], name: str) -> np.ndarray:
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except (ValueError, EOFError) as error:
        raise ValueError(
            f"{name} {os.fspath(path)} is cut short, or is not a .npy file of numbers ({error}). "
            "Copy it again, or write it with numpy.save."
        ) from error


def _root(array: np.ndarray) -> np.ndarray:
    """The array of which `array` is a view."""
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array


def _releasable_pages(array: np.ndarray) -> mmap.mmap | None:
    """The memory map behind `array`, unless it is copy-on-write: its changes would go with its pages."""
    root = _root(array)
    if os.name == "posix" and isinstance(root, np.memmap) and root.mode != "c" and isinstance(root.base, mmap.mmap):
        return root.base
    return None


def _mapped_file(array: np.ndarray | torch.Tensor) -> str | None:
    """NumPy knows the file of its own maps. Linux also knows those behind a tensor or a bare `mmap`."""
    if isinstance(array, np.ndarray) and isinstance(root := _root(array), np.memmap):
        return root.filename
    if psutil.LINUX:
        address = array.data_ptr() if isinstance(array, torch.Tensor) else array.ctypes.data
        for region in psutil.Process().memory_maps(grouped=False):
            start, stop = (int(bound, 16) for bound in region.addr.split("-"))
            if start <= address < stop:
                return region.path
    return None
