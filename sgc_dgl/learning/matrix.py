"""Feature matrices as users bring them, in the form that is cheapest to multiply."""

from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp
import torch
from numpy.typing import NDArray

Matrix: TypeAlias = NDArray | sp.csr_array
SPARSE_BELOW = 0.2  # share of entries that are not zero


def read_matrix(feat: Any) -> Matrix:
    """Check (N, F) features, and hold them dense or sparse by what they contain, however they were stored."""
    matrix = _from_tensor(feat) if isinstance(feat, torch.Tensor) else feat if sp.issparse(feat) else np.asarray(feat)
    if matrix.ndim != 2 or 0 in matrix.shape:
        raise ValueError(f"feat must have one row a node and at least one column, but has shape {matrix.shape}.")
    if matrix.dtype.kind not in "biuf":
        try:
            matrix = matrix.astype(np.float64, casting="unsafe" if matrix.dtype == object else "same_kind")
        except (TypeError, ValueError):
            raise TypeError(f"feat must hold real numbers, but holds {matrix.dtype}. Encode text first.") from None
    dtype = np.result_type(matrix.dtype, np.float32)
    limit = SPARSE_BELOW * matrix.shape[0] * matrix.shape[1]

    if sp.issparse(matrix):
        matrix = sp.csr_array(matrix, dtype=dtype, copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        matrix = matrix if matrix.nnz < limit else matrix.toarray()
    elif np.count_nonzero(present := matrix != 0) < limit:
        rows, columns = np.divmod(np.flatnonzero(present), matrix.shape[1])  # Five times as fast as SciPy's own way.
        starts = np.searchsorted(rows, np.arange(len(matrix) + 1))
        matrix = sp.csr_array((matrix[rows, columns].astype(dtype), columns, starts), shape=matrix.shape)
    else:
        matrix = np.ascontiguousarray(matrix, dtype)

    if not np.isfinite(values(matrix)).all():
        with np.errstate(invalid="ignore"):
            nodes = np.flatnonzero(np.isnan(matrix @ np.zeros(matrix.shape[1], dtype)))
        raise ValueError(
            f"feat has NaN or infinite values in {len(nodes):,} rows, first in row {nodes[0]}. "
            "Fill them in, for example with 0 or the column's mean."
        )
    return matrix


def values(matrix: Matrix) -> NDArray:
    """The numbers that `matrix` stores."""
    return matrix if isinstance(matrix, np.ndarray) else matrix.data


class SparseRows:
    """A sparse matrix on a device, to multiply dense tensors by. torch's embedding kernel beats its sparse product."""

    def __init__(self, matrix: sp.csr_array, device: torch.device) -> None:
        self.columns = torch.as_tensor(matrix.indices, device=device)
        self.starts = torch.as_tensor(matrix.indptr[:-1], device=device)
        self.values = torch.as_tensor(matrix.data, dtype=torch.float32, device=device)

    def __matmul__(self, dense: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.embedding_bag(
            self.columns, dense.contiguous(), self.starts, mode="sum", per_sample_weights=self.values
        )


def _from_tensor(feat: torch.Tensor) -> Any:
    feat = feat.detach().cpu()
    if feat.dtype in (torch.float16, torch.bfloat16):
        feat = feat.float()
    if feat.layout == torch.strided or feat.dense_dim() or feat.ndim != 2:
        return feat.to_dense().numpy()
    entries = feat.to_sparse_coo().coalesce()
    return sp.coo_array((entries.values().numpy(), tuple(entries.indices().numpy())), shape=feat.shape)
