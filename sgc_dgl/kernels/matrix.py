"""The sparse matrix that every back end takes."""

from dataclasses import dataclass

import torch
from torch import Tensor

from sgc_dgl.kernels.cpu.sorting import sort_by_row
from sgc_dgl.kernels.memo import Memoizing

MAX_NODES = 2**31 - 1


@dataclass(frozen=True, eq=False)
class Pattern(Memoizing):
    """Where a square matrix has entries, in CSR form. A row's entries are in no order, and may repeat."""

    indptr: Tensor  # int64, one more than the rows
    indices: Tensor  # int32, each entry's column
    origin: Tensor | None = None  # each entry's position in the list that the pattern was made from
    single_use: bool = False  # so that a back end does not invest in it

    @staticmethod
    def of(rows: Tensor, columns: Tensor, size: int, single_use: bool = False) -> "Pattern":
        """Sort a list of entries by row, keeping their order within a row."""
        positions = torch.int32 if len(rows) <= MAX_NODES else torch.int64
        if rows.device.type == "cpu":
            return Pattern(*sort_by_row(rows, columns, size, positions), single_use)
        rows, origin = rows.int().sort(stable=True)
        indptr = torch.searchsorted(rows, torch.arange(size + 1, dtype=torch.int32, device=rows.device))
        return Pattern(indptr, columns.int()[origin], origin.to(positions), single_use)

    @property
    def size(self) -> int:
        return self.indptr.shape[0] - 1

    @property
    def nnz(self) -> int:
        return self.indices.shape[0]

    @property
    def device(self) -> torch.device:
        return self.indptr.device

    @property
    def T(self) -> "Pattern":
        """The transpose, whose `origin` points into this pattern's entries."""
        return self.memo(_transposed_pattern)

    def rows(self) -> Tensor:
        """Each entry's row."""
        return torch.repeat_interleave(self.indptr.diff(), output_size=self.nnz).int()

    def arrange(self, values: Tensor) -> Tensor:
        """Put values that follow the original list in the order of the entries."""
        return values if self.origin is None else values.index_select(0, self.origin)

    def to(self, device: torch.device) -> "Pattern":
        """The same pattern on `device`, moved there once."""
        return self if device == self.device else self.memo(_moved, device)


@dataclass(frozen=True, eq=False)
class Matrix(Memoizing):
    """`S = diag(row_scale) A diag(col_scale)`, where A holds `values`, or ones, at `pattern`.

    Only `values` may need a gradient, and then both scales are all ones.
    """

    pattern: Pattern
    values: Tensor | None
    row_scale: Tensor
    col_scale: Tensor

    @staticmethod
    def unscaled(pattern: Pattern, values: Tensor) -> "Matrix":
        ones = values.new_ones(pattern.size)
        return Matrix(pattern, values, ones, ones)

    @property
    def dtype(self) -> torch.dtype:
        return self.row_scale.dtype

    @property
    def needs_grad(self) -> bool:
        return self.values is not None and self.values.requires_grad and torch.is_grad_enabled()

    @property
    def T(self) -> "Matrix":
        return _transposed_matrix(self) if self.needs_grad else self.memo(_transposed_matrix)


def _moved(pattern: Pattern, device: torch.device) -> Pattern:
    origin = None if pattern.origin is None else pattern.origin.to(device)
    return Pattern(pattern.indptr.to(device), pattern.indices.to(device), origin)


def _transposed_pattern(pattern: Pattern) -> Pattern:
    return Pattern.of(pattern.indices, pattern.rows(), pattern.size, pattern.single_use)


def _transposed_matrix(matrix: Matrix) -> Matrix:
    pattern = matrix.pattern.T
    values = None if matrix.values is None else pattern.arrange(matrix.values)
    return Matrix(pattern, values, matrix.col_scale, matrix.row_scale)
