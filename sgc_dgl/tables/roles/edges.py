"""An edge's ends are the columns whose values are ids."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sgc_dgl.learning.columns.numbers import are_numbers, parse_numbers
from sgc_dgl.questions import Choice, Question
from sgc_dgl.tables import names
from sgc_dgl.tables.cells import has_fractions, listing, overlap
from sgc_dgl.tables.graph.nodes import Nodes
from sgc_dgl.tables.layout import Options
from sgc_dgl.tables.table import Blocks, Table

_END_NAMES = names.SOURCES + names.TARGETS
_UNIX_TIME = 5e8  # seconds; 1985
_FEW_ROWS = 20  # So few may count 0, 1, 2... by chance, as those of a path do.
_FEW_IDS = 10  # So few may be ratings, which are ids only by chance.
_WIDE = 20  # columns; of a wider matrix, only the first rows are at hand


@dataclass(frozen=True)
class EdgeList:
    """One file of edges, with the roles of its columns."""

    blocks: Blocks
    ends: tuple[int, int]
    weight: int | None
    prefix: str = ""  # of the targets' ids

    @property
    def sample(self) -> Table:
        return self.blocks.sample


def assign_edge_roles(files: Sequence[Blocks], nodes: Sequence[Nodes], options: Options) -> list[EdgeList]:
    """Decide from each file's first rows. A later file that has the first one's names for the ends goes by those."""
    nodes = () if options.add_unknown or options.bipartite else nodes  # An end need not hold their ids then.
    first = files[0].sample
    first_ends, edge_lists = _assign_ends(first, nodes, options), []
    for file in files:
        edges = file.sample
        source, target = (edges.named(first.names[end]) if first.names else None for end in first_ends)
        ends = (
            first_ends
            if edges is first
            else _assign_ends(edges, nodes, options)
            if source is None or target is None
            else (source, target)
        )
        weight = None if options.unweighted else _find_weight(edges, options, ends)
        if len({*ends, weight}) < 3:
            raise Question(
                f"{edges.path} has one column in two roles.",
                Choice("as different ones", source=..., target=..., weight=...),
            )
        unused = [position for position in _filled(edges) if position not in (*ends, weight)]
        if unused := [position for position in unused if not edges.is_named(position, names.ROW_NUMBERS)]:
            edges.note(f"did not use column {listing(map(edges.name, unused))}.")
        edge_lists.append(EdgeList(file, ends, weight))
    unweighted = [edges.sample for edges in edge_lists if edges.weight is None]
    if unweighted and not options.unweighted and (options.like or len(unweighted) < len(files)):
        problem = f"{unweighted[0].path} has no weights, but {'the model had' if options.like else 'another file has'}."
        raise Question(problem, Choice(weight=...), Choice(unweighted=True))
    return edge_lists


def end_candidates(edges: Table, options: Options) -> list[int]:
    """The columns that could be ends, from what the user and the header say."""
    ends = {"source": options.source, "target": options.target}
    given = [edges.find(column, keyword) for keyword, column in ends.items() if column is not None]
    weight = None if options.weight is None else edges.find(options.weight, "weight")
    if len(given) == 2:
        return given
    others = [position for position in range(edges.width) if position != weight or edges.is_named(position, _END_NAMES)]
    likely = [position for position in others if not edges.is_named(position, names.EDGE_DETAILS + names.WEIGHTS)]
    likely = sorted({*likely, *given})
    return likely if len(likely) >= 2 else [other for other in others if not edges.is_named(other, names.ROW_NUMBERS)]


def _assign_ends(edges: Table, nodes: Sequence[Nodes], options: Options) -> tuple[int, int]:
    if options.source is not None and options.target is not None:
        return edges.find(options.source, "source"), edges.find(options.target, "target")
    candidates = end_candidates(edges, options)
    if len(candidates) < 2:
        choices = [Choice("if there are more", edges_separator=...)] if edges.separator else []
        raise edges.error(0, "an edge needs two cells, its source and its target, but there is one.", *choices)
    _refuse_adjacency_matrix(edges)
    n_values = {position: _count_ids(edges.text(position), ()) for position in candidates}
    n_ids = {position: _count_ids(edges.text(position), nodes) for position in candidates} if nodes else n_values
    fitting = [position for position in candidates if n_ids[position]]
    skipped = [position for position in candidates[:2] if position not in fitting and n_values[position] > _FEW_IDS]
    if len(fitting) < 2 or (skipped and n_ids[fitting[1]] <= _FEW_IDS):  # The nodes' tables may lack one end.
        n_ids, fitting = n_values, [position for position in candidates if n_values[position]]
    # Without a header, ids in five columns, or in a fourth that some rows lack, are neither weights nor times.
    if edges.names is None and (len(fitting) > 4 or (3 in fitting and edges.columns[3].null_count)):
        problem = f"{edges.path} has many ids in a row, as an adjacency list has. List each edge."
        raise Question(problem, _as_ends(edges, _likeliest_ends(edges, fitting), "if it does list one edge a row"))
    fitting = fitting if len(fitting) >= 2 else candidates

    source = (
        _named_end(edges, fitting, names.SOURCES) if options.source is None else edges.find(options.source, "source")
    )
    target = (
        _named_end(edges, fitting, names.TARGETS) if options.target is None else edges.find(options.target, "target")
    )
    rest = [position for position in fitting if position not in (source, target)]
    found = iter(_find_ends(edges, rest, n_ids, wanted=[source, target].count(None)))
    return next(found) if source is None else source, next(found) if target is None else target


def _count_ids(cells: pa.Array, nodes: Sequence[Nodes]) -> int:
    """How many different ids a column holds. Without known ids, anything but fractions may be one."""
    distinct = pc.unique(cells.filter(pc.not_equal(cells, "")))
    if nodes:
        return max(int((each.index.find(distinct) >= 0).sum()) for each in nodes)
    return 0 if has_fractions(distinct) else len(distinct)


def _refuse_adjacency_matrix(edges: Table) -> None:
    has_labels = edges.names is not None and edges.names[1 : len(edges) + 1] == edges.text(0).to_pylist()
    entries = range(1, edges.width) if has_labels else range(edges.width)
    has_header = all(edges.text(position, 1)[0].as_py() == str(position) for position in entries)  # of pandas
    is_square = len(edges) == len(entries) or (has_header and len(edges) == len(entries) + 1) or len(entries) > _WIDE
    if len(entries) < 3 or not is_square or edges.named(*names.SOURCES) is not None:
        return
    values = np.column_stack([parse_numbers(edges.text(position)) for position in entries[:_WIDE]])
    is_like_one = np.isin(values, (0, 1)).all() or np.array_equal(values, values.T) or (values == 0).mean() > 0.4
    if has_labels or (is_like_one and not np.isnan(values).any()):
        problem = f"{edges.path} looks like an adjacency matrix. Save it with scipy.sparse.save_npz."
        raise Question(problem, _as_ends(edges, (0, 1), "if it does list one edge a row"))


def _named_end(edges: Table, fitting: list[int], usual_names: tuple[str, ...]) -> int | None:
    """The column that has a usual name, or else the only one that starts so, as `source_page` does."""
    if (position := edges.named(*usual_names)) in fitting:
        return position
    found = [position for position in fitting if names.first_word(str(edges.name(position))) in usual_names]
    return found[0] if len(found) == 1 else None


def _find_ends(edges: Table, fitting: list[int], n_ids: dict[int, int], wanted: int) -> list[int]:
    """The first columns that fit, unless others hold more ids, or share more: times and counts can be ids by chance."""
    first, later = fitting[:wanted], fitting[wanted:]
    if not first or not later:
        return first
    is_counter = edges.counts_rows(first[0]) and (edges.names is not None or len(edges) >= _FEW_ROWS)
    if is_counter and n_ids[first[0]] < len(edges):
        return _find_ends(edges, fitting[1:], n_ids, wanted)
    most_later, fewest_first = max(n_ids[position] for position in later), min(n_ids[position] for position in first)
    are_weights = edges.names is None and all(are_numbers(edges.text(position)).all() for position in later)
    are_first = 2 * most_later < fewest_first or (not is_counter and (are_weights or most_later <= fewest_first))
    if wanted == 1 and not are_first:
        raise Question(
            f"{edges.path}: {listing(map(edges.name, fitting))} may each be an end.", Choice(source=..., target=...)
        )
    likeliest = first if wanted == 1 else _likeliest_ends(edges, fitting)
    if are_first and (likeliest == first or overlap(*map(edges.text, likeliest)) <= _FEW_IDS / 2):
        return first
    problem = f"any two of the columns {listing(map(edges.name, fitting))} may be an edge's ends."
    raise Question(
        f"{edges.path}: {problem}", *(_as_ends(edges, pair) for pair in dict.fromkeys(map(tuple, (likeliest, first))))
    )


def _likeliest_ends(edges: Table, fitting: list[int]) -> list[int]:
    """The two columns that have the most values in common. The first two stay unless others have twice as many."""
    overlaps = {pair: overlap(*map(edges.text, pair)) for pair in combinations(fitting[:6], 2)}
    best = max(overlaps, key=overlaps.__getitem__)
    return list(best) if overlaps[best] > 2 * overlaps[fitting[0], fitting[1]] else fitting[:2]


def _as_ends(edges: Table, pair: Sequence[int], when: str = "") -> Choice:
    return Choice(when, source=edges.name(pair[0]), target=edges.name(pair[1]))


def _find_weight(edges: Table, options: Options, ends: tuple[int, int]) -> int | None:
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


def _lists_every_pair(edges: Table, ends: tuple[int, int]) -> bool:
    n_sources, n_targets = (pc.count_distinct(edges.text(end)).as_py() for end in ends)
    return min(n_sources, n_targets) > 3 and 2 * len(edges) >= n_sources * n_targets


def _filled(edges: Table) -> list[int]:
    """The columns that hold anything. Gephi exports empty ones."""
    is_empty = [cells.type == pa.string() and not pc.max(pc.binary_length(cells)).as_py() for cells in edges.columns]
    return [position for position in range(edges.width) if not is_empty[position]]
