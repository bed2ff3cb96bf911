"""What `read_graph` returns."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse

from sgc_dgl.learning.columns.cells import Columns
from sgc_dgl.questions import Advice
from sgc_dgl.tables.layout import Layout

if TYPE_CHECKING:
    from pandas import DataFrame

FeatureMatrix: TypeAlias = NDArray[np.float32] | sparse.csr_array


@dataclass(frozen=True, eq=False, repr=False)
class GraphData:
    """What `read_graph` returns. Nodes are numbered in the order of their ids, so the order of rows changes nothing.

    Attributes:
        graph: An (N, N) SciPy matrix whose `[source, target]` is the edge's weight. All of `sgc_dgl` takes it.
        ids: The N ids as text, sorted.
        features: What the estimators take: a DataFrame of the feature columns, a matrix, or None.
        table: The part of `features` that came from node tables.
        matrix: The part that came as a matrix.
        inputs: `features` without the conversion to pandas.
        feat: (N, F) float32 for the layers: the columns of numbers, booleans and vectors, with the column's median for
            each missing value, and then `matrix`. It is sparse if that is, and None if it would be empty.
        labels: N labels as text, empty where a node has none. None without such a column.
        targets: For numbers, the N labels with NaN for none. For lists of labels, an (N, L) table of booleans.
        classes: The sorted classes, which for lists name the columns of `targets`.
        unlabelled: The number of nodes with no label.
        split: `"train"`, `"val"`, `"test"` or `""` for each node. None without such a column.
        rows: Each node's row in its file.
        places: Each node's place in the order in which the files list them.
        layout: How the files were read, for `like=`.
        id_column: The name of the column of ids.
        label_column: The name of the column of labels.
        left_out: Each column that is no feature, and why.
        notes: What else was skipped, dropped or assumed.
    """

    graph: sparse.coo_array
    ids: NDArray[np.object_]
    rows: NDArray[np.int64]
    places: NDArray[np.int64]
    layout: Layout
    columns: Columns
    matrix: FeatureMatrix | None = None
    labels: NDArray[np.object_] | None = None
    targets: NDArray | None = None
    split: NDArray[np.object_] | None = None
    id_column: str | None = None
    label_column: str | None = None
    left_out: dict[str, str] = field(default_factory=dict)
    notes: tuple[Advice, ...] = ()

    def __repr__(self) -> str:
        return f"GraphData({len(self.ids):,} nodes, {self.graph.nnz:,} edges)"

    @property
    def classes(self) -> list[str]:
        """The classes or, for multi-label targets, the names of the columns of `targets`."""
        return self.layout.classes

    @property
    def unlabelled(self) -> int:
        return len(self.ids) if self.labels is None else int((self.labels == "").sum())

    @cached_property
    def all_columns(self) -> Columns:
        """`columns`, with the matrix as one more, of vectors."""
        name, cells = "features", self.columns.cells
        while name in cells:
            name += "_"
        return replace(self.columns, cells=cells if self.matrix is None else {**cells, name: as_vectors(self.matrix)})

    @property
    def inputs(self) -> Columns | FeatureMatrix | None:
        """`features` without the way through pandas."""
        return self.all_columns if self.columns.cells else self.matrix

    @cached_property
    def features(self) -> "DataFrame | FeatureMatrix | None":
        """All features, as the estimators take them."""
        return _as_frame(self.all_columns) if self.columns.cells else self.matrix

    @cached_property
    def table(self) -> "DataFrame | None":
        """The feature columns, of every kind."""
        return _as_frame(self.columns) if self.columns.cells else None

    @cached_property
    def feat(self) -> FeatureMatrix | None:
        """The columns of numbers and vectors, with the column's median for each missing value, and then the matrix."""
        parts = []
        for cells in self.columns.cells.values():
            if pa.types.is_fixed_size_list(cells.type):
                parts.append(cells.values.to_numpy().reshape(len(cells), -1))
            elif cells.type in (pa.float64(), pa.bool_()):
                parts.append(cells.cast(pa.float32(), safe=False).to_numpy(zero_copy_only=False))
        if not parts:
            return self.matrix
        numbers = np.column_stack(parts)
        for column in numbers.T:
            if (is_missing := ~np.isfinite(column)).any():
                column[is_missing] = 0 if is_missing.all() else np.median(column[~is_missing])
        if sparse.issparse(self.matrix):
            return sparse.hstack([sparse.csr_array(numbers), self.matrix], format="csr")
        return numbers if self.matrix is None else np.hstack([numbers, self.matrix])


def as_vectors(matrix: FeatureMatrix) -> pa.Array:
    """A matrix as one column. A sparse row is a map from column numbers to values."""
    if isinstance(matrix, np.ndarray):
        return pa.FixedSizeListArray.from_arrays(np.ravel(matrix), matrix.shape[1])
    return pa.MapArray.from_arrays(matrix.indptr.astype(np.int32), matrix.indices.astype(np.int32), matrix.data)


def _as_frame(columns: Columns) -> "DataFrame":
    from pandas import ArrowDtype

    table = pa.table(columns.cells)
    return table.to_pandas(types_mapper=lambda kind: None if kind == pa.float64() else ArrowDtype(kind))
