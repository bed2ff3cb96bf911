"""From the files that people have to the arguments of the estimators."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import TypeVar, get_args

import numpy as np
import pyarrow as pa

from sgc_dgl.tables import names
from sgc_dgl.tables.cells import composed
from sgc_dgl.tables.data import FeatureMatrix, GraphData
from sgc_dgl.tables.files import Clues, GraphFile, TextFile, open_features, open_graph, open_table
from sgc_dgl.tables.files.tidy import COMMENT_MARKS
from sgc_dgl.tables.graph.assembly import assemble
from sgc_dgl.tables.graph.edges import adjacency, look_up_edges
from sgc_dgl.tables.graph.false_rows import refuse_false_nodes, refuse_row_of_counts, refuse_short_rows
from sgc_dgl.tables.graph.index import IdIndex
from sgc_dgl.tables.graph.nodes import nodes_of_edges, refuse_other_numbering, sort_by_id, without_blank_end
from sgc_dgl.tables.layout import CellRules, EdgeRules, Layout, Task
from sgc_dgl.tables.roles.edges import assign_edge_roles, end_candidates
from sgc_dgl.tables.roles.ids import IdCandidates
from sgc_dgl.tables.roles.nodes import NodeRules, assign_node_roles
from sgc_dgl.tables.table import Blocks, Column, Table, is_position

File = str | os.PathLike[str]
Rules = TypeVar("Rules", EdgeRules, CellRules)

_SAMPLE_EDGES = 20_000  # The roles are decided from these.


def read_graph(
    edges: File,
    nodes: File | None = None,
    features: File | None = None,
    *,
    id: Column | None = None,
    label: Column | None = None,
    split: Column | None = None,
    ignore: Column | Sequence[Column] = (),
    task: Task = "classes",
    unlabelled: str | Sequence[str] | None = None,
    exact_labels: bool = False,
    missing: str | Sequence[str] = (),
    source: Column | None = None,
    target: Column | None = None,
    weight: Column | None = None,
    unweighted: bool = False,
    directed: bool = False,
    sum_weights: bool = False,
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
    """Read a graph from its edges and, if there are any, a table of nodes and a matrix of features.

    A column is a name, in any letter case, or a position, where 0 is the first and -1 the last. Most files need only
    `label`. Where a file can be read in two ways, a `ValueError` names the keyword that settles it.

    With `like=earlier.layout`, the columns are the earlier graph's, found by name, and the edges are read as its edges
    were. That is how to read the graph on which a trained model is to predict.
    """
    if weight is not None and unweighted:
        raise ValueError(f"`weight={weight!r}` and `unweighted=True` contradict each other. Pass one of them.")
    for keyword, value, choices in ("task", task, get_args(Task)), ("decimal", decimal or ".", (".", ",")):
        if value not in choices:
            raise ValueError(f"`{keyword}=` must be {' or '.join(map(repr, choices))}, not {value!r}.")
    node_rules = NodeRules(id, label, split, _as_list(ignore), like)
    edge_rules = EdgeRules(source, target, weight, unweighted, directed, sum_weights)
    markers = None if unlabelled is None else [str(marker) for marker in _as_list(unlabelled)]
    cell_rules = CellRules(task, markers, exact_labels, tuple(map(str, _as_list(missing))), day_first)
    if like:
        says_weights = weight is not None or unweighted
        earlier = replace(like.edges, weight=None, unweighted=False) if says_weights else like.edges
        edge_rules, cell_rules = _or_else(edge_rules, earlier), _or_else(cell_rules, like.cells)

    # Step 1: from bytes to tables. The nodes come first, as their ids tell a header from a first edge.
    edge_file = TextFile(_path(edges), "edges", edges_header, edges_separator, encoding)
    node_file = None if nodes is None else TextFile(_path(nodes), "nodes", nodes_header, nodes_separator, encoding)
    whole = open_graph(edge_file.path)
    node_table, matrix = _open_nodes(node_file, features, whole, node_rules)
    candidates = IdCandidates.of(node_table, node_rules) if node_table else None
    edge_table = Blocks.of(whole.edges) if whole else open_table(edge_file, _edge_clues(candidates, edge_rules))
    sample = edge_table.first()[:_SAMPLE_EDGES]

    # Step 2: from columns to roles.
    edge_roles = None
    if candidates is None:
        edge_roles = assign_edge_roles(sample, edge_rules, index=None)
        candidates = IdCandidates(nodes_of_edges(edge_table, edge_roles), positions=[0])
    node_table, id_column = candidates.nodes, candidates.choose(sample, end_candidates(sample, edge_rules))
    node_roles, left_out = assign_node_roles(node_table, node_rules, id_column)
    ids, order = sort_by_id(node_table, id_column)
    index = IdIndex(composed(ids))
    edge_roles = edge_roles or assign_edge_roles(sample, edge_rules, index)
    if like and edge_roles.weight is None and not edge_rules.unweighted:
        raise ValueError(f"{sample.path} has no weights, but the model's had. Pass `weight=` or `unweighted=True`.")
    if whole and nodes and len(whole.nodes) == len(node_table):
        refuse_other_numbering(whole.nodes, node_table, index)

    # Step 3: from roles to a graph.
    advice = None if drop_unknown else partial(candidates.advice_on_unknown, id_column, sample, edge_roles[:2])
    pairs, weights = look_up_edges(edge_table, edge_roles, index, edge_rules.directed, advice)
    if not edge_rules.by_position and sample.separator and sample.names is None and edges_header is None:
        refuse_row_of_counts(sample, edge_roles[:2], len(order), len(pairs))
    if node_table.separator:
        refuse_short_rows(node_table, node_roles)
        refuse_false_nodes(node_table, node_roles, order, pairs, node_table.names is None and nodes_header is None)
    layout = Layout(node_roles, 0, replace(edge_rules, unweighted=weights is None), cell_rules)
    with ThreadPoolExecutor(1) as pool:  # Another core sorts the edges while this one parses the nodes' columns.
        graph = pool.submit(adjacency, pairs, weights, len(order), edge_rules, decimal)
        data = assemble(graph.result, ids, node_table, order, matrix, layout, like, decimal)
    id_name = node_roles.name(id_column) or str(id_column) if nodes else None
    return replace(data, id_column=id_name, left_out=left_out, notes=(*node_table.notes, *sample.notes))


def _open_nodes(
    file: TextFile | None, features: File | None, whole: GraphFile | None, rules: NodeRules
) -> tuple[Table | None, FeatureMatrix | None]:
    matrix = None if features is None else open_features(_path(features))
    if file is not None:
        return without_blank_end(open_table(file, Clues(rules.header_names)).whole()), matrix
    if whole is not None:
        return whole.nodes, whole.matrix if matrix is None else matrix
    if features is None or matrix is None:
        return None, None
    return Table.of(_path(features), [pa.array(np.arange(matrix.shape[0]))], ["id"]), matrix


def _edge_clues(candidates: IdCandidates | None, rules: EdgeRules) -> Clues:
    given = [column for column in (rules.source, rules.target, rules.weight) if column and not is_position(column)]
    header_names = {*names.SOURCES, *names.TARGETS, "weight", *(names.plain(str(name)) for name in given)}
    if candidates is None:
        return Clues(header_names)
    return Clues(header_names, candidates.among, "".join(filter(candidates.may_start_with, COMMENT_MARKS)))


def _or_else(rules: Rules, earlier: Rules) -> Rules:
    """The earlier rules, with whatever was said anew."""
    defaults = asdict(type(rules)())
    said = {name: value for name, value in asdict(rules).items() if value != defaults[name]}
    return replace(earlier, **said)


def _as_list(values: Column | Sequence[Column]) -> list[Column]:
    return [values] if isinstance(values, str | int) else list(values)


def _path(file: File) -> str:
    return str(Path(file).expanduser())
