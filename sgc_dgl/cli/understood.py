"""What a command understood of its input, as it stands under "data" in metrics.json."""

from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from sgc_dgl.tables import GraphData
from sgc_dgl.tables.cells import listing

if TYPE_CHECKING:
    from sgc_dgl.learning.columns import ColumnEncoder


def describe(data: GraphData, encoder: "ColumnEncoder | None") -> dict[str, Any]:
    """`encoder` is the one that read the columns, or None if the features were a matrix or there were none."""
    graph, edge_rules = data.graph, data.layout.edges
    understood: dict[str, Any] = {
        "nodes": len(data.ids),
        "edges": graph.nnz if edge_rules.directed else int((graph.row <= graph.col).sum()),
        "directed": edge_rules.directed,
        "weighted": not edge_rules.unweighted,
        "id_column": data.id_column,
        "features": 0 if data.features is None else data.features.shape[1],
        "feature_columns": _matrix_columns(data),
        "left_out": data.left_out,
        "label_column": data.label_column,
        "labels": None if data.labels is None else overview(node_labels(data)[is_labelled(data)]),
        "unlabelled": data.unlabelled,
        "notes": list(data.notes),
    }
    if encoder is None:
        return understood

    understood["features"] = sum(outputs.stop - outputs.start for outputs in encoder.slices_.values())
    understood["feature_columns"] = encoder.kinds_
    in_table = {*data.columns, *data.left_out}  # A later table need not have all that the encoder once left out.
    understood["left_out"] = data.left_out | {name: why for name, why in encoder.left_out_.items() if name in in_table}
    for name, words in encoder.gap_words_.items():
        understood["notes"].append(f"took {listing(words)} in column {name!r} as gaps.")
    return understood


def overview(labels: NDArray) -> dict[str, Any]:
    """The range of numbers, or the classes with their counts."""
    if labels.dtype.kind != "f" or not len(labels):
        commonest_first = sorted(Counter(labels.tolist()).items(), key=lambda pair: (-pair[1], pair[0]))
        return {"classes": dict(commonest_first)}
    return {"least": float(labels.min()), "median": float(np.median(labels)), "greatest": float(labels.max())}


def node_labels(data: GraphData) -> NDArray:
    """Each node's label, as the estimators take it: a number or NaN, or else a class or an empty string."""
    if data.targets is not None:
        return data.targets
    return np.full(len(data.ids), "") if data.labels is None else data.labels.astype(str)


def is_labelled(data: GraphData) -> NDArray[np.bool_]:
    return np.zeros(len(data.ids), bool) if data.labels is None else data.labels != ""


def _matrix_columns(data: GraphData) -> dict[str, str]:
    """The columns of numbers that were taken as they are, with no encoder."""
    columns = data.layout.columns
    return {columns.name(position): "number" for position in columns.features} if data.layout.columns_are_matrix else {}
