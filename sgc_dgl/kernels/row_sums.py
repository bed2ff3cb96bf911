"""The weighted degrees of a few nodes, straight from weights in edge-id order, at a cost that follows those nodes."""

import numpy as np
import torch
from torch import Tensor

from sgc_dgl.kernels.cpu.memory import as_array
from sgc_dgl.kernels.cpu.simd import item, prefetch_line
from sgc_dgl.kernels.jit import jit

ROWS_AHEAD = 4


def row_sums(indptr: Tensor, edge_ids: Tensor, rows: Tensor, weight: Tensor) -> Tensor:
    """Sum the weights of each of `rows`. An edge past the end of `weight` is an added self-loop, and weighs 1.

    All are on the CPU. A weight that is negative or NaN makes its row NaN.
    """
    out = np.empty(len(rows), np.float64)
    _row_sums(as_array(indptr), as_array(edge_ids), as_array(rows), as_array(weight), out)
    return torch.from_numpy(out)


@jit
def _row_sums(indptr: np.ndarray, edge_ids: np.ndarray, rows: np.ndarray, weight: np.ndarray, out: np.ndarray) -> None:
    for at, row in enumerate(rows):
        upcoming = rows[min(at + ROWS_AHEAD, len(rows) - 1)]
        for entry in range(indptr[upcoming], indptr[upcoming + 1]):
            prefetch_line(weight, item(edge_ids, entry))
        total = 0.0
        for entry in range(indptr[row], indptr[row + 1]):
            edge = item(edge_ids, entry)
            value = item(weight, edge) if edge < len(weight) else 1.0
            total += value if value >= 0 else np.nan
        out[at] = total
