"""A graph saved by `dgl.save_graphs`, as the tables that it would be in other files."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sgc_dgl.compat import import_dgl
from sgc_dgl.tables.columns import MASKS
from sgc_dgl.tables.files import Matrix, as_features
from sgc_dgl.tables.table import Table, listing

FEATURE_NAMES = ("feat", "features", "feature", "x", "h")


class SavedGraph:
    def __init__(self, path: str) -> None:
        dgl = import_dgl(f"Reading {path}")
        try:
            graphs, _ = dgl.load_graphs(path)
        except dgl.DGLError as error:
            raise ValueError(f"{path} is damaged. Save it again with dgl.save_graphs.") from error
        if len(graphs) != 1:
            raise ValueError(f"{path} holds {len(graphs)} graphs. Save one, or join them with dgl.batch.")
        if not graphs[0].is_homogeneous:
            raise ValueError(f"{path} has several types of node or edge. Save dgl.to_homogeneous of it.")
        self.path, self.graph = path, graphs[0]

    def edges(self) -> Table:
        source, target, edge_ids = map(_as_array, self.graph.edges("all", order=None))
        order = np.argsort(edge_ids)
        columns = {"source": source[order], "target": target[order], **_scalars(self.graph.edata)}
        return Table.of(self.path, "edges", [pa.array(column) for column in columns.values()], list(columns))

    def nodes(self) -> Table:
        """Ids are the node numbers, a negative number is no label, and the masks are a split column."""
        data = {name: values for name, values in _scalars(self.graph.ndata).items() if name not in FEATURE_NAMES}
        split = np.full(self.graph.num_nodes(), "", object)
        for name in [name for name in MASKS if name in self.graph.ndata]:
            if name not in data:
                raise ValueError(f"{self.path}: {name} holds several splits. Save the graph with one of them.")
            mask = data.pop(name) != 0
            if (taken := np.flatnonzero(mask & (split != ""))).size:
                raise ValueError(f"{self.path}: node {taken[0]} is in {name} and in another mask. Keep it in one.")
            split[mask] = MASKS[name]
        columns = {name: pa.array(values, mask=values < 0) for name, values in data.items() if name != "id"}
        columns = {"id": pa.array(np.arange(len(split))), **columns}
        if (split != "").any():
            columns["split"] = pa.array(split)
        return Table.of(self.path, "nodes", list(columns.values()), list(columns))

    def features(self) -> Matrix:
        name = next((name for name in FEATURE_NAMES if name in self.graph.ndata), None)
        if name is None:
            there = listing(map(repr, self.graph.ndata)) or "nothing"
            raise ValueError(f"{self.path} has {there} in ndata. Save the features as 'feat', or pass --features.")
        return as_features(self.path, _as_array(self.graph.ndata[name]))


def _scalars(data: Any) -> dict[str, NDArray]:
    """The fields with one value for each node or edge, less DGL's own, such as `_ID`."""
    return {
        name: _as_array(values).reshape(-1)
        for name, values in data.items()
        if values.numel() == len(values) and not name.startswith("_")
    }


def _as_array(tensor: Any) -> NDArray:
    return (tensor.float() if tensor.is_floating_point() and tensor.element_size() < 4 else tensor).numpy()
