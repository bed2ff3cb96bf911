"""Step 1: from a file's bytes to a table of cells. A file's first bytes tell its kind.

text      a text file, a block at a time    header    where its table starts
dialect   lines as cells, by Arrow          tidy      what is not plain CSV
arrays    binary tables and matrices        graphs    files that hold a whole graph
"""

from collections.abc import Callable
from pathlib import Path

import pyarrow as pa

from sgc_dgl.tables.data import FeatureMatrix
from sgc_dgl.tables.files import arrays, graphs
from sgc_dgl.tables.files.graphs import GraphFile
from sgc_dgl.tables.files.header import Clues
from sgc_dgl.tables.files.text import TextFile
from sgc_dgl.tables.table import Blocks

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


def open_graph(path: str) -> GraphFile | None:
    """The nodes and edges of a file that holds a whole graph, or None for a file of another kind."""
    kind = _kind_of(path)
    if kind not in _GRAPH_READERS:
        return None
    with arrays.undamaged(path, kind):
        return _GRAPH_READERS[kind](path)


def open_table(file: TextFile, clues: Clues) -> Blocks:
    kind = _kind_of(file.path)
    if kind == "text":
        return file.open(clues)
    with arrays.undamaged(file.path, kind):
        if kind == "Parquet":
            return Blocks.of(arrays.read_parquet(file.path))
        if kind == ".npy" and file.role == "edges":
            return Blocks.of(arrays.read_edge_array(file.path))
    way_out = "A matrix of features goes in `features=`, and a whole graph in `edges=`"
    if kind in ("JSON", "GML", "Pajek", "archive"):
        way_out = "Save it as CSV or GraphML"
    what = "a spreadsheet or an archive" if kind == "archive" else f"a {kind} file"
    raise ValueError(f"{file.path} is {what}, and not a table of {file.role}. {way_out}.")


def open_features(path: str) -> FeatureMatrix:
    kind = _kind_of(path)
    readers = {".npy": arrays.read_npy, "SciPy .npz": arrays.read_npz, "Matrix Market": arrays.read_matrix_market}
    if kind not in readers:
        raise ValueError(f"{path} is not a .npy, SciPy .npz or Matrix Market file. Pass a table with `nodes=`.")
    with arrays.undamaged(path, kind):
        return arrays.as_features(path, readers[kind](path))


def _kind_of(path: str) -> str:
    if Path(path).is_fifo():
        raise ValueError(f"{path} is a pipe, which can be read only once. Save it to a file.")
    Path(path).open("rb").close()  # Python's error for a missing file names it, and Arrow's does not.
    with arrays.undamaged(path, "compressed"), pa.input_stream(path) as stream:
        start = stream.read(64).removeprefix(b"\xef\xbb\xbf")
    kind = next((kind for kind, signature in _SIGNATURES.items() if start.startswith(signature)), "text")
    return "archive" if kind == "SciPy .npz" and b".npy" not in start else kind
