"""The features, labels and split of a node table, in the order of the nodes."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa
from scipy import sparse

from sgc_dgl.learning.columns.cells import Columns
from sgc_dgl.learning.columns.inference import IDENTIFIER
from sgc_dgl.learning.columns.spec import ColumnSpec
from sgc_dgl.questions import Choice, Question
from sgc_dgl.tables.data import FeatureMatrix, GraphData
from sgc_dgl.tables.graph.features import read_feature
from sgc_dgl.tables.graph.labels import Labels, read_labels
from sgc_dgl.tables.graph.nodes import Nodes
from sgc_dgl.tables.graph.split import read_split
from sgc_dgl.tables.layout import REMEMBERED, Layout, NodeRoles, Options
from sgc_dgl.tables.table import ROWS_PER_FILE


def assemble(
    wait_for_graph: Callable[[], sparse.coo_array],
    nodes: Nodes,
    roles: NodeRoles,
    matrix: FeatureMatrix | None,
    options: Options,
) -> GraphData:
    table, order, like = nodes.table, nodes.order, options.like
    n_features = 0 if matrix is None else matrix.shape[1]
    if like and n_features != like.n_features:
        problem = (
            f"the model's features were a matrix with {like.n_features:,} columns, but here there are {n_features:,}."
        )
        raise Question(problem, Choice("as in training", features=...))
    columns = _read_features(nodes, roles, options)
    labels, split = Labels(options.task), None
    try:
        split = read_split(table, roles)
        if roles.label is not None:
            labels = read_labels(table.column(roles.label), options)
    except Question as doubt:
        if like is None:
            raise
        table.note(f"did not use the labels. {doubt.problem}", *doubt.choices, named=False)  # A model can do without.

    remembered = {name: getattr(options, name) for name in REMEMBERED} | {"task": labels.task}
    layout = Layout(roles, n_features, remembered, columns.specs, list(labels.classes))
    # Identifiers that are numbers would pass for features in `GraphData.feat`.
    layout = layout.drop(
        {name for name, spec in columns.specs.items() if (spec.kind, spec.unused) == ("number", IDENTIFIER)}
    )
    return GraphData(
        ids=nodes.ids.to_numpy(zero_copy_only=False),
        rows=table.rows[order] % ROWS_PER_FILE,
        places=order,
        layout=layout,
        columns=Columns({name: columns[name] for name in layout.specs}, len(order), layout.specs),
        matrix=None if matrix is None else _padded(matrix, len(order))[order],
        labels=None if labels.text is None else labels.text[order],
        targets=None if labels.targets is None else labels.targets[order],
        split=None if split is None else split[order],
        label_column=None if roles.label is None else roles.name(roles.label),
        left_out={name: spec.unused for name, spec in columns.specs.items() if spec.unused},
        graph=wait_for_graph(),
    )


def _read_features(nodes: Nodes, roles: NodeRoles, options: Options) -> Columns:
    table, cells, specs = nodes.table, {}, {}
    categories = {table.find(column, "categories") for column in options.categories}
    for position in roles.features:
        name = roles.name(position)
        earlier = options.like and options.like.specs[name]
        given = ColumnSpec(name, "category") if position in categories else earlier
        spec, typed = read_feature(table.column(position), name, given, options)
        table.columns[position] = table.columns[roles.id]  # This frees its text, before the cells are copied.
        specs[name] = replace(spec, kind=earlier.kind, unused=earlier.unused) if earlier else spec
        if spec.kind == "text":  # A copy of it is the peak, and Arrow would keep what has been freed.
            pa.default_memory_pool().release_unused()
        cells[name] = typed.take(nodes.order)
        if position in categories:  # Its type then tells the estimators so, in a DataFrame too.
            cells[name] = cells[name].dictionary_encode()
    return Columns(cells, len(nodes.order), specs)


def _padded(matrix: FeatureMatrix, n_nodes: int) -> FeatureMatrix:
    """Nodes that only the edges name have no entries or, in a dense matrix, the mean row."""
    shape = n_nodes - matrix.shape[0], matrix.shape[1]
    if not shape[0]:
        return matrix
    if sparse.issparse(matrix):
        return sparse.csr_array(sparse.vstack([matrix, sparse.csr_array(shape, dtype=np.float32)]))
    return np.vstack([matrix, np.broadcast_to(matrix.mean(0, np.float64).astype(np.float32), shape)])
