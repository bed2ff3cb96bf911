"""An edge's ends are the columns whose values are ids."""

from collections.abc import Sequence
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
from sgc_dgl.tables.table import Table

Ends = tuple[int, int]

_FEW_ROWS = 20  # So few may count 0, 1, 2... by chance, as those of a path do.
_FEW_IDS = 10  # So few may be ratings, which are ids only by chance.
_MOST_COMPARED = 6  # columns
_WIDE = 20  # columns; of a wider matrix, only the first rows are at hand
_IF_EDGES = "if it does list one edge a row"


def end_candidates(edges: Table, options: Options) -> list[int]:
    """The columns that could be ends, from what the user and the header say."""
    given = [end for end in _given_ends(edges, options) if end is not None]
    if len(given) == 2:
        return given
    weight = None if options.weight is None else edges.find(options.weight, "weight")
    others = [at for at in range(edges.width) if at != weight or edges.is_named(at, names.SOURCES + names.TARGETS)]
    likely = sorted({*given, *(at for at in others if not edges.is_named(at, names.EDGE_DETAILS + names.WEIGHTS))})
    return likely if len(likely) >= 2 else [at for at in others if not edges.is_named(at, names.ROW_NUMBERS)]


def find_ends(edges: Table, nodes: Sequence[Nodes], options: Options) -> Ends:
    """As the user gave them, or else by their names, or else by their values. `nodes` hold the ids, if any do."""
    source, target = _given_ends(edges, options)
    if source is not None and target is not None:
        return source, target
    n_ids = _columns_of_ids(edges, end_candidates(edges, options), nodes)
    source = _named_end(edges, list(n_ids), names.SOURCES) if source is None else source
    target = _named_end(edges, list(n_ids), names.TARGETS) if target is None else target
    if source is not None and target is not None:
        return source, target
    free = [position for position in n_ids if position not in (source, target)][:_MOST_COMPARED]
    if source is not None:
        return _choose(edges, [(source, other) for other in free], n_ids)
    return _choose(edges, list(combinations(free, 2)) if target is None else [(other, target) for other in free], n_ids)


def _given_ends(edges: Table, options: Options) -> list[int | None]:
    ends = {"source": options.source, "target": options.target}
    return [None if column is None else edges.find(column, keyword) for keyword, column in ends.items()]


def _columns_of_ids(edges: Table, candidates: list[int], nodes: Sequence[Nodes]) -> dict[int, int]:
    """Two or more of the `candidates`, each with the number of different ids that it holds."""
    if len(candidates) < 2:
        choices = [Choice("if there are more", edges_separator=...)] if edges.separator else []
        raise edges.error(0, "an edge needs two cells, its source and its target, but there is one.", *choices)
    _refuse_adjacency_matrix(edges)
    n_values = {position: _count_ids(edges.text(position), ()) for position in candidates}
    n_ids = {position: _count_ids(edges.text(position), nodes) for position in candidates}
    fitting = [position for position in candidates if n_ids[position]]
    has_skipped_one = any(not n_ids[position] and n_values[position] > _FEW_IDS for position in candidates[:2])
    if len(fitting) < 2 or (has_skipped_one and n_ids[fitting[1]] <= _FEW_IDS):  # The tables may lack one end.
        n_ids, fitting = n_values, [position for position in candidates if n_values[position]]
    # Without a header, ids in five columns, or in a fourth that some rows lack, are neither weights nor times.
    if edges.names is None and (
        len(fitting) > 4 or (len(fitting) > 1 and 3 in fitting and edges.columns[3].null_count)
    ):
        likeliest = _likeliest(edges, list(combinations(fitting[:_MOST_COMPARED], 2)))
        problem = f"{edges.path} has many ids in a row, as an adjacency list has. List each edge."
        raise Question(problem, _as_choice(edges, likeliest, _IF_EDGES))
    return {position: n_ids[position] for position in (fitting if len(fitting) >= 2 else candidates)}


def _choose(edges: Table, pairs: list[Ends], n_ids: dict[int, int]) -> Ends:
    """The first pair, unless other columns hold more ids, or share more: times and counts can be ids by chance."""
    first, others = pairs[0], sorted({position for pair in pairs for position in pair} - {*pairs[0]})
    if not others:
        return first
    is_counter = edges.counts_rows(first[0]) and (edges.names is not None or len(edges) >= _FEW_ROWS)
    if (
        is_counter
        and n_ids.get(first[0], len(edges)) < len(edges)
        and (rest := [pair for pair in pairs if first[0] not in pair])
    ):
        return _choose(edges, rest, n_ids)
    most_elsewhere, fewest = max(map(n_ids.__getitem__, others)), min(n_ids.get(end, len(edges)) for end in first)
    are_weights = edges.names is None and all(are_numbers(edges.text(position)).all() for position in others)
    holds_most = 2 * most_elsewhere < fewest or (not is_counter and (are_weights or most_elsewhere <= fewest))
    likeliest = _likeliest(edges, pairs)
    if holds_most and (likeliest == first or overlap(*map(edges.text, likeliest)) <= _FEW_IDS / 2):
        return first
    problem = f"any two of the columns {listing(map(edges.name, sorted({*first, *others})))} may be an edge's ends."
    choices = (_as_choice(edges, pair) for pair in dict.fromkeys([likeliest, *pairs[:3]]))
    raise Question(f"{edges.path}: {problem}", *choices)


def _likeliest(edges: Table, pairs: list[Ends]) -> Ends:
    """The pair that has the most values in common. The first stays unless another has twice as many."""
    overlaps = [overlap(*map(edges.text, pair)) for pair in pairs]
    return pairs[int(np.argmax(overlaps))] if max(overlaps) > 2 * overlaps[0] else pairs[0]


def _as_choice(edges: Table, ends: Ends, when: str = "") -> Choice:
    return Choice(when, source=edges.name(ends[0]), target=edges.name(ends[1]))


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
        raise Question(problem, _as_choice(edges, (0, 1), _IF_EDGES))


def _named_end(edges: Table, fitting: list[int], usual_names: tuple[str, ...]) -> int | None:
    """The column that has a usual name, or else the only one that starts so, as `source_page` does."""
    if (position := edges.named(*usual_names)) in fitting:
        return position
    found = [position for position in fitting if names.first_word(str(edges.name(position))) in usual_names]
    return found[0] if len(found) == 1 else None
