"""From the files that people have to the arguments of the estimators."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial, reduce

from sgc_dgl.tables.data import GraphData
from sgc_dgl.tables.files import Input, as_inputs, open_graph, open_table
from sgc_dgl.tables.files.nodes import open_nodes
from sgc_dgl.tables.graph import false_rows
from sgc_dgl.tables.graph.assembly import assemble
from sgc_dgl.tables.graph.edges import adjacency, look_up_edges
from sgc_dgl.tables.graph.joining import join
from sgc_dgl.tables.graph.nodes import Nodes
from sgc_dgl.tables.graph.unknown import ask_about_unknown
from sgc_dgl.tables.layout import Layout, Options, Task, read_options
from sgc_dgl.tables.roles.bipartite import is_bipartite, mark_targets
from sgc_dgl.tables.roles.edges import EdgeList, assign_edge_roles
from sgc_dgl.tables.roles.ids import IdCandidates, edge_clues
from sgc_dgl.tables.roles.nodes import assign_node_roles
from sgc_dgl.tables.table import Blocks, Column


def read_graph(
    edges: Input | Sequence[Input],
    nodes: Input | Sequence[Input] | None = None,
    features: Input | None = None,
    *,
    id: Column | None = None,
    label: Column | None = None,
    split: Column | None = None,
    ignore: Column | Sequence[Column] = (),
    categories: Column | Sequence[Column] = (),
    task: Task | None = None,
    unlabelled: str | Sequence[str] | None = None,
    exact_labels: bool = False,
    missing: str | Sequence[str] = (),
    source: Column | None = None,
    target: Column | None = None,
    weight: Column | None = None,
    unweighted: bool = False,
    directed: bool = False,
    sum_weights: bool = False,
    bipartite: bool | None = None,
    add_unknown: bool = False,
    drop_unknown: bool = False,
    edges_header: int | None = None,
    nodes_header: int | None = None,
    edges_separator: str | None = None,
    nodes_separator: str | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
    encoding: str = "utf-8",
    like: Layout | None = None,
) -> GraphData:
    """Read a graph from its edges and, if there are any, tables of nodes and a matrix of features.

    A column is given by its name, in any letter case, or by its position, where 0 is the first and -1 the last. Most
    files need only `label`. Each keyword but `like` is a flag of `sgc-dgl train` too, such as `--drop-unknown`.

    Args:
        edges: A table as text, Parquet, a folder of Parquet parts or a DataFrame. Or an `.npy` array of shape (2, E) or
            (E, 2), with perhaps a third row or column of weights. Or a whole graph: DGL's, GraphML, Matrix Market or
            SciPy's `.npz`. A list of these is stacked.
        nodes: A table with each node's id, and any of its features, label and split. A DataFrame's index can be its id.
            The tables of a list are stacked where they have the same columns, and otherwise joined on the id. Without
            any, the nodes are the ids that the edges name.
        features: An `.npy`, SciPy `.npz` or Matrix Market matrix, with a row for each row of the first node table,
            beside whose columns it is used. Without a table, the ids are 0, 1, 2...
        id: The column of ids. By default it is the one whose values the edges use, and if several fit, the one with a
            name such as `id`, `node_id` or `user`. Ids are text: `007` is not `7`, and `NA` is an id.
        label: The column to predict. By default it is the one named `label`, unless that holds a name for each node.
        split: The column of `train`, `val` (or `valid`, `validation`, `dev`), `test` or nothing. By default it is the
            one named `split`, one of nothing but those words, or DGL's `train_mask`, `val_mask` and `test_mask`.
        ignore: Columns that are no features. Row numbers and identifiers are left out anyway.
        categories: Columns of numbers that are only codes.
        task: What the labels are: `"classes"`, `"multilabel"`, `"numbers"`, or `"auto"` for what they look like. By
            default they are classes or lists of them.
        unlabelled: The labels that mean none, in place of `NA`, `NaN`, `null`, `None`, `N/A`, `?`, `unknown` and the
            like. With `""`, only an empty cell does.
        exact_labels: Whether to keep `cat`, `Cat` and `cat.`, or `1` and `1.0`, as different classes.
        missing: Further markers of a missing value among the features, such as -999.
        source: The column where edges start. By default it is the one named `source`, `src`, `from` or `:START_ID`, or
            else the first that holds ids.
        target: The column where edges end: `target`, `dst`, `to` or `:END_ID`, or else the second that holds ids.
        weight: The column of weights. By default it is the one named `weight`, the third of three without a header, or
            networkx's `{'weight': 5}`, where `{}` is 1. A row of weight 0 is no edge.
        unweighted: Whether to give every edge the weight 1.
        directed: Whether to keep the rows as listed, and add up repeated ones. By default, a pair that is listed in one
            direction, in both or repeatedly is one edge each way.
        sum_weights: Whether to add up all the rows that list a pair.
        bipartite: Whether an edge's target is another kind of node, with ids of its own. None goes by the files.
        add_unknown: Whether an id that only the edges name becomes a node, with no label and missing values. In
            `features` it gets the mean row, or no entries if that matrix is sparse.
        drop_unknown: Whether to drop and count the edges to such ids. With neither keyword, they are a question.
        edges_header: The line of the edges' column names, counted from 1, or 0 for none.
        nodes_header: The same for the nodes.
        edges_separator: `"comma"`, `"semicolon"`, `"tab"`, `"bar"` or `"space"`.
        nodes_separator: The same for the nodes.
        decimal: The decimal mark, `"."` or `","`.
        day_first: Whether `01/02/2024` is in February.
        encoding: The encoding of the text files.
        like: An earlier result's `layout`. The columns are then that graph's, found by name, and the edges are read as
            its edges were. This is how to read the graph on which a trained model is to predict.

    Returns:
        The graph, its features and its labels.

    Raises:
        Question: Where the input can be read in two ways. Its `choices` have the keywords that settle it.

    Examples:
        >>> import pandas as pd
        >>> from sgc_dgl import read_graph
        >>> edges = pd.DataFrame({"source": ["ann", "bo"], "target": ["bo", "cy"]})
        >>> nodes = pd.DataFrame({"id": ["cy", "bo", "ann"], "age": [30, 41, 25], "team": ["red", "blue", None]})
        >>> data = read_graph(edges, nodes, label="team")
        >>> data.ids.tolist(), data.labels.tolist()
        (['ann', 'bo', 'cy'], ['', 'blue', 'red'])
    """
    options = read_options(locals(), defaults=read_graph.__kwdefaults__ or {})

    # Step 1: from bytes to tables. The nodes come first, as their ids tell a header from a first edge.
    edge_inputs, node_inputs = as_inputs(edges, "edges"), as_inputs(nodes, "nodes")
    graphs = [open_graph(each) for each in edge_inputs]
    node_tables, matrix = open_nodes(node_inputs, features, graphs, options)
    candidates = [IdCandidates.of(table, options, table is node_tables[0]) for table in node_tables]
    clues = edge_clues(candidates, options)
    edge_tables = [
        Blocks.of(graph.edges) if graph else open_table(each, "edges", clues, options)
        for each, graph in zip(edge_inputs, graphs, strict=True)
    ]

    # Step 2: from columns to roles.
    parts = [Nodes.of(each.nodes, each.choose(edge_tables[0].sample, options)) for each in candidates]
    edge_lists = assign_edge_roles(edge_tables, parts, options)
    if options.bipartite is None:
        options.bipartite = is_bipartite(edge_lists, parts)
    if options.bipartite:
        edge_lists, parts = mark_targets(edge_lists, parts)
    all_nodes = reduce(join, [*parts, *_unlisted_nodes(edge_lists, parts, options)])
    roles, left_out = assign_node_roles(all_nodes.table, all_nodes.id, options)

    # Step 3: from roles to a graph.
    ask = partial(ask_about_unknown, all_nodes, () if options.add_unknown else candidates)
    pairs, weights = look_up_edges(edge_lists, all_nodes.index, options, None if options.drop_unknown else ask)
    false_rows.refuse_other_numbering(graphs, all_nodes)
    false_rows.refuse_false_nodes(parts, all_nodes, roles, pairs, options)
    options.unweighted = weights is None
    with ThreadPoolExecutor(1) as pool:  # Another core sorts the edges while this one parses the nodes' columns.
        graph = pool.submit(adjacency, pairs, weights, len(all_nodes.ids), options)
        data = assemble(graph.result, all_nodes, roles, matrix, options)
    files = [*all_nodes.table.sources, *(each.sample.sources[0] for each in edge_lists)]
    return replace(
        data,
        id_column=roles.name(roles.id) or str(roles.id) if node_inputs else None,
        left_out=left_out | data.left_out,
        notes=tuple(dict.fromkeys(note for file in files for note in file.notes)),
    )


def _unlisted_nodes(edge_lists: list[EdgeList], parts: list[Nodes], options: Options) -> list[Nodes]:
    """The ids that the edges name, for each kind of node that has no table, or whose table may lack some."""
    ends_by_prefix = {"": [0], edge_lists[0].prefix: [1]} if options.bipartite else {"": [0, 1]}
    return [
        Nodes.of_edges(edge_lists, ends).prefixed(prefix)
        for prefix, ends in ends_by_prefix.items()
        if options.add_unknown or all(part.prefix != prefix for part in parts)
    ]
