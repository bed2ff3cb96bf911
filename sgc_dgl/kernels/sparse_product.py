"""The `"torch"` back end: torch's CSR product, which is MKL on the CPU and cuSPARSE on CUDA."""

import warnings
from collections.abc import Sequence

import torch
from torch import Tensor

from sgc_dgl.kernels.horner import horner
from sgc_dgl.kernels.matrix import MAX_NODES, Matrix, Pattern

GATHERED = 2**24  # The most numbers that `edge_dots` gathers at a time.


def polynomial(matrix: Matrix, x: Tensor, weights: Sequence[float] | Tensor, bias: Tensor | None) -> Tensor:
    hops = [matrix.memo(_as_csr).mm] * (len(weights) - 1)
    with torch.autocast(x.device.type, enabled=False):
        return horner(hops, x.to(matrix.dtype).contiguous(), weights, bias).to(x.dtype)


def edge_dots(pattern: Pattern, left: Tensor, right: Tensor) -> Tensor:
    step = max(1, GATHERED // left.shape[1])
    chunks = zip(pattern.rows().split(step), pattern.indices.split(step), strict=True)
    return torch.cat([(left[rows] * right[columns]).sum(1) for rows, columns in chunks])


def _as_csr(matrix: Matrix) -> Tensor:
    indptr, indices, slots = matrix.pattern.memo(_merge_repeats)
    values = matrix.scaled_values()
    merged = values.new_zeros(len(indices)).index_add_(0, slots, values)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sparse (CSR tensor support is in beta|invariant checks)")
        return torch.sparse_csr_tensor(indptr, indices, merged, matrix.pattern.shape)


def _merge_repeats(pattern: Pattern) -> tuple[Tensor, Tensor, Tensor]:
    """torch wants a row's columns sorted and distinct. Return that CSR form, and each entry's place in it."""
    (height, width), dtype = pattern.shape, torch.int32 if pattern.nnz <= MAX_NODES else torch.int64
    cells, slots = (pattern.rows().long() * width + pattern.indices).unique(return_inverse=True)
    indptr = torch.searchsorted(cells, torch.arange(height + 1, device=cells.device) * width)
    return indptr.to(dtype), (cells % width).to(dtype), slots.to(dtype)
