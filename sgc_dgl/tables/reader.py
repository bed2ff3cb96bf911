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

    `edges` and `nodes` are each a file, a folder of Parquet parts, a DataFrame, or a list of those. Edges are stacked.
    Nodes are joined on the id, and stacked where they have the same columns.

    A column is a name, in any letter case, or a position, where 0 is the first and -1 the last. Most files need only
    `label`. Where a file can be read in two ways, a `Question` has the `choices` of keywords that settle it.

    With `like=earlier.layout`, the columns are the earlier graph's, found by name, and the edges are read as its edges
    were. That is how to read the graph on which a trained model is to predict.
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
