"""A counting sort that turns a list of entries into CSR form, in memory or a chunk at a time."""

import numpy as np
import torch
from torch import Tensor

from sgc_dgl.kernels.cpu.memory import as_array, empty
from sgc_dgl.kernels.cpu.simd import prefetch_line
from sgc_dgl.kernels.jit import kernel

AHEAD = 32  # How many entries ahead the scattered writes are fetched.


def sort_by_row(rows: Tensor, columns: Tensor, size: int, positions: torch.dtype) -> tuple[Tensor, Tensor, Tensor]:
    """Return the row offsets, the columns and the original positions. The rows must be in range."""
    cursors = np.zeros(size + 2, np.int64)
    indices = empty((len(rows),), np.dtype(np.int32))
    origin = empty((len(rows),), np.dtype(np.int32 if positions == torch.int32 else np.int64))
    count(as_array(rows), cursors[2:])
    np.cumsum(cursors, out=cursors)
    place(as_array(rows), as_array(columns), cursors[1:], indices, origin)
    return torch.from_numpy(cursors[:-1]), torch.from_numpy(indices), torch.from_numpy(origin)


@kernel
def count(rows: np.ndarray, counts: np.ndarray) -> None:
    """Add each row's number of entries to `counts`."""
    for entry in range(len(rows)):
        prefetch_line(counts, rows[min(entry + 2 * AHEAD, len(rows) - 1)])
        counts[rows[entry]] += 1


@kernel
def place(
    rows: np.ndarray, columns: np.ndarray, cursors: np.ndarray, indices: np.ndarray, origin: np.ndarray | None
) -> None:
    """Write each entry at its row's cursor, and move the cursor on."""
    last = len(rows) - 1
    for entry in range(len(rows)):
        prefetch_line(cursors, rows[min(entry + 2 * AHEAD, last)])
        upcoming = cursors[rows[min(entry + AHEAD, last)]]
        prefetch_line(indices, upcoming)
        at = cursors[rows[entry]]
        cursors[rows[entry]] = at + 1
        indices[at] = columns[entry]
        if origin is not None:
            prefetch_line(origin, upcoming)
            origin[at] = entry
