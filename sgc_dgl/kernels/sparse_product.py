"""The `"torch"` back end: torch's CSR product, which is MKL on the CPU and cuSPARSE on CUDA."""

import warnings
from collections.abc import Sequence

import torch
from torch import Tensor

from sgc_dgl.kernels.horner import horner
from sgc_dgl.kernels.matrix import MAX_NODES, Matrix, Pattern

GATHERED = 2**24  # The most numbers that `edge_dots` gathers at a time.


def polynomial(matrix: Matrix, x: Tensor, weights: Sequence[float] | Tensor, bias: Tensor | None) -> Tensor:
    with torch.autocast(x.device.type, enabled=False):
        return horner(matrix.memo(_as_csr).mm, x.to(matrix.dtype).contiguous(), weights, bias).to(x.dtype)


def edge_dots(pattern: Pattern, left: Tensor, right: Tensor) -> Tensor:
    step = max(1, GATHERED // left.shape[1])
    chunks = zip(pattern.rows().split(step), pattern.indices.split(step), strict=True)
    return torch.cat([(left[rows] * right[columns]).sum(1) for rows, columns in chunks])


def _as_csr(matrix: Matrix) -> Tensor:
    indptr, indices, slots = matrix.pattern.memo(_merge_repeats)
    values = matrix.row_scale[matrix.pattern.rows()] * matrix.col_scale[matrix.pattern.indices]
    if matrix.values is not None:
        values *= matrix.values
    merged = values.new_zeros(len(indices)).index_add_(0, slots, values)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sparse (CSR tensor support is in beta|invariant checks)")
        return torch.sparse_csr_tensor(indptr, indices, merged, (matrix.pattern.size,) * 2)


def _merge_repeats(pattern: Pattern) -> tuple[Tensor, Tensor, Tensor]:
    """torch wants a row's columns sorted and distinct. Return that CSR form, and each entry's place in it."""
    size, dtype = pattern.size, torch.int32 if pattern.nnz <= MAX_NODES else torch.int64
    cells, slots = (pattern.rows().long() * size + pattern.indices).unique(return_inverse=True)
    indptr = torch.searchsorted(cells, torch.arange(size + 1, device=cells.device) * size)
    return indptr.to(dtype), (cells % size).to(dtype), slots.to(dtype)
