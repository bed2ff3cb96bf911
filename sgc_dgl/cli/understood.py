"""What a command understood of its input, as it stands under "data" in metrics.json."""

import re
from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from sgc_dgl.cli.inputs import as_flag
from sgc_dgl.tables import GraphData

if TYPE_CHECKING:
    from sgc_dgl.learning.columns import ColumnEncoder


def describe(data: GraphData, encoder: "ColumnEncoder | None") -> dict[str, Any]:
    """`encoder` is the one that read the columns, or None if the features were a matrix or there were none."""
    graph, options = data.graph, data.layout.options
    kinds, left_out = {name: spec.kind for name, spec in data.columns.specs.items()}, data.left_out
    width = 0 if data.inputs is None else data.inputs.shape[1]
    if encoder is not None:
        kinds, width = encoder.kinds_, sum(outputs.stop - outputs.start for outputs in encoder.slices_.values())
        in_table = {*data.columns.cells, *left_out}  # A later table need not have all that the encoder once left out.
        left_out = left_out | {name: why for name, why in encoder.left_out_.items() if name in in_table}
    labels = data.targets if options["task"] == "numbers" else data.labels
    return {
        "nodes": len(data.ids),
        "edges": graph.nnz if options["directed"] else int((graph.row <= graph.col).sum()),
        "directed": options["directed"],
        "weighted": not options["unweighted"],
        "id_column": data.id_column,
        "features": width,
        "feature_columns": kinds,
        "left_out": left_out,
        "label_column": data.label_column,
        "labels": None if labels is None else overview(labels[is_labelled(data)], options["task"]),
        "unlabelled": data.unlabelled,
        "notes": [note.spelt(as_flag) for note in data.notes],
    }


def overview(labels: NDArray, task: str) -> dict[str, Any]:
    """The range of numbers, or the classes with their counts."""
    if task != "numbers" or not len(labels):
        names = re.findall(r"[^;]+", ";".join(labels[labels != "[]"])) if task == "multilabel" else labels.tolist()
        commonest_first = sorted(Counter(names).items(), key=lambda pair: (-pair[1], pair[0]))
        return {"classes": dict(commonest_first)}
    return {"least": float(labels.min()), "median": float(np.median(labels)), "greatest": float(labels.max())}


def node_labels(data: GraphData) -> NDArray:
    """As the estimators take them: numbers or NaN, rows of 0 and 1, or classes or empty strings."""
    if data.targets is not None:
        return data.targets
    return np.full(len(data.ids), "") if data.labels is None else data.labels.astype(str)


def is_labelled(data: GraphData) -> NDArray[np.bool_]:
    return np.zeros(len(data.ids), bool) if data.labels is None else data.labels != ""
