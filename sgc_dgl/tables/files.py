"""Opening a file of any supported kind."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse

from sgc_dgl.tables.numeric import is_numeric
from sgc_dgl.tables.table import Table, as_text

Matrix: TypeAlias = NDArray[np.float32] | sparse.csr_array

_SIGNATURES = {
    b"PAR1": "parquet",
    b"\x93NUMPY": "npy",
    b"PK\x03\x04": "zip",
    b"\x3f\xa1\xb4\x46\xf0\x4f\x2e\xdd": "dgl",
}
_OTHERS = {
    "zip": "a spreadsheet or an archive. Save the table as CSV",
    "npy": "a NumPy array, which has no ids or labels. Pass features with --features",
    "dgl": "a DGL graph. Pass it with --edges",
}


def kind_of(path: str) -> str:
    """What the file's first bytes say that it is. Anything without a signature is text."""
    if Path(path).is_fifo():
        raise ValueError(f"{path} is a pipe, which can be read only once. Save it to a file.")
    with Path(path).open("rb") as file:
        start = file.read(8)
    return next((kind for signature, kind in _SIGNATURES.items() if start.startswith(signature)), "text")


def read_parquet(path: str, role: str) -> Table:
    """A Parquet table. A pandas index with a name comes first, and a column of equally long lists is spread out."""
    import pyarrow.parquet

    if (kind := kind_of(path)) != "parquet":
        raise ValueError(f"{path} is {_OTHERS[kind]}.")
    with _undamaged(path, "Parquet"), pyarrow.parquet.ParquetFile(path) as file:
        data = file.read()
    index = (data.schema.pandas_metadata or {}).get("index_columns", [])
    named: list[tuple[str, pa.ChunkedArray]] = []
    for name, column in zip(data.column_names, data.columns, strict=True):
        if name.startswith("__index_level_"):  # Unless it is text, such an index only counts rows.
            named[:0] = [] if pa.types.is_integer(column.type) else [("", column)]
        elif name in index:
            named.insert(0, (name, column))
        elif _is_embedding(column.type):
            named += [(f"{name}[{i}]", part) for i, part in enumerate(_spread(path, name, column))]
        else:
            named.append((name.strip(), column))
    return Table.of(path, role, [_as_cells(column) for _, column in named], [name for name, _ in named])


def read_edge_array(path: str) -> Table:
    """Edges as a (2, E) or (E, 2) array, or with a third row or column of weights."""
    with _undamaged(path, ".npy"):
        array = np.load(path, mmap_mode="r")
    if array.ndim != 2 or not {2, 3} & set(array.shape) or array.dtype.kind not in "iufUS":
        raise ValueError(
            f"{path} holds {array.dtype} of shape {array.shape}. Save the edges with shape (2, E) or (E, 2), "
            "or (E, 3) with weights."
        )
    rows = array if array.shape[0] == 2 or array.shape[1] not in (2, 3) else array.T
    dtype = np.float64 if array.dtype.kind == "f" else array.dtype.newbyteorder("=")
    return Table.of(path, "edges", [pa.array(row.astype(dtype, copy=False)) for row in rows], None)


def read_matrix(path: str) -> Matrix:
    """Features saved by `numpy.save` or `scipy.sparse.save_npz`."""
    kind = kind_of(path)
    if kind not in ("npy", "zip"):
        raise ValueError(f"{path} is not a .npy or SciPy .npz file. Pass a table of features with --nodes.")
    with _undamaged(path, ".npy" if kind == "npy" else "SciPy .npz (scipy.sparse.save_npz)"):
        matrix = np.load(path, mmap_mode="r") if kind == "npy" else sparse.csr_array(sparse.load_npz(path))
        if kind == "zip":
            matrix.check_format()
    return as_features(path, matrix)


def as_features(path: str, matrix: NDArray | sparse.csr_array) -> Matrix:
    """Check that `matrix` has a row of finite numbers for each node."""
    if matrix.ndim not in (1, 2) or 0 in matrix.shape or matrix.dtype.kind not in "biuf":
        raise ValueError(f"{path} holds {matrix.dtype} of shape {matrix.shape}. Save a row of numbers for each node.")
    with np.errstate(over="ignore"):
        feat: Any = matrix.reshape(matrix.shape[0], -1).astype(np.float32, copy=False)
    finite = np.isfinite(feat.data) if sparse.issparse(feat) else np.isfinite(feat).all(axis=1)
    if not finite.all():
        row = np.searchsorted(feat.indptr, finite.argmin(), "right") if sparse.issparse(feat) else finite.argmin() + 1
        raise ValueError(f"{path}, row {row} (counting from 1): a feature is NaN or infinite. Fill in a number.")
    return feat


def _is_embedding(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType) and is_numeric(kind.value_type)


def _spread(path: str, name: str, column: pa.ChunkedArray) -> list[pa.ChunkedArray]:
    lengths = pc.list_value_length(column).fill_null(0).to_numpy()
    if (uneven := np.flatnonzero(lengths != lengths[:1])).size:
        raise ValueError(f"{path}, row {uneven[0] + 1}: the list in {name!r} is not as long as the first. Pad it.")
    return [pc.list_element(column, i) for i in range(lengths.max(initial=0))]


def _as_cells(column: pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Numbers or stripped text. What has no such form, a struct or a picture, reads as the name of its type."""
    if is_numeric(column.type):
        return column
    try:
        return pc.utf8_trim_whitespace(as_text(column))
    except pa.ArrowException:
        return pa.repeat(str(column.type), len(column))


@contextmanager
def _undamaged(path: str, kind: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, OSError, KeyError, EOFError, zipfile.BadZipFile, zlib.error, pa.ArrowException) as error:
        raise ValueError(f"{path} is not a readable {kind} file ({error}). Save it again.") from error
