"""Step 1: from a file's bytes to a table of cells. A file's first bytes tell its kind.

text      a text file, a block at a time    header    where its table starts
dialect   lines as cells, by Arrow          tidy      what is not plain CSV
arrays    binary tables and matrices        graphs    files that hold a whole graph
nodes     node tables, stacked
"""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, Union

import pyarrow as pa

from sgc_dgl.questions import Choice, Question
from sgc_dgl.tables.data import FeatureMatrix
from sgc_dgl.tables.files import arrays, graphs
from sgc_dgl.tables.files.graphs import GraphFile
from sgc_dgl.tables.files.header import Clues
from sgc_dgl.tables.files.text import TextFile
from sgc_dgl.tables.layout import Options
from sgc_dgl.tables.table import Blocks, Table

if TYPE_CHECKING:
    from pandas import DataFrame

Input: TypeAlias = Union[str, os.PathLike[str], "DataFrame"]

_SIGNATURES = {
    "Parquet": b"PAR1",
    ".npy": b"\x93NUMPY",
    "SciPy .npz": b"PK\x03\x04",
    "DGL": b"\x3f\xa1\xb4\x46\xf0\x4f\x2e\xdd",
    "Matrix Market": (b"%%MatrixMarket", b"%MatrixMarket"),
    "GraphML": (b"<?xml", b"<graphml"),
    "GML": (b"graph [", b"graph\n[", b"graph\r\n[", b'Creator "'),
    "Pajek": (b"*Vertices", b"*vertices", b"*Network"),
    "JSON": (b'{"', b"{\n", b"{\r", b"[{", b"[\n", b"[\r", b"[["),
}
_GRAPH_READERS: dict[str, Callable[[str], GraphFile]] = {
    "DGL": graphs.read_dgl,
    "GraphML": graphs.read_graphml,
    "Matrix Market": lambda path: graphs.from_adjacency(path, arrays.read_matrix_market(path), first_id=1),
    "SciPy .npz": lambda path: graphs.from_adjacency(path, arrays.read_npz(path), first_id=0),
}


def as_inputs(given: Input | Sequence[Input] | None, role: str) -> list[str | Table]:
    """Each file's path, and each DataFrame as a table."""
    inputs: list[str | Table] = []
    for each in given if isinstance(given, list | tuple) else [] if given is None else [given]:
        if isinstance(each, str | os.PathLike):
            inputs.append(str(Path(each).expanduser()))
        elif hasattr(each, "iloc") and hasattr(each, "columns"):
            inputs.append(arrays.from_frame(f"DataFrame {len(inputs) + 1} of the {role}", each))
        else:
            raise TypeError(f"{role} must be paths or pandas DataFrames, and not a {type(each).__name__}.")
    if role == "edges" and not inputs:
        raise ValueError("There are no edges to read.")
    return inputs


def open_graph(path: str | Table) -> GraphFile | None:
    """The nodes and edges of a file that holds a whole graph, or None for a file of another kind."""
    if isinstance(path, Table) or (kind := _kind_of(path)) not in _GRAPH_READERS:
        return None
    with arrays.undamaged(path, kind):
        return _GRAPH_READERS[kind](path)


def open_table(path: str | Table, role: str, clues: Clues, options: Options) -> Blocks:
    if isinstance(path, Table):
        return Blocks.of(path)
    kind = _kind_of(path)
    if kind == "text":
        return TextFile(path, role, options).open(clues)
    with arrays.undamaged(path, kind):
        if kind == "Parquet":
            return Blocks.of(arrays.read_parquet(path))
        if kind == ".npy" and role == "edges":
            return Blocks.of(arrays.read_edge_array(path))
    what = "a spreadsheet or an archive" if kind == "archive" else f"a {kind} file"
    problem = f"{path} is {what}, and not a table of {role}."
    if kind in ("JSON", "GML", "Pajek", "archive"):
        raise Question(f"{problem} Save it as CSV or GraphML.")
    raise Question(problem, Choice("for a matrix of features", features=...), Choice("for a whole graph", edges=...))


def open_features(features: Input) -> FeatureMatrix:
    readers = {".npy": arrays.read_npy, "SciPy .npz": arrays.read_npz, "Matrix Market": arrays.read_matrix_market}
    [path] = as_inputs(features, "features")
    if isinstance(path, Table) or (kind := _kind_of(path)) not in readers:
        name = path.path if isinstance(path, Table) else path
        raise Question(f"{name} is not a .npy, SciPy .npz or Matrix Market file.", Choice("for a table", nodes=...))
    with arrays.undamaged(path, kind):
        return arrays.as_features(path, readers[kind](path))


def _kind_of(path: str) -> str:
    if Path(path).is_dir():
        return "Parquet"
    if Path(path).is_fifo():
        raise ValueError(f"{path} is a pipe, which can be read only once. Save it to a file.")
    Path(path).open("rb").close()  # Python's error for a missing file names it, and Arrow's does not.
    with arrays.undamaged(path, "compressed"), pa.input_stream(path) as stream:
        start = stream.read(64).removeprefix(b"\xef\xbb\xbf")
    kind = next((kind for kind, signature in _SIGNATURES.items() if start.startswith(signature)), "text")
    return "archive" if kind == "SciPy .npz" and b".npy" not in start else kind
