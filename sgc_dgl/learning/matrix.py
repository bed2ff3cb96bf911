"""Feature matrices as users bring them, in the form that is cheapest to multiply."""

import sys
from typing import TYPE_CHECKING, Any, TypeAlias, Union

import numpy as np
import scipy.sparse as sp
import torch
from numpy.typing import ArrayLike, NDArray

from sgc_dgl.learning.columns.cells import Columns
from sgc_dgl.sparse_checks import check_sparse

if TYPE_CHECKING:
    from pandas import DataFrame

Features: TypeAlias = Union[torch.Tensor, ArrayLike, sp.sparray, sp.spmatrix, "DataFrame", Columns]
"""What users may pass: one row a node, dense or sparse."""
FeatureMatrix: TypeAlias = NDArray | sp.csr_array
"""What `check_features` makes of it."""

SPARSE_BELOW = 0.2  # share of entries that are not zero


def is_table(feat: object) -> bool:
    """Tell whether `feat` has named columns of any kind. If pandas was never imported, it is no DataFrame."""
    pandas = sys.modules.get("pandas")
    return isinstance(feat, Columns) or (pandas is not None and isinstance(feat, pandas.DataFrame))


def check_features(feat: Features) -> FeatureMatrix:
    """Check (N, F) features, and hold them dense or sparse by what they contain, however they were stored."""
    matrix = _on_host(feat)
    if matrix.ndim != 2 or 0 in matrix.shape:
        raise ValueError(f"feat must have one row a node and at least one column, but has shape {matrix.shape}.")
    if matrix.dtype.kind not in "biuf":
        try:
            matrix = matrix.astype(np.float64, casting="unsafe" if matrix.dtype == object else "same_kind")
        except (TypeError, ValueError):
            raise TypeError(
                f"feat must hold real numbers, but holds {matrix.dtype}. Pass other columns in a DataFrame."
            ) from None
    matrix = _cheapest_form(matrix)
    _check_finite(matrix)
    return matrix


def values(matrix: FeatureMatrix) -> NDArray:
    """The numbers that `matrix` stores."""
    return matrix if isinstance(matrix, np.ndarray) else matrix.data


def as_dense(matrix: FeatureMatrix) -> NDArray:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def is_mostly_zero(matrix: FeatureMatrix) -> bool:
    """Tell whether the features may be counts or categories, for which TF-IDF makes sense."""
    return 2 * np.count_nonzero(values(matrix)) < matrix.shape[0] * matrix.shape[1]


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


def _on_host(feat: Any) -> Any:
    """`feat` as a NumPy array, or as a SciPy matrix with sound indices."""
    if sp.issparse(feat):
        check_sparse(feat, "feat")
        return feat
    if isinstance(feat, np.ma.MaskedArray):
        return np.ma.filled(feat.astype(np.float64), np.nan)
    if not isinstance(feat, torch.Tensor):
        return np.asarray(feat)
    if feat.layout != torch.strided:
        check_sparse(feat, "feat")
    feat = feat.detach().cpu()
    if feat.dtype in (torch.float16, torch.bfloat16):
        feat = feat.float()
    if feat.layout == torch.strided or feat.dense_dim() or feat.ndim != 2:
        return feat.to_dense().numpy()
    entries = feat.to_sparse_coo().coalesce()
    return sp.coo_array((entries.values().numpy(), tuple(entries.indices().numpy())), shape=feat.shape)


def _cheapest_form(matrix: Any) -> FeatureMatrix:
    dtype = np.result_type(matrix.dtype, np.float32)
    limit = SPARSE_BELOW * matrix.shape[0] * matrix.shape[1]
    if sp.issparse(matrix):
        matrix = sp.csr_array(matrix, dtype=dtype, copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        return matrix if matrix.nnz < limit else matrix.toarray()
    present = matrix != 0
    if np.count_nonzero(present) >= limit:
        return np.ascontiguousarray(matrix, dtype)
    rows, columns = np.divmod(np.flatnonzero(present), matrix.shape[1])  # Five times as fast as SciPy's own way.
    starts = np.searchsorted(rows, np.arange(len(matrix) + 1))
    return sp.csr_array((matrix[rows, columns].astype(dtype), columns, starts), shape=matrix.shape)


def _check_finite(matrix: FeatureMatrix) -> None:
    if np.isfinite(values(matrix)).all():
        return
    with np.errstate(invalid="ignore"):
        zero_or_nan = matrix @ np.zeros(matrix.shape[1], matrix.dtype)
    nodes = np.flatnonzero(np.isnan(zero_or_nan))
    raise ValueError(
        f"feat has NaN or infinite values in {len(nodes):,} rows, first in row {nodes[0]}. "
        "Fill them in, or pass a DataFrame, in which they count as missing."
    )
