"""The roles of an edge list's columns: its ends, and its weight."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sgc_dgl.learning.columns.numbers import are_numbers, parse_numbers
from sgc_dgl.questions import Choice, Question
from sgc_dgl.tables import names
from sgc_dgl.tables.cells import listing
from sgc_dgl.tables.graph.nodes import Nodes
from sgc_dgl.tables.layout import Options
from sgc_dgl.tables.roles.ends import Ends, find_ends
from sgc_dgl.tables.table import Blocks, Table

_UNIX_TIME = 5e8  # seconds; 1985


@dataclass(frozen=True)
class EdgeList:
    """One file of edges, with the roles of its columns."""

    blocks: Blocks
    ends: Ends
    weight: int | None
    prefix: str = ""  # of the targets' ids

    @property
    def sample(self) -> Table:
        return self.blocks.sample


def assign_edge_roles(files: Sequence[Blocks], nodes: Sequence[Nodes], options: Options) -> list[EdgeList]:
    """Decide from each file's first rows."""
    nodes = () if options.add_unknown or options.bipartite else nodes  # An end need not hold their ids then.
    edge_lists: list[EdgeList] = []
    for file in files:
        edges = file.sample
        ends = _ends_like(edge_lists[0], edges) if edge_lists else None
        ends = ends or find_ends(edges, nodes, options)
        weight = None if options.unweighted else _find_weight(edges, options, ends)
        if len({*ends, weight}) < 3:
            way_out = Choice("as different ones", source=..., target=..., weight=...)
            raise Question(f"{edges.path} has one column in two roles.", way_out)
        unused = [position for position in _filled(edges) if position not in (*ends, weight)]
        if unused := [position for position in unused if not edges.is_named(position, names.ROW_NUMBERS)]:
            edges.note(f"did not use column {listing(map(edges.name, unused))}.")
        edge_lists.append(EdgeList(file, ends, weight))
    unweighted = [edges.sample for edges in edge_lists if edges.weight is None]
    if unweighted and not options.unweighted and (options.like or len(unweighted) < len(files)):
        problem = f"{unweighted[0].path} has no weights, but {'the model had' if options.like else 'another file has'}."
        raise Question(problem, Choice(weight=...), Choice(unweighted=True))
    return edge_lists


def _ends_like(first: EdgeList, edges: Table) -> Ends | None:
    """The columns that have the names of the first file's ends, in whichever order they stand."""
    source, target = (edges.named(str(first.sample.name(end))) for end in first.ends)
    return None if source is None or target is None or not first.sample.names else (source, target)


def _find_weight(edges: Table, options: Options, ends: Ends) -> int | None:
    if options.weight is not None:
        return edges.find(options.weight, "weight")
    rest = [position for position in _filled(edges) if position not in ends]
    if (weight := edges.named(*names.WEIGHTS)) in rest:
        return weight
    rest = [position for position in rest if are_numbers(edges.text(position)).any()]
    is_third_of_three = edges.names is None and rest == [2] and len(_filled(edges)) == 3
    if is_third_of_three and (options.like or not (parse_numbers(edges.text(2)) > _UNIX_TIME).all()):
        return 2
    for position in rest:
        name, values = edges.name(position), parse_numbers(edges.text(position))
        if set(np.unique(values)) == {0, 1} and _lists_every_pair(edges, ends):
            problem = f"{edges.path} lists every pair of nodes, and column {name!r} may say which are linked."
            raise Question(problem, Choice("to leave out the rows with 0", weight=name))
        is_detail = edges.is_named(position, names.EDGE_DETAILS) or names.is_identifier(str(name))
        if not is_detail and not (position < min(ends) and edges.counts_rows(position)):
            choices = Choice(weight=name), Choice("if every row is an edge of weight 1", unweighted=True)
            raise Question(f"{edges.path}: column {name!r} may hold weights.", *choices)
    return None


def _lists_every_pair(edges: Table, ends: Ends) -> bool:
    n_sources, n_targets = (pc.count_distinct(edges.text(end)).as_py() for end in ends)
    return min(n_sources, n_targets) > 3 and 2 * len(edges) >= n_sources * n_targets


def _filled(edges: Table) -> list[int]:
    """The columns that hold anything. Gephi exports empty ones."""
    is_empty = [cells.type == pa.string() and not pc.max(pc.binary_length(cells)).as_py() for cells in edges.columns]
    return [position for position in range(edges.width) if not is_empty[position]]
