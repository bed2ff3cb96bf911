"""The features, labels and split of a node table, in the order of the nodes."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse

from sgc_dgl.tables.data import FeatureMatrix, GraphData, number_matrix
from sgc_dgl.tables.graph.features import kind_of, read_feature
from sgc_dgl.tables.graph.labels import read_labels, read_masks, read_split
from sgc_dgl.tables.graph.numbers import NumberReader
from sgc_dgl.tables.layout import Layout
from sgc_dgl.tables.table import Table


def assemble(
    wait_for_graph: Callable[[], sparse.coo_array],
    ids: pa.Array,
    nodes: Table,
    order: NDArray[np.int64],
    matrix: FeatureMatrix | None,
    layout: Layout,
    like: Layout | None,
    decimal: str | None,
) -> GraphData:
    roles, rules = layout.columns, layout.cells
    numbers = NumberReader(nodes, roles.features, decimal)
    if matrix is not None and matrix.shape[0] != len(nodes):
        raise ValueError(
            f"{nodes.path} has {len(nodes):,} nodes, from row {nodes.rows[0]} on, but the features have "
            f"{matrix.shape[0]:,} rows. Give one row for each node, in the table's order."
        )
    columns, earlier_kinds = {}, like.kinds if like else {}
    if like and like.columns_are_matrix:
        matrix = _as_matrix(numbers, layout) if matrix is None else matrix
    else:
        for position in roles.features:
            name = roles.name(position)
            columns[name] = read_feature(numbers, position, rules, earlier_kinds.get(name))
    n_features = 0 if matrix is None else matrix.shape[1]
    if like and n_features != like.n_features:
        raise ValueError(
            f"the model's features were a matrix with {like.n_features:,} columns, but here there are {n_features:,}. "
            "Give it the same `features=` as in training."
        )

    labels = targets = split = None
    try:
        split = read_masks(nodes, roles.masks) if roles.split is None else read_split(nodes, roles.split)
        if roles.label is not None:
            labels, targets = read_labels(numbers, roles.label, rules)
            rules = replace(rules, task="classes" if targets is None else "numbers")
    except ValueError as error:
        if like is None:
            raise
        nodes.notes.append(f"did not use the labels. {error}")  # A trained model does without them.
    kinds = {name: kind_of(cells) for name, cells in columns.items()}
    return GraphData(
        ids=ids.to_numpy(zero_copy_only=False),
        rows=nodes.rows[order],
        layout=replace(layout, n_features=n_features, cells=rules, kinds=kinds),
        columns={name: columns.pop(name).take(order) for name in list(columns)},
        matrix=None if matrix is None else matrix[order],
        labels=None if labels is None else labels[order],
        targets=None if targets is None else targets[order],
        split=None if split is None else split[order],
        label_column=None if roles.label is None else roles.name(roles.label),
        graph=wait_for_graph(),
    )


def _as_matrix(numbers: NumberReader, layout: Layout) -> FeatureMatrix | None:
    """The first release's models take their columns as one matrix, which cannot have gaps."""
    columns: dict[str, pa.Array] = {}
    for position in layout.columns.features:
        name = layout.columns.name(position)
        columns[name] = read_feature(numbers, position, layout.cells, "number")
        values = number_matrix({name: columns[name]})
        if values is None or not np.isfinite(values).all():
            row = 0 if values is None else np.isfinite(values).all(axis=1).argmin()
            raise numbers.table.error(row, f"column {name!r} has no number. Fill one in, or train the model again.")
    return number_matrix(columns)
