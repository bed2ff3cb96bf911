"""Two kinds of node, such as users and products, whose ids may be the same. The targets' ids then get a prefix."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from sgc_dgl.questions import Choice, Question
from sgc_dgl.tables import names
from sgc_dgl.tables.cells import overlap
from sgc_dgl.tables.graph.nodes import Nodes
from sgc_dgl.tables.layout import Options
from sgc_dgl.tables.roles.edges import EdgeList

# Words that say how an end is related to the other, and not what it is.
_NO_KIND = {*names.SOURCES, *names.TARGETS, *names.IDS, "start", "end", "new", "other", "parent", "child", "peer"}
_NO_KIND |= {"friend", "follower", "followee", "followed", "following", "neighbor", "neighbour", "contact", "manager"}
_NO_KIND |= {"citing", "cited", "sender", "receiver", "recipient", "caller", "callee"}
_CLEAR_LEAD = 1.25


def is_bipartite(edges: EdgeList, parts: Sequence[Nodes], options: Options) -> bool:
    """Names alone do not tell `user_id,product_id` from `user_id,mentor_id`, so ids that collide are a question."""
    if options.bipartite is not None:
        return options.bipartite
    end_names = [str(edges.sample.name(end)) for end in edges.ends]
    kinds, ends = list(map(kind_of, end_names)), [edges.sample.text(end) for end in edges.ends]
    keyed = {kind_of(_id_name(part)): part for part in parts}
    collides = False
    if all(kinds) and kinds[0] != kinds[1] and (all(map(names.is_identifier, end_names)) or keyed.keys() & kinds):
        others = [(keyed[kind].ids, ends[1 - end]) for end, kind in enumerate(kinds) if kind in keyed]
        collides = any(overlap(*pair) for pair in (ends, *others))
        if collides and all(name.endswith(")") for name in end_names):  # Neo4j's `:END_ID(Product)` leaves no doubt.
            return True
    if (
        not collides
        and len(named := [part for kind, part in keyed.items() if kind and names.is_identifier(_id_name(part))]) > 1
    ):
        end_names, collides = [_id_name(part) for part in named], bool(overlap(named[0].ids, named[1].ids))
    if collides:
        problem = f"{end_names[0]!r} and {end_names[1]!r} have ids in common, but may be two kinds of node."
        choices = Choice("if they are", bipartite=True), Choice("if one id is one node", bipartite=False)
        raise Question(f"{edges.sample.path}: {problem}", *choices)
    return False


def mark_targets(edge_lists: Sequence[EdgeList], parts: Sequence[Nodes]) -> tuple[list[EdgeList], list[Nodes]]:
    """Give the prefix to the targets of the edges, and to the tables that describe those."""
    edges = edge_lists[0]
    prefix, marked = f"{kind_of(str(edges.sample.name(edges.ends[1]))) or 'target'}:", list[Nodes]()
    for part in parts:
        marked.append(part.prefixed(prefix) if _end_of(part, edges, marked) else part)
    return [replace(each, prefix=prefix) for each in edge_lists], marked


def kind_of(name: str) -> str:
    """`product` for `product_id`, `targetProduct`, `products` and `:END_ID(Product)`. Empty for `target` or `id2`."""
    words = re.findall(r"[^\W\d_]{2,}", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    kinds = [re.sub(r"(?<=...)(id|s)$", "", word) for word in words if word not in _NO_KIND]
    return next((kind for kind in reversed(kinds) if kind not in _NO_KIND), "")


def _end_of(nodes: Nodes, edges: EdgeList, earlier: Sequence[Nodes]) -> int:
    """0 if the table describes the sources, and 1 for the targets: by a name, or else by its ids."""
    end_names = [str(edges.sample.name(end)) for end in edges.ends]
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


def _id_name(nodes: Nodes) -> str:
    return nodes.table.names[nodes.id] if nodes.table.names else ""
