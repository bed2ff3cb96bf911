"""From the files that people have to the arguments of `NodeClassifier` and `cluster`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse

from sgc_dgl.tables.columns import Columns, NodeRules
from sgc_dgl.tables.delimited import TextFile
from sgc_dgl.tables.edges import EdgeRules, open_edges, read_edges
from sgc_dgl.tables.files import Matrix, kind_of, read_matrix
from sgc_dgl.tables.index import IdIndex
from sgc_dgl.tables.nodes import Nodes, open_nodes, read_nodes
from sgc_dgl.tables.saved_graph import SavedGraph
from sgc_dgl.tables.table import Column, Table

File = str | os.PathLike[str]


@dataclass(frozen=True)
class Layout:
    """How a graph's files were read, so that later files can be read alike."""

    columns: Columns
    n_features: int
    edges: EdgeRules

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> "Layout":
        """The reverse of `dataclasses.asdict`."""
        return cls(Columns(**fields["columns"]), fields["n_features"], EdgeRules(**fields["edges"]))

    @classmethod
    def of_matrix(cls, n_features: int) -> "Layout":
        """The layout of an unweighted edge list with a matrix of features."""
        return cls(Columns(["id"], 1, 0, None, None, []), n_features, EdgeRules(unweighted=True))


@dataclass(frozen=True, eq=False, repr=False)
class GraphData:
    """A graph whose nodes are numbered in the order of their ids, whatever the order of the rows was."""

    graph: sparse.coo_array  # (N, N); `[source, target]` is the edge's weight
    feat: Matrix  # (N, F) float32; sparse if it came from a .npz file
    ids: NDArray[np.object_]  # (N,) text
    labels: NDArray[np.object_] | None  # (N,) text, "" where a node has none; None without a label column
    split: NDArray[np.object_] | None  # (N,) "train", "val", "test" or ""; None without a split column
    rows: NDArray[np.int64]  # (N,) each node's row in its file
    layout: Layout
    notes: tuple[str, ...] = ()  # what was skipped, dropped or assumed

    def __repr__(self) -> str:
        return f"GraphData({len(self.ids):,} nodes, {self.graph.nnz:,} edges, {self.feat.shape[1]:,} features)"


def read_graph(
    edges: File,
    nodes: File | None = None,
    features: File | None = None,
    *,
    id: Column | None = None,
    label: Column | None = None,
    split: Column | None = None,
    ignore: Column | Sequence[Column] = (),
    source: Column | None = None,
    target: Column | None = None,
    weight: Column | None = None,
    unweighted: bool = False,
    directed: bool = False,
    drop_unknown: bool = False,
    edges_header: int | None = None,
    nodes_header: int | None = None,
    edges_separator: str | None = None,
    nodes_separator: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8",
    like: Layout | None = None,
) -> GraphData:
    """Read a graph from an edge list or a saved DGL graph, and a table of nodes, a matrix of features, or both.

    The keywords are the flags of `sgc-dgl train`, which messages name: `drop_unknown=True` is `--drop-unknown`. A
    column is a name, in any letter case, or a position, where 0 is the first and -1 the last.

    With `like=earlier.layout`, the features are the earlier graph's, found by name, the edges are read as its edges
    were, and labels and split are not read. That is how to read the graph on which a trained model is to predict.
    """
    if weight is not None and unweighted:
        raise ValueError(f"--weight {weight} and --unweighted contradict each other. Pass one of them.")
    ignored = [ignore] if isinstance(ignore, str | int) else ignore
    node_rules = NodeRules(id, label, split, ignored, like.columns if like else None)
    edge_rules = EdgeRules(source, target, weight, unweighted, directed)
    edge_rules = edge_rules.or_else(like.edges) if like else edge_rules

    edge_file = TextFile(_name(edges), "edges", edges_header, edges_separator, encoding)
    saved = SavedGraph(edge_file.path) if kind_of(edge_file.path) == "dgl" else None
    feat = None if features is None else read_matrix(_name(features))
    if nodes is not None:
        node_table = open_nodes(TextFile(_name(nodes), "nodes", nodes_header, nodes_separator, encoding), node_rules)
    elif saved:
        node_table, feat = saved.nodes(), saved.features() if feat is None else feat
    elif features is not None and feat is not None:
        node_table = Table.of(_name(features), "nodes", [pa.array(np.arange(feat.shape[0]))], ["id"])
    else:
        raise ValueError(f"{edge_file.path} has edges only. Pass the nodes with --nodes, --features or both.")
    read = read_nodes(node_table, node_rules, feat, decimal)
    if like and read.feat.shape[1] != like.n_features:
        raise ValueError(
            f"{features or node_table.path} has {read.feat.shape[1]:,} features, but the model was trained on "
            f"{like.n_features:,}. Give it the same features."
        )

    index = IdIndex(read.keys)
    edge_table = saved.edges() if saved else open_edges(edge_file, index)
    graph, weighted = read_edges(edge_table, index, edge_rules, decimal, drop_unknown)
    if like and not weighted and not edge_rules.unweighted:
        raise ValueError(f"{edge_file.path} has no weights, but the model's graph had. Pass --weight or --unweighted.")
    if node_table.separator and read.columns.features:
        _refuse_false_nodes(node_table, read, graph, header_given=nodes_header is not None)

    layout = Layout(read.columns, read.feat.shape[1], replace(edge_rules, unweighted=not weighted))
    ids = read.ids.to_numpy(zero_copy_only=False)
    notes = (*node_table.notes, *edge_table.notes)
    return GraphData(graph, read.feat, ids, read.labels, read.split, read.rows, layout, notes)


def _refuse_false_nodes(table: Table, nodes: Nodes, graph: sparse.coo_array, header_given: bool) -> None:
    """A header of numbers, such as 0, 1, 2 or years, and a row of totals both read as a node that no edge names."""

    def is_alone(node: int) -> bool:
        return not ((graph.row == node).any() or (graph.col == node).any())

    first, last = int(nodes.rows.argmin()), int(nodes.rows.argmax())
    steps = np.diff(nodes.feat[first])
    if table.names is None and not header_given and len(steps) and (steps == 1).all() and is_alone(first):
        row = nodes.rows[first]
        raise ValueError(
            f"{table.path}, row {row}: this may be a header of numbers. "
            f"Pass --nodes-header {row} if it is, and --nodes-header 0 if it is a node."
        )
    if len(nodes.rows) > 3 and nodes.feat[last].any() and is_alone(last):
        totals = nodes.feat.sum(axis=0, dtype=np.float64)
        if np.allclose(totals, 2 * nodes.feat[last].astype(np.float64), rtol=1e-3):
            raise table.error(nodes.rows[last], "this row is the total of those above it, and not a node. Delete it.")


def _name(file: File) -> str:
    return str(Path(file).expanduser())
