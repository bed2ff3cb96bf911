"""An edge's ends are the columns whose values are ids."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sgc_dgl.learning.columns.numbers import parse_numbers
from sgc_dgl.tables import names
from sgc_dgl.tables.cells import are_numbers, has_fractions, listing
from sgc_dgl.tables.graph.index import IdIndex
from sgc_dgl.tables.layout import EdgeRoles, EdgeRules
from sgc_dgl.tables.table import Table

_END_NAMES = names.SOURCES + names.TARGETS
_FEW = 20  # So few rows may count 0, 1, 2... by chance, as those of a path do.


def end_candidates(edges: Table, rules: EdgeRules) -> list[int]:
    """The columns that could be ends, from what the user and the header say."""
    ends = {"source": rules.source, "target": rules.target}
    given = [edges.find(column, keyword) for keyword, column in ends.items() if column is not None]
    weight = None if rules.weight is None else edges.find(rules.weight, "weight")
    if len(given) == 2:
        return given
    _refuse_adjacency_matrix(edges)
    others = [position for position in range(edges.width) if position != weight or edges.is_named(position, _END_NAMES)]
    likely = [position for position in others if not edges.is_named(position, names.EDGE_DETAILS + names.WEIGHTS)]
    likely = sorted({*likely, *given})
    return likely if len(likely) >= 2 else [other for other in others if not edges.is_named(other, names.ROW_NUMBERS)]


def assign_edge_roles(edges: Table, rules: EdgeRules, index: IdIndex | None) -> EdgeRoles:
    """Decide from the first rows of the edge list. Without an `index` of nodes, the ids are whatever the ends hold."""
    candidates = end_candidates(edges, rules)
    if len(candidates) < 2:
        way_out = " If there are more, name what separates them with `edges_separator=`." if edges.separator else ""
        raise edges.error(0, f"an edge needs two cells, its source and its target, but there is one.{way_out}")
    n_ids = {position: _count_ids(edges.text(position), index) for position in candidates}
    fitting = [position for position in candidates if n_ids[position]]
    fitting = fitting if len(fitting) >= 2 else candidates

    def given_or_named(column: str | int | None, keyword: str, usual_names: tuple[str, ...]) -> int | None:
        if column is not None:
            return edges.find(column, keyword)
        position = edges.named(*usual_names)
        return position if position in fitting else None

    source = given_or_named(rules.source, "source", names.SOURCES)
    target = given_or_named(rules.target, "target", names.TARGETS)
    if source is None or target is None:
        rest = [position for position in fitting if position not in (source, target)]
        found = _find_ends(edges, rest, n_ids, wanted=[source, target].count(None))
        source, target = (found.pop(0) if end is None else end for end in (source, target))
    weight = None if rules.unweighted else _find_weight(edges, rules, (source, target))
    if len({source, target, weight}) < 3:
        raise ValueError(f"{edges.path} needs different columns for `source=`, `target=` and any `weight=`.")
    unused = [position for position in _filled(edges) if position not in (source, target, weight)]
    if unused := [edges.name(position) for position in unused if not edges.is_named(position, names.ROW_NUMBERS)]:
        edges.note(f"did not use column {listing(unused)}.")
    return EdgeRoles(source, target, weight)


def _count_ids(cells: pa.Array, index: IdIndex | None) -> int:
    """How many different ids a column holds. Without known ids, anything but fractions may be one."""
    distinct = pc.unique(cells.filter(pc.not_equal(cells, "")))
    if index is not None:
        return int((index.find(distinct) >= 0).sum())
    return 0 if has_fractions(distinct) else len(distinct)


def _find_ends(edges: Table, fitting: list[int], n_ids: dict[int, int], wanted: int) -> list[int]:
    """The first columns that fit, unless a later one holds more ids: counts and years can be ids by chance."""
    first, later = fitting[:wanted], fitting[wanted:]
    if edges.names is None and edges.width > 3 and edges.columns[3].null_count and 3 in fitting:
        raise ValueError(f"{edges.path} is an adjacency list, with rows of several lengths. List one edge a row.")
    may_count_edges = bool(later) and edges.counts_rows(first[0])
    if may_count_edges and n_ids[first[0]] < len(edges) and len(edges) >= _FEW:
        return _find_ends(edges, fitting[1:], n_ids, wanted)
    are_weights = edges.names is None and all(are_numbers(edges.text(position)).all() for position in later)
    hold_fewer_ids = all(n_ids[other] <= n_ids[end] for other in later for end in first)
    if (are_weights or hold_fewer_ids) and not (may_count_edges and (edges.names or len(edges) >= _FEW)):
        return first
    likeliest = sorted(fitting, key=lambda position: (edges.counts_rows(position), -n_ids[position]))
    one, other = sorted(likeliest[:2])
    raise ValueError(
        f"{edges.path}: any two of the columns {listing(map(edges.name, fitting))} may be an edge's ends. "
        f"Name them, as in `source={edges.name(one)!r}` `target={edges.name(other)!r}`."
    )


def _find_weight(edges: Table, rules: EdgeRules, ends: tuple[int, int]) -> int | None:
    if rules.weight is not None:
        return edges.find(rules.weight, "weight")
    rest = [position for position in _filled(edges) if position not in ends]
    if (weight := edges.named(*names.WEIGHTS)) in rest:
        return weight
    rest = [position for position in rest if are_numbers(edges.text(position)).any()]
    if edges.names is None and rest == [2] and len(_filled(edges)) == 3:
        return 2
    for position in rest:
        name = edges.name(position)
        is_detail = edges.is_named(position, names.EDGE_DETAILS) or names.is_identifier(str(name))
        if not is_detail and not (position < min(ends) and edges.counts_rows(position)):
            raise ValueError(
                f"{edges.path}: column {name!r} may hold weights. Pass `weight={name!r}` or `unweighted=True`."
            )
    return None


def _refuse_adjacency_matrix(edges: Table) -> None:
    """Read as a list, a matrix would give a few edges between the nodes 0 and 1."""
    has_labels = edges.names is not None and edges.names[1 : len(edges) + 1] == edges.text(0).to_pylist()
    size = edges.width - has_labels
    has_header = [edges.text(position, 1)[0].as_py() for position in range(size)] == list(map(str, range(size)))
    is_square = len(edges) in (size, size + has_header) or size > _FEW  # Of a wide one, only the first rows are here.
    if size < 3 or not is_square or any(edges.is_named(position, names.SOURCES) for position in range(edges.width)):
        return
    entries = np.column_stack([parse_numbers(edges.text(-position - 1)) for position in range(min(size, _FEW))][::-1])
    is_like_matrix = np.isin(entries, (0, 1)).all() or np.array_equal(entries, entries.T) or (entries == 0).mean() > 0.4
    if has_labels or (is_like_matrix and not np.isnan(entries).any()):
        raise ValueError(
            f"{edges.path} looks like an adjacency matrix. Save it with scipy.sparse.save_npz, or list one edge a "
            "row. If it is such a list, pass `source=0` `target=1`."
        )


def _filled(edges: Table) -> list[int]:
    """The columns that hold anything. Gephi exports empty ones."""
    is_empty = [cells.type == pa.string() and not pc.max(pc.binary_length(cells)).as_py() for cells in edges.columns]
    return [position for position in range(edges.width) if not is_empty[position]]
