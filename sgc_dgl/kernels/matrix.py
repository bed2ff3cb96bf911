"""The sparse matrix that every back end takes."""

from dataclasses import dataclass

import torch
from torch import Tensor

from sgc_dgl.kernels.cpu.sorting import sort_by_row
from sgc_dgl.kernels.memo import Memoizing
from sgc_dgl.kernels.symmetry import asymmetry

MAX_NODES = 2**31 - 1


def summed_dtype(dtype: torch.dtype) -> torch.dtype:
    """The dtype of a matrix that multiplies features of `dtype`. Half types are summed in float32."""
    return dtype if dtype == torch.float64 else torch.float32


@dataclass(frozen=True, eq=False)
class Pattern(Memoizing):
    """Where a matrix has entries, in CSR form. A row's entries are in no order, and may repeat."""

    indptr: Tensor  # int64, one more than the rows
    indices: Tensor  # int32, each entry's column
    origin: Tensor | None = None  # each entry's position in the list that the pattern was made from
    single_use: bool = False  # so that a back end does not invest in it
    width: int | None = None  # the number of columns, unless it is square

    @staticmethod
    def of(rows: Tensor, columns: Tensor, shape: tuple[int, int], single_use: bool = False) -> "Pattern":
        """Sort a list of entries by row, keeping their order within a row."""
        height, width = shape
        positions = torch.int32 if len(rows) <= MAX_NODES else torch.int64
        if rows.is_cpu:
            return Pattern(*sort_by_row(rows, columns, height, positions), single_use, width)
        rows, origin = rows.int().sort(stable=True)
        indptr = torch.searchsorted(rows, torch.arange(height + 1, dtype=torch.int32, device=rows.device))
        return Pattern(indptr, columns.int()[origin], origin.to(positions), single_use, width)

    @property
    def size(self) -> int:
        """The number of rows."""
        return self.indptr.shape[0] - 1

    @property
    def shape(self) -> tuple[int, int]:
        return self.size, self.size if self.width is None else self.width

    @property
    def is_square(self) -> bool:
        return self.width is None or self.width == self.size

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

    def count_use(self, amount: int = 1) -> int:
        """Add to what a back end has done with this pattern, and return the total. It stays 0 if that cannot pay."""
        if self.single_use or not self.is_square:
            return 0
        total = self.memo(_new_total)
        total[0] += amount
        return total[0]

    def rows(self) -> Tensor:
        """Each entry's row."""
        return torch.repeat_interleave(self.indptr.diff(), output_size=self.nnz).int()

    def places(self) -> Tensor:
        """Where each entry of the original list went."""
        entries = torch.arange(self.nnz, device=self.device)
        return entries if self.origin is None else torch.empty_like(entries).index_copy_(0, self.origin.long(), entries)

    def entries_of(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """The entries of `rows`, row after row, and how many each has."""
        starts = self.indptr[rows]
        lengths = self.indptr[rows + 1] - starts
        shifts = (starts + lengths - lengths.cumsum(0)).repeat_interleave(lengths)
        return shifts + torch.arange(len(shifts), device=self.device), lengths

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
        height, width = pattern.shape
        return Matrix(pattern, values, values.new_ones(height), values.new_ones(width))

    @property
    def dtype(self) -> torch.dtype:
        return self.row_scale.dtype

    @property
    def needs_grad(self) -> bool:
        return self.values is not None and self.values.requires_grad and torch.is_grad_enabled()

    @property
    def is_symmetric(self) -> bool:
        """Whether A is its own transpose, whatever the scales are."""
        return self.pattern.memo(_is_symmetric, None) if self.values is None else self.memo(_has_symmetric_values)

    @property
    def T(self) -> "Matrix":
        """The transpose. Where A is symmetric, it shares A."""
        if self.needs_grad:  # The gradient of each entry is its own.
            return _transposed_matrix(self)
        if self.row_scale is self.col_scale and self.is_symmetric:
            return self
        return self.memo(_shared_or_transposed)

    def scaled_values(self) -> Tensor:
        """Each entry of S."""
        scales = self.row_scale[self.pattern.rows()] * self.col_scale[self.pattern.indices]
        return scales if self.values is None else scales * self.values


def _new_total(_: Pattern) -> list[int]:
    return [0]


def _moved(pattern: Pattern, device: torch.device) -> Pattern:
    origin = None if pattern.origin is None else pattern.origin.to(device)
    return Pattern(pattern.indptr.to(device), pattern.indices.to(device), origin, pattern.single_use, pattern.width)


def _transposed_pattern(pattern: Pattern) -> Pattern:
    return Pattern.of(pattern.indices, pattern.rows(), pattern.shape[::-1], pattern.single_use)


def _is_symmetric(pattern: Pattern, values: Tensor | None) -> bool:
    return pattern.is_square and asymmetry(pattern.indptr, pattern.indices, values) == 0


def _has_symmetric_values(matrix: Matrix) -> bool:
    return _is_symmetric(matrix.pattern, matrix.values)


def _shared_or_transposed(matrix: Matrix) -> Matrix:
    if matrix.is_symmetric:
        return Matrix(matrix.pattern, matrix.values, matrix.col_scale, matrix.row_scale)
    return _transposed_matrix(matrix)


def _transposed_matrix(matrix: Matrix) -> Matrix:
    pattern = matrix.pattern.T
    values = None if matrix.values is None else pattern.arrange(matrix.values)
    return Matrix(pattern, values, matrix.col_scale, matrix.row_scale)
