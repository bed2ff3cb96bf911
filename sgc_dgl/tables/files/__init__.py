"""Step 1: from a file's bytes to a table of cells. A file's first bytes tell its kind.

text      a text file, a block at a time    header    where its table starts
dialect   lines as cells, by Arrow          tidy      what is not plain CSV
arrays    binary tables and matrices        graphs    files that hold a whole graph
"""

import os
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, Union

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sgc_dgl.learning.columns.decimals import needed_marks
from sgc_dgl.learning.columns.numbers import are_numbers, matches
from sgc_dgl.questions import Choice, Question
from sgc_dgl.tables.data import FeatureMatrix
from sgc_dgl.tables.files import arrays, graphs
from sgc_dgl.tables.files.graphs import GraphFile
from sgc_dgl.tables.files.header import Clues
from sgc_dgl.tables.files.text import TextFile
from sgc_dgl.tables.layout import Options
from sgc_dgl.tables.names import plain_names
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
        elif hasattr(each, "iloc") and np.ndim(each) == 2:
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


def open_nodes(
    inputs: Sequence[str | Table], features: Input | None, whole: Sequence[GraphFile | None], options: Options
) -> tuple[list[Table], FeatureMatrix | None]:
    """A table for each set of columns, with the files that have those stacked, and the matrix of features."""
    own = [graph for graph in whole if graph and not inputs]
    matrix = (own[0].matrix if own else None) if features is None else _open_features(features)
    tables = _stacked([_load_nodes(each, options) for each in inputs]) or [graph.nodes for graph in own]
    if matrix is not None and not tables:
        tables = [Table.of(str(features), [pa.array(np.arange(matrix.shape[0]))], ["id"])]
    if matrix is not None and matrix.shape[0] != len(tables[0]):
        raise ValueError(
            f"{tables[0].path} has {len(tables[0]):,} nodes, from row {tables[0].rows[0]} on, but the features have "
            f"{matrix.shape[0]:,} rows. Give one row for each node, in the table's order."
        )
    return tables, matrix


def _load_nodes(path: str | Table, options: Options) -> Table:
    earlier = (options.like and options.like.columns.names) or []
    given = ["id", "node_id", "label", "split", options.id, options.label, options.split, *options.ignore]
    table = Table.of_blocks(
        open_table(path, "nodes", Clues(plain_names([*given, *earlier[:100]])), options).map(lambda block: block)
    )
    while table.names is None and table.width > 1 and not pc.max(pc.binary_length(table.text(-1))).as_py():
        table = replace(table, columns=table.columns[:-1])  # A separator ends each row.
    heads = [table.text(position, 1000) for position in range(min(table.width, 50)) if table.separator]
    if any(matches(text, r"^\S*\d,\d").any() for text in heads):  # Its columns are evidence for each other.
        table.sources[0].marks = {
            mark for text in heads if are_numbers(text).mean() > 0.5 for mark in needed_marks(text)
        }
    return table


def _stacked(tables: list[Table]) -> list[Table]:
    """`tables` is emptied, so that memory never holds the cells twice."""
    groups: dict[frozenset[Hashable], list[Table]] = {}
    while tables:
        table = tables.pop(0)
        if table.names is None:  # It is the rest of an earlier file that is as wide.
            table.names = next((first.names for first, *_ in groups.values() if first.width == table.width), None)
        groups.setdefault(frozenset(table.keys()), []).append(table)
    stacks = [Table.stack(group, [each.keys() for each in group]) for group in groups.values()]
    groups.clear()
    for table in stacks:
        for position in range(table.width):
            table.columns[position] = pa.table([table.columns[position]], [""]).combine_chunks()[0]
    return stacks


def _open_features(features: Input) -> FeatureMatrix:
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
