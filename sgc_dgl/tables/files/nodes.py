"""The tables of nodes, which are loaded whole, and the matrix of features."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sgc_dgl.learning.columns.decimals import needed_marks
from sgc_dgl.learning.columns.numbers import are_numbers, matches
from sgc_dgl.tables.data import FeatureMatrix
from sgc_dgl.tables.files import Input, open_features, open_table
from sgc_dgl.tables.files.graphs import GraphFile
from sgc_dgl.tables.files.header import Clues
from sgc_dgl.tables.layout import Options
from sgc_dgl.tables.names import plain_names
from sgc_dgl.tables.stacking import column_keys, stack
from sgc_dgl.tables.table import Table, run_all


def open_nodes(
    inputs: Sequence[str | Table], features: Input | None, whole: Sequence[GraphFile | None], options: Options
) -> tuple[list[Table], FeatureMatrix | None]:
    """A table for each set of columns, with the files that have those stacked, and the matrix of features."""
    own = [graph for graph in whole if graph and not inputs]
    matrix = (own[0].matrix if own else None) if features is None else open_features(features)
    tables = _stacked([_load_nodes(each, options) for each in inputs]) or [graph.nodes for graph in own]
    if matrix is not None and not tables:
        tables = [Table.of(str(features), [pa.array(np.arange(matrix.shape[0]))], ["id"])]
    if matrix is not None and matrix.shape[0] != len(tables[0]):
        raise ValueError(
            f"{tables[0].path} has {len(tables[0]):,} nodes, from row {tables[0].rows[0]} on, but the features have "
            f"{matrix.shape[0]:,} rows. Give one row for each node, in the table's order."
        )
    return tables, matrix


def _load_nodes(path: str | Table, options: Options) -> Table:
    earlier = (options.like and options.like.columns.names) or []
    given = ["id", "node_id", "label", "split", options.id, options.label, options.split, *options.ignore]
    blocks = open_table(path, "nodes", Clues(plain_names([*given, *earlier[:100]])), options)
    table = Table.of_blocks(run_all(blocks.loaders()))
    while table.names is None and table.width > 1 and not pc.max(pc.binary_length(table.text(-1))).as_py():
        table = replace(table, columns=table.columns[:-1])  # A separator ends each row.
    heads = [table.text(position, 1000) for position in range(min(table.width, 50)) if table.separator]
    if any(matches(text, r"^\S*\d,\d").any() for text in heads):  # Its columns are evidence for each other.
        table.sources[0].marks = {
            mark for text in heads if are_numbers(text).mean() > 0.5 for mark in needed_marks(text)
        }
    return table


def _stacked(tables: list[Table]) -> list[Table]:
    groups: dict[frozenset[Hashable], list[Table]] = {}
    for table in tables:
        if table.names is None:  # It is the rest of an earlier file that is as wide.
            table.names = next((first.names for first, *_ in groups.values() if first.width == table.width), None)
        groups.setdefault(frozenset(column_keys(table)), []).append(table)
    return [stack(group, [column_keys(table) for table in group]) for group in groups.values()]
