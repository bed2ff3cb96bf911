"""Files that hold a whole graph, as the two tables that they would be in other files."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse

from sgc_dgl.compat import import_dgl
from sgc_dgl.tables.data import FeatureMatrix
from sgc_dgl.tables.files.arrays import as_features
from sgc_dgl.tables.names import MASKS, VECTORS, plain
from sgc_dgl.tables.table import Table


class GraphFile(NamedTuple):
    nodes: Table  # The ids are its first column.
    edges: Table
    matrix: FeatureMatrix | None = None


def from_adjacency(path: str, adjacency: sparse.csr_array, first_id: int) -> GraphFile:
    if adjacency.shape[0] != adjacency.shape[1] or adjacency.dtype.kind not in "biuf":
        raise ValueError(f"{path} holds {adjacency.dtype} of shape {adjacency.shape}. Save a square adjacency matrix.")
    source, target, weight = sparse.find(adjacency)
    edges = {"source": source + first_id, "target": target + first_id}
    if (weight != 1).any():
        edges["weight"] = weight.astype(np.float64)
    return GraphFile(_table(path, {"id": np.arange(adjacency.shape[0]) + first_id}), _table(path, edges))


def read_dgl(path: str) -> GraphFile:
    graphs, _ = import_dgl(f"Reading {path}").load_graphs(path)
    if len(graphs) != 1:
        raise ValueError(f"{path} holds {len(graphs)} graphs. Save one, or join them with dgl.batch.")
    [graph] = graphs
    if not graph.is_homogeneous:
        raise ValueError(f"{path} has several types of node or edge. Save dgl.to_homogeneous of it.")
    source, target, edge_ids = (tensor.numpy() for tensor in graph.edges("all", order=None))
    order = np.argsort(edge_ids)
    edges = {"source": source[order], "target": target[order], **_scalars(graph.edata)}

    feature_name = next((name for name in (*VECTORS, "x", "h") if name in graph.ndata), None)
    nodes = {name: values for name, values in _scalars(graph.ndata).items() if name not in ("id", feature_name)}
    for name in graph.ndata:
        if plain(name) in MASKS and name not in nodes:
            raise ValueError(f"{path}: {name} holds several splits. Save the graph with one of them.")
    if "label" in nodes and nodes["label"].dtype.kind == "i":
        nodes["label"] = np.ma.masked_less(nodes["label"], 0)
    matrix = None if feature_name is None else as_features(path, _as_array(graph.ndata[feature_name]))
    return GraphFile(_table(path, {"id": np.arange(graph.num_nodes()), **nodes}), _table(path, edges), matrix)


def read_graphml(path: str) -> GraphFile:
    import networkx

    def as_table(roles: list[str], rows: list[dict[str, object]], defaults: dict[str, object]) -> Table:
        names = dict.fromkeys([*roles, *(name for row in rows for name in row)])
        return _table(path, {name: [str(row.get(name, defaults.get(name, ""))) for row in rows] for name in names})

    graph = networkx.read_graphml(path)
    nodes = [{**details, "id": node} for node, details in graph.nodes(data=True)]
    edges = [{**details, "source": source, "target": target} for source, target, details in graph.edges(data=True)]
    return GraphFile(
        as_table(["id"], nodes, graph.graph.get("node_default", {})),
        as_table(["source", "target"], edges, {"weight": 1, **graph.graph.get("edge_default", {})}),
    )


def _table(path: str, columns: dict[str, Any]) -> Table:
    return Table.of(path, [pa.array(values) for values in columns.values()], list(columns))


def _scalars(fields: Any) -> dict[str, NDArray]:
    """The fields with one value for each node or edge, less DGL's own, such as `_ID`."""
    names = [name for name, values in fields.items() if values.numel() == len(values) and not name.startswith("_")]
    return {name: _as_array(fields[name]).reshape(-1) for name in names}


def _as_array(tensor: Any) -> NDArray:
    is_half = tensor.is_floating_point() and tensor.element_size() < 4
    return (tensor.float() if is_half else tensor).numpy()
