"""What `read_graph` returns."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse

from sgc_dgl.tables.layout import Layout

if TYPE_CHECKING:
    from pandas import DataFrame

FeatureMatrix: TypeAlias = NDArray[np.float32] | sparse.csr_array


@dataclass(frozen=True, eq=False, repr=False)
class GraphData:
    """A graph whose nodes are numbered in the order of their ids, whatever the order of the rows was."""

    graph: sparse.coo_array  # (N, N); `[source, target]` is the edge's weight
    ids: NDArray[np.object_]  # (N,) text
    rows: NDArray[np.int64]  # (N,) each node's row in its file
    layout: Layout
    columns: dict[str, pa.Array] = field(default_factory=dict)  # the feature columns of the node table
    matrix: FeatureMatrix | None = None  # the features that came as a matrix
    labels: NDArray[np.object_] | None = None  # (N,) text, "" where a node has none
    targets: NDArray[np.float64] | None = None  # (N,) the labels as numbers to regress on, NaN where a node has none
    split: NDArray[np.object_] | None = None  # (N,) "train", "val", "test" or ""
    id_column: str | None = None
    label_column: str | None = None
    left_out: dict[str, str] = field(default_factory=dict)  # why a column is no feature
    notes: tuple[str, ...] = ()  # what was skipped, dropped or assumed

    def __repr__(self) -> str:
        return f"GraphData({len(self.ids):,} nodes, {self.graph.nnz:,} edges)"

    @property
    def unlabelled(self) -> int:
        return len(self.ids) if self.labels is None else int((self.labels == "").sum())

    @cached_property
    def table(self) -> "DataFrame | None":
        """The feature columns, of every kind."""
        return _as_frame(self.columns) if self.columns else None

    @cached_property
    def features(self) -> "DataFrame | FeatureMatrix | None":
        """All features, as the estimators take them. Beside columns, a matrix is one more column, of vectors."""
        if self.matrix is None or not self.columns:
            return self.table if self.columns else self.matrix
        name = "features"
        while name in self.columns:
            name += "_"
        return _as_frame({**self.columns, name: as_vectors(self.matrix)})

    @cached_property
    def feat(self) -> FeatureMatrix | None:
        """The columns of numbers and vectors, with the column's median in each gap, and then the matrix."""
        numbers = number_matrix(self.columns)
        if numbers is None:
            return self.matrix
        for column in numbers.T:
            if (is_gap := ~np.isfinite(column)).any():
                column[is_gap] = 0 if is_gap.all() else np.median(column[~is_gap])
        if sparse.issparse(self.matrix):
            return sparse.hstack([sparse.csr_array(numbers), self.matrix], format="csr")
        return numbers if self.matrix is None else np.hstack([numbers, self.matrix])


def number_matrix(columns: dict[str, pa.Array]) -> NDArray[np.float32] | None:
    """The columns of numbers and vectors side by side, with NaN in the gaps."""
    parts = []
    for cells in columns.values():
        if pa.types.is_fixed_size_list(cells.type):
            parts.append(cells.values.to_numpy().reshape(len(cells), -1))
        elif pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type) or pa.types.is_boolean(cells.type):
            parts.append(cells.cast(pa.float32(), safe=False).to_numpy(zero_copy_only=False))
    return np.column_stack(parts) if parts else None


def as_vectors(matrix: FeatureMatrix) -> pa.Array:
    """A matrix as one column. A sparse row is a map from column numbers to values."""
    if isinstance(matrix, np.ndarray):
        return pa.FixedSizeListArray.from_arrays(np.ravel(matrix), matrix.shape[1])
    return pa.MapArray.from_arrays(matrix.indptr.astype(np.int32), matrix.indices.astype(np.int32), matrix.data)


def _as_frame(columns: dict[str, pa.Array]) -> "DataFrame":
    from pandas import ArrowDtype

    return pa.table(columns).to_pandas(types_mapper=lambda kind: None if kind == pa.float64() else ArrowDtype(kind))
