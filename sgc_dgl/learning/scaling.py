"""Feature scalings: weigh the columns, perhaps give each row length 1, then take away the mean row.

tfidf      columns by inverse document frequency, then rows to length 1: for counts
unit       rows to length 1
standard   columns to deviation 1: for measurements in different units
none       as they are
"""

import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp
import torch
from numpy.typing import NDArray
from torch import Tensor

from sgc_dgl.learning.idf import inverse_document_frequency
from sgc_dgl.learning.matrix import FeatureMatrix, SparseRows, values

SCALINGS = ("tfidf", "unit", "standard", "none")


@dataclass(frozen=True)
class Scaling:
    """What a scaling learnt from the features that it was fitted on, to apply to any others."""

    name: str
    columns: NDArray
    mean: NDArray

    @classmethod
    def fit(cls, name: str, matrix: FeatureMatrix) -> "Scaling":
        columns = _column_weights(name, matrix)
        return cls(name, columns, _column_mean(_weigh(name, matrix, columns)))


@dataclass(frozen=True)
class Standardization:
    """Gives dense rows mean 0 and deviation 1. A column that hardly varied in `fit` may later, so there is a limit."""

    mean: Tensor
    factor: Tensor
    limit: float = 8.0

    @classmethod
    def fit(cls, rows: Tensor) -> "Standardization":
        deviation, mean = torch.std_mean(rows.float(), 0, correction=0)
        return cls(mean, 1 / deviation.clamp_min(0.01))

    def apply(self, rows: Tensor) -> Tensor:
        return (rows - self.mean.to(rows.device)).mul_(self.factor.to(rows.device)).clamp_(-self.limit, self.limit)


class Scaled:
    """Scaled features on a device. Sparse ones stay sparse: their mean is taken away inside each product."""

    def __init__(self, matrix: FeatureMatrix, scaling: Scaling, device: torch.device) -> None:
        self.scaling, self.device = scaling, device
        self._host = _weigh(scaling.name, matrix, scaling.columns)
        self._mean = torch.as_tensor(scaling.mean, dtype=torch.float32, device=device)
        self.dense: Tensor | None = None
        if isinstance(self._host, np.ndarray):
            self._host -= scaling.mean.astype(self._host.dtype)
            self.dense = torch.as_tensor(self._host, dtype=torch.float32, device=device)

    def take(self, nodes: Tensor) -> "Scaled":
        """The same for some rows."""
        part = copy.copy(self)
        for cached in "variance", "_rows", "_columns":
            vars(part).pop(cached, None)
        part._host = self._host[nodes.cpu().numpy()]
        part.dense = None if self.dense is None else self.dense[nodes]
        return part

    def times(self, right: Tensor) -> Tensor:
        """`X @ right`."""
        if self.dense is not None:
            return self.dense @ right
        return (self._rows @ right).sub_(self._mean @ right)

    def transposed_times(self, right: Tensor) -> Tensor:
        """`X.T @ right`."""
        if self.dense is not None:
            return self.dense.T @ right
        return (self._columns @ right).addr_(self._mean, right.sum(0), alpha=-1)

    @cached_property
    def variance(self) -> Tensor:
        """The variance of each column."""
        return torch.as_tensor(_column_variance(self._host), dtype=torch.float32, device=self.device)

    @cached_property
    def _rows(self) -> SparseRows:
        return SparseRows(self._host, self.device)

    @cached_property
    def _columns(self) -> SparseRows:
        return SparseRows(sp.csr_array(self._host.T), self.device)


def _column_weights(name: str, matrix: FeatureMatrix) -> NDArray:
    if name == "standard":
        deviation = np.sqrt(_column_variance(matrix))
        varies = deviation > 8 * np.finfo(matrix.dtype).eps * np.abs(_column_mean(matrix))
        return np.divide(1, deviation, out=np.zeros_like(deviation), where=varies)
    # Every weight shares one factor, which keeps products within float32 whatever the unit.
    largest = float(max(values(matrix).max(initial=0), -values(matrix).min(initial=0))) or 1.0
    if name == "tfidf":
        return inverse_document_frequency(matrix) / largest
    return np.full(matrix.shape[1], 1 / largest)


def _weigh(name: str, matrix: FeatureMatrix, columns: NDArray) -> FeatureMatrix:
    columns, unit_rows = columns.astype(matrix.dtype), name in ("tfidf", "unit")
    if isinstance(matrix, np.ndarray):
        weighed = matrix * columns
        if unit_rows:
            weighed /= _lengths(np.einsum("ij,ij->i", weighed, weighed, dtype=np.float64))[:, None]
        return weighed
    weighed = sp.csr_array((matrix.data * columns[matrix.indices], matrix.indices, matrix.indptr), shape=matrix.shape)
    if unit_rows:
        weighed.data /= np.repeat(_lengths(weighed.power(2, np.float64).sum(1)), np.diff(matrix.indptr))
    return weighed


def _lengths(squares: NDArray) -> NDArray:
    return np.sqrt(np.where(squares > 0, squares, 1))


def _column_mean(matrix: FeatureMatrix) -> NDArray:
    if isinstance(matrix, np.ndarray):
        return matrix.mean(0, dtype=np.float64)
    return np.bincount(matrix.indices, matrix.data, matrix.shape[1]) / matrix.shape[0]


def _column_variance(matrix: FeatureMatrix) -> NDArray:
    """In float64 and about the mean, so that a column far from zero, such as a date, keeps its digits."""
    mean, (rows, width) = _column_mean(matrix), matrix.shape
    if isinstance(matrix, np.ndarray):
        blocks = (block - mean for block in np.array_split(matrix, 1 + matrix.size // 2**17))
        return sum(np.einsum("ij,ij->j", block, block) for block in blocks) / rows
    stored = np.bincount(matrix.indices, (matrix.data - mean[matrix.indices]) ** 2, width)
    return (stored + (rows - np.bincount(matrix.indices, minlength=width)) * mean**2) / rows
