"""Two kinds of node, such as users and products, whose ids may be the same. The targets' ids then get a prefix."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path

from sgc_dgl.questions import Choice, Question
from sgc_dgl.tables import names
from sgc_dgl.tables.cells import overlap
from sgc_dgl.tables.graph.nodes import Nodes
from sgc_dgl.tables.roles.edges import EdgeList

# Words that say how an end is related to the other, and not what it is.
_NO_KIND = {*names.SOURCES, *names.TARGETS, *names.IDS, "start", "end", "new", "other", "parent", "child", "peer"}
_NO_KIND |= {"friend", "follower", "followee", "followed", "following", "neighbor", "neighbour", "contact", "manager"}
_NO_KIND |= {"citing", "cited", "sender", "receiver", "recipient", "caller", "callee"}
_CLEAR_LEAD = 1.25


def is_bipartite(edge_lists: Sequence[EdgeList], parts: Sequence[Nodes]) -> bool:
    """Names alone do not tell `user_id,product_id` from `user_id,mentor_id`, so ids that collide are a question."""
    tables = {kind_of(_id_name(part)): part for part in parts}
    for edges in edge_lists:
        if _ends_collide(edges, tables):
            if all(name.endswith(")") for name in _end_names(edges)):  # Neo4j's `:END_ID(Product)` leaves no doubt.
                return True
            raise _question(edges.sample.path, *_end_names(edges))
    keyed = [part for kind, part in tables.items() if kind and names.is_identifier(_id_name(part))]
    for one, other in combinations(keyed, 2):
        if overlap(one.ids, other.ids):
            raise _question(f"{one.table.path} and {other.table.path}", _id_name(one), _id_name(other))
    return False


def mark_targets(edge_lists: Sequence[EdgeList], parts: Sequence[Nodes]) -> tuple[list[EdgeList], list[Nodes]]:
    """Give the prefix to the targets of the edges, and to the tables that describe those."""
    first = edge_lists[0]
    kinds = list(map(kind_of, _end_names(first)))
    for edges in edge_lists:
        if edges.sample.names and first.sample.names and list(map(kind_of, _end_names(edges))) != kinds:
            problem = f"{edges.sample.path} may join other kinds of node than {first.sample.path} does."
            raise Question(f"{problem} Name their ends alike, or give each kind ids of its own.")
    prefix, marked = f"{kinds[1] or 'target'}:", list[Nodes]()
    for part in parts:
        marked.append(part.prefixed(prefix) if _end_of(part, first, marked) else part)
    return [replace(edges, prefix=prefix) for edges in edge_lists], marked


def kind_of(name: str) -> str:
    """`product` for `product_id`, `targetProduct`, `products` and `:END_ID(Product)`. Empty for `target` or `id2`."""
    words = re.findall(r"[^\W\d_]{2,}", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    kinds = [re.sub(r"(?<=...)(id|s)$", "", word) for word in words if word not in _NO_KIND]
    return next((kind for kind in reversed(kinds) if kind not in _NO_KIND), "")


def _ends_collide(edges: EdgeList, tables: Mapping[str, Nodes]) -> bool:
    """Whether the ends are named as two kinds, and an id of one kind is also one of the other."""
    kinds, ends = list(map(kind_of, _end_names(edges))), [edges.sample.text(end) for end in edges.ends]
    are_ids = all(map(names.is_identifier, _end_names(edges))) or bool(tables.keys() & kinds)
    others = [(tables[kind].ids, ends[1 - end]) for end, kind in enumerate(kinds) if kind in tables]
    return all(kinds) and kinds[0] != kinds[1] and are_ids and any(overlap(*pair) for pair in (ends, *others))


def _question(path: str, one: str, other: str) -> Question:
    choices = Choice("if they are", bipartite=True), Choice("if one id is one node", bipartite=False)
    return Question(f"{path}: {one!r} and {other!r} have ids in common, but may be two kinds of node.", *choices)


def _end_of(nodes: Nodes, edges: EdgeList, earlier: Sequence[Nodes]) -> int:
    """0 if the table describes the sources, and 1 for the targets: by a name, or else by its ids."""
    end_names = _end_names(edges)
    for name in _id_name(nodes), Path(nodes.table.sources[0].path).stem:
        fits = [names.plain(name) == names.plain(end) or kind_of(name) == kind_of(end) != "" for end in end_names]
        if fits.count(True) == 1:
            return fits.index(True)
    in_sources, in_targets = (overlap(nodes.ids, edges.sample.text(end)) for end in edges.ends)
    if not earlier or not in_sources:
        return int(in_targets > 0 and not in_sources)
    kind, first_kind = kind_of(_id_name(nodes)), kind_of(_id_name(earlier[0]))
    if kind and first_kind:
        return int((kind == first_kind) == bool(earlier[0].prefix))
    if in_sources > _CLEAR_LEAD * in_targets:
        return 0
    raise Question(
        f"{nodes.table.path} may describe the sources or the targets. Give the edges a header, such as "
        "user_id,product_id, and name this table's id column as one of those."
    )


def _end_names(edges: EdgeList) -> list[str]:
    return [str(edges.sample.name(end)) for end in edges.ends]


def _id_name(nodes: Nodes) -> str:
    return nodes.table.names[nodes.id] if nodes.table.names else ""
