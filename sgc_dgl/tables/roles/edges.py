"""An edge's ends are the columns whose values are ids."""

import pyarrow as pa
import pyarrow.compute as pc

from sgc_dgl.learning.columns.numbers import parse_numbers
from sgc_dgl.tables import names
from sgc_dgl.tables.cells import are_numbers, has_fractions, listing
from sgc_dgl.tables.graph.index import IdIndex
from sgc_dgl.tables.layout import EdgeRoles, EdgeRules
from sgc_dgl.tables.roles.adjacency import refuse_adjacency_list, refuse_adjacency_matrix
from sgc_dgl.tables.table import Table

_END_NAMES = names.SOURCES + names.TARGETS
_UNIX_TIME = 5e8  # seconds; 1985
_FEW = 20  # So few rows may count 0, 1, 2... by chance, as those of a path do.


def end_candidates(edges: Table, rules: EdgeRules) -> list[int]:
    """The columns that could be ends, from what the user and the header say."""
    ends = {"source": rules.source, "target": rules.target}
    given = [edges.find(column, keyword) for keyword, column in ends.items() if column is not None]
    weight = None if rules.weight is None else edges.find(rules.weight, "weight")
    if len(given) == 2:
        return given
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
    if not rules.by_position and (rules.source is None or rules.target is None):
        refuse_adjacency_matrix(edges)
        refuse_adjacency_list(edges, fitting)
    fitting = fitting if len(fitting) >= 2 else candidates

    source = _named_end(edges, fitting, names.SOURCES) if rules.source is None else edges.find(rules.source, "source")
    target = _named_end(edges, fitting, names.TARGETS) if rules.target is None else edges.find(rules.target, "target")
    if source is None or target is None:
        rest = [position for position in fitting if position not in (source, target)]
        found = rest if rules.by_position else _find_ends(edges, rest, n_ids, wanted=[source, target].count(None))
        source = found.pop(0) if source is None else source
        target = found.pop(0) if target is None else target
    weight = None if rules.unweighted else _find_weight(edges, rules, (source, target))
    if len({source, target, weight}) < 3:
        raise ValueError(f"{edges.path} needs different columns for `source=`, `target=` and any `weight=`.")
    unused = [position for position in _filled(edges) if position not in (source, target, weight)]
    if unused := [position for position in unused if not edges.is_named(position, names.ROW_NUMBERS)]:
        edges.note(f"did not use column {listing(map(edges.name, unused))}.")
    return EdgeRoles(source, target, weight)


def _count_ids(cells: pa.Array, index: IdIndex | None) -> int:
    """How many different ids a column holds. Without known ids, anything but fractions may be one."""
    distinct = pc.unique(cells.filter(pc.not_equal(cells, "")))
    if index is not None:
        return int((index.find(distinct) >= 0).sum())
    return 0 if has_fractions(distinct) else len(distinct)


def _named_end(edges: Table, fitting: list[int], usual_names: tuple[str, ...]) -> int | None:
    """The column that has a usual name, or else the only one that starts so, as `source_page` does."""
    if (position := edges.named(*usual_names)) in fitting:
        return position
    found = [position for position in fitting if names.first_word(str(edges.name(position))) in usual_names]
    return found[0] if len(found) == 1 else None


def _find_ends(edges: Table, fitting: list[int], n_ids: dict[int, int], wanted: int) -> list[int]:
    """The first columns that fit, unless a later one holds more ids: counts and years can be ids by chance."""
    first, later = fitting[:wanted], fitting[wanted:]
    if not later:
        return first
    is_counter = edges.counts_rows(first[0]) and (edges.names is not None or len(edges) >= _FEW)
    if is_counter and n_ids[first[0]] < len(edges):
        return _find_ends(edges, fitting[1:], n_ids, wanted)
    most_later, fewest_first = max(n_ids[position] for position in later), min(n_ids[position] for position in first)
    are_weights = edges.names is None and all(are_numbers(edges.text(position)).all() for position in later)
    if 2 * most_later < fewest_first or (not is_counter and (are_weights or most_later <= fewest_first)):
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
    is_third_of_three = edges.names is None and rest == [2] and len(_filled(edges)) == 3
    if is_third_of_three and (rules.by_position or not (parse_numbers(edges.text(2)) > _UNIX_TIME).all()):
        return 2
    for position in rest:
        name = edges.name(position)
        is_detail = edges.is_named(position, names.EDGE_DETAILS) or names.is_identifier(str(name))
        if not is_detail and not (position < min(ends) and edges.counts_rows(position)):
            raise ValueError(
                f"{edges.path}: column {name!r} may hold weights. Pass `weight={name!r}` or `unweighted=True`."
            )
    return None


def _filled(edges: Table) -> list[int]:
    """The columns that hold anything. Gephi exports empty ones."""
    is_empty = [cells.type == pa.string() and not pc.max(pc.binary_length(cells)).as_py() for cells in edges.columns]
    return [position for position in range(edges.width) if not is_empty[position]]
