"""Binary tables and matrices: Parquet, DataFrames, NumPy, SciPy and Matrix Market."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse

from sgc_dgl.learning.columns.cells import as_arrow
from sgc_dgl.sparse_checks import check_sparse
from sgc_dgl.tables.cells import is_text
from sgc_dgl.tables.data import FeatureMatrix
from sgc_dgl.tables.table import Table

if TYPE_CHECKING:
    from pandas import DataFrame


@contextmanager
def undamaged(path: str, kind: str) -> Iterator[None]:
    """Name the file in whatever a library raises about it. Each has errors of its own for a damaged file."""
    try:
        yield
    except (MemoryError, ImportError):
        raise
    except Exception as error:
        if str(error).startswith(path):
            raise
        cause = str(error).partition("\n")[0]
        raise ValueError(f"{path} is not a readable {kind} file ({cause}). Save it again.") from error


def read_parquet(path: str) -> Table:
    """A file, or a folder of parts. A pandas index comes first, as it does in a CSV file."""
    from pyarrow import dataset, parquet

    if Path(path).is_dir():
        parts = dataset.dataset(path, format="parquet", partitioning="hive")
        schemas = [parts.schema, *(part.physical_schema for part in parts.get_fragments())]
        data = parts.replace_schema(pa.unify_schemas(schemas, promote_options="permissive")).to_table()
    else:
        with parquet.ParquetFile(path) as file:
            data = file.read()
    named = list(zip(data.column_names, data.columns, strict=True))
    for index in (data.schema.pandas_metadata or {}).get("index_columns", []):
        if isinstance(index, str):
            named.sort(key=lambda column: column[0] != index)
        elif len(numbers := np.arange(index["start"], index["stop"], index["step"])) == len(data):
            named.insert(0, (str(index["name"] or ""), pa.array(numbers)))  # Of a range, pandas stores only the ends.
    names = ["" if name.startswith("__index_level_") else name.strip() for name, _ in named]
    return Table.of(path, [_trimmed(cells) for _, cells in named], names)


def from_frame(title: str, frame: "DataFrame") -> Table:
    """The index comes first here too, but positions count the columns alone."""
    index = frame.index.to_frame(index=False)
    names = ["" if name is None else str(name).strip() for name in (*frame.index.names, *frame.columns)]
    columns = [_trimmed(as_arrow(series)) for part in (index, frame) for _, series in part.items()]
    return replace(Table.of(title, columns, names), first_position=frame.index.nlevels)


def _trimmed(cells: pa.Array) -> pa.Array:
    return pc.utf8_trim_whitespace(cells) if is_text(cells) else cells


def read_edge_array(path: str) -> Table:
    array = read_npy(path)
    if array.ndim != 2 or not {2, 3} & set(array.shape) or array.dtype.kind not in "iufUS":
        raise ValueError(
            f"{path} holds {array.dtype} of shape {array.shape}. Save the edges with shape (2, E) or (E, 2), "
            "or (E, 3) with weights. Save an adjacency matrix with scipy.sparse.save_npz."
        )
    columns = array if array.shape[0] == 2 or array.shape[1] not in (2, 3) else array.T
    dtype = np.float64 if array.dtype.kind == "f" else array.dtype.newbyteorder("=")
    return Table.of(path, [pa.array(column.astype(dtype, copy=False)) for column in columns], names=None)


def read_npy(path: str) -> NDArray:
    return np.load(path, mmap_mode="r")


def read_npz(path: str) -> sparse.csr_array:
    matrix = sparse.load_npz(path)
    check_sparse(matrix, path)
    return sparse.csr_array(matrix)


def read_matrix_market(path: str) -> sparse.csr_array:
    from scipy.io import mmread

    with pa.input_stream(path) as stream:
        content = b"%%" + stream.read().lstrip(b"%")  # Network Repository's files start with only one %.
    return sparse.csr_array(mmread(io.BytesIO(content)))


def as_features(path: str, matrix: NDArray | sparse.csr_array) -> FeatureMatrix:
    """Check that `matrix` has a row of finite numbers for each node."""
    if matrix.ndim not in (1, 2) or 0 in matrix.shape or matrix.dtype.kind not in "biuf":
        raise ValueError(f"{path} holds {matrix.dtype} of shape {matrix.shape}. Save a row of numbers for each node.")
    with np.errstate(over="ignore"):
        feat = matrix.reshape(matrix.shape[0], -1).astype(np.float32, copy=False)
        is_finite = np.isfinite(feat.sum(axis=1, dtype=np.float64))
    if not is_finite.all():
        row = is_finite.argmin() + 1
        raise ValueError(f"{path}, row {row} (counting from 1): a feature is NaN or infinite. Fill in a number.")
    return feat
