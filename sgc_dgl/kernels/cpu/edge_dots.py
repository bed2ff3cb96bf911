"""The gradient of a hop with respect to the matrix's values."""

import numpy as np
import torch
from torch import Tensor

from sgc_dgl.kernels.cpu.memory import as_array, empty
from sgc_dgl.kernels.cpu.simd import CACHE_LINE, item, lanes_of, load_first, prefetch, prototype, sum_lanes, zeros
from sgc_dgl.kernels.jit import kernel
from sgc_dgl.kernels.matrix import Pattern

AHEAD = 24  # How many entries ahead a row is fetched.


def edge_dots(pattern: Pattern, left: Tensor, right: Tensor) -> Tensor:
    """See `Backend`."""
    first, second = as_array(left), as_array(right)
    out = empty((pattern.nnz,), first.dtype)
    like = prototype(first.dtype, CACHE_LINE // first.itemsize)
    _edge_dots(as_array(pattern.indptr), as_array(pattern.indices), first, second, out, like)
    return torch.from_numpy(out)


@kernel
def _edge_dots(
    indptr: np.ndarray, indices: np.ndarray, left: np.ndarray, right: np.ndarray, out: np.ndarray, like: np.ndarray
) -> None:
    lanes, width, last_edge = lanes_of(like), left.shape[1], len(indices) - 1
    for row in range(len(left)):
        for edge in range(indptr[row], indptr[row + 1]):
            here, ahead = item(indices, edge) * width, item(indices, min(edge + AHEAD, last_edge)) * width
            total = zeros(like)
            for column in range(0, width, lanes):
                prefetch(right, ahead + column, like)
                mine = load_first(left, row * width + column, width - column, like)
                total += mine * load_first(right, here + column, width - column, like)
            out[edge] = sum_lanes(total)
