"""The one check of a sparse matrix's indices. SciPy and torch trust them, and read out of bounds if they are wrong."""

import sys
from typing import Any


def is_scipy_sparse(matrix: object) -> bool:
    """Tell whether `matrix` is one of SciPy's. If SciPy was never imported, it cannot be."""
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and sparse.issparse(matrix)


def check_sparse(matrix: Any, name: str) -> None:
    """Refuse a SciPy or torch sparse matrix whose indices do not fit its shape. Call it before any conversion."""
    try:
        if is_scipy_sparse(matrix):
            _check_scipy(matrix)
        else:
            _check_torch(matrix)
    except ValueError as error:
        raise ValueError(f"{name} is a damaged sparse matrix of shape {tuple(matrix.shape)}: {error}.") from None


def _check_scipy(matrix: Any) -> None:
    if matrix.ndim != 2:
        raise ValueError("it must have two dimensions")
    rows, columns = matrix.shape
    if matrix.format == "coo":
        _check_coordinates((matrix.row, matrix.col), matrix.shape, len(matrix.data))
    elif matrix.format in ("csr", "csc", "bsr"):
        height, width = getattr(matrix, "blocksize", (1, 1))
        shape = (columns, rows) if matrix.format == "csc" else (rows // height, columns // width)
        _check_compressed(matrix.indptr, matrix.indices, shape, len(matrix.data))


def _check_torch(matrix: Any) -> None:
    layout = str(matrix.layout).removeprefix("torch.sparse_")
    if layout == "coo":
        from sgc_dgl.torch_internals import coo_parts  # A program that has only SciPy's matrices need not load torch.

        indices, values = coo_parts(matrix)
        _check_coordinates(indices, matrix.shape, len(values))
    elif layout in ("csr", "csc", "bsr", "bsc"):
        by_row = layout.endswith("r")
        offsets = matrix.crow_indices() if by_row else matrix.ccol_indices()
        indices = matrix.col_indices() if by_row else matrix.row_indices()
        batch = offsets.ndim - 1
        height, width = matrix.values().shape[batch + 1 : batch + 3] if layout.startswith("b") else (1, 1)
        rows, columns = matrix.shape[batch] // height, matrix.shape[batch + 1] // width
        shape = (rows, columns) if by_row else (columns, rows)
        for one_offsets, one_indices in zip(offsets[None].flatten(0, -2), indices[None].flatten(0, -2), strict=True):
            _check_compressed(one_offsets, one_indices, shape, matrix.values().shape[batch])


def _check_compressed(offsets: Any, indices: Any, shape: tuple[int, int], count: int) -> None:
    if len(offsets) != shape[0] + 1:
        raise ValueError(f"its indptr has {len(offsets)} offsets, not {shape[0] + 1}")
    used = int(offsets[-1])
    if offsets[0] != 0 or used > min(len(indices), count) or (offsets[1:] < offsets[:-1]).any():
        raise ValueError(f"its indptr must rise from 0 to the number of entries, {min(len(indices), count)}")
    _check_range(indices[:used], shape[1])


def _check_coordinates(coordinates: Any, shape: tuple[int, ...], count: int) -> None:
    for indices, size in zip(coordinates, shape, strict=False):  # The last dimensions may be dense.
        if len(indices) != count:
            raise ValueError(f"it has {len(indices)} indices for {count} values")
        _check_range(indices, size)


def _check_range(indices: Any, size: int) -> None:
    for index in (indices.min(), indices.max()) if len(indices) else ():
        if not 0 <= index < size:
            raise ValueError(f"it holds the index {int(index)}, which is not from 0 to {size - 1}")
