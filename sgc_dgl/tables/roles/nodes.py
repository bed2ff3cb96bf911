"""The roles of a node table's columns, other than the id: the label, the split and the features."""

import re

import pyarrow.compute as pc

from sgc_dgl.learning.columns.numbers import are_numbers
from sgc_dgl.questions import Choice, Question
from sgc_dgl.tables import names
from sgc_dgl.tables.graph.split import split_of
from sgc_dgl.tables.layout import Layout, NodeRoles, Options
from sgc_dgl.tables.table import Table


def assign_node_roles(nodes: Table, id: int, options: Options) -> tuple[NodeRoles, dict[str, str]]:
    """Each column's role, and why those without one are left out."""
    if options.like:
        return _roles_like(nodes, options.like, id)
    ignored = {nodes.find(column, "ignore") for column in options.ignore} - {id}
    label = None if options.label is None else nodes.find(options.label, "label")
    split = None if options.split is None else nodes.find(options.split, "split")
    free = [position for position in range(nodes.width) if position not in (id, label, split, *ignored)]
    given = [position for position in (id, label, split) if position is not None]
    if len(set(given)) < len(given):
        problem = f"{nodes.path}: column {nodes.name(max(given, key=given.count))!r} cannot play two parts."
        raise Question(problem, Choice("as different columns, whose positions count from 0", id=..., label=...))
    if label is None and (default := nodes.named("label")) in free:
        label = None if _are_display_names(nodes, default) else default
    if split is None:
        split = next((position for position in free if position != label and _is_split(nodes, position)), None)

    rest = [position for position in free if position not in (label, split)]
    reasons = {position: _why_no_feature(nodes, position, id) for position in rest}
    reasons |= dict.fromkeys(ignored, "it is ignored")
    features = [position for position in rest if reasons[position] is None]
    left_out = {str(nodes.name(position)): why for position, why in sorted(reasons.items()) if why}
    masks = [position for position in rest if nodes.is_named(position, names.MASKS)]
    return NodeRoles(nodes.names, nodes.width, id, label, split, features, masks), left_out


def _roles_like(nodes: Table, like: Layout, id: int) -> tuple[NodeRoles, dict[str, str]]:
    """The roles that an earlier table's columns had, and their names."""
    now, earlier = positions_now(nodes, like), like.columns
    by_name = earlier.names and nodes.names
    lacking = [earlier.name(position) for position in earlier.features if position not in now]
    if lacking and not by_name:
        raise ValueError(
            f"{nodes.path} has {nodes.width} columns and the model's table had {earlier.width}, and one of the two has "
            "no header to match them by. Give both tables the same columns, or both a header."
        )
    for name in lacking:
        if not like.specs[name].unused:
            raise ValueError(f"{nodes.path} has no column {name!r}, which the model needs. Add it, or train again.")
    if earlier.features and not by_name:
        nodes.note("matched the features by position, for want of names in both tables.")

    features = {now[position]: earlier.name(position) for position in earlier.features if position in now}
    column_names = [features.get(position, str(nodes.name(position))) for position in range(nodes.width)]
    label = now.get(earlier.label)
    rest = [position for position in range(nodes.width) if position not in features and position not in (id, label)]
    split = now.get(earlier.split, next((position for position in rest if _is_split(nodes, position)), None))
    masks = [position for position in rest if nodes.is_named(position, names.MASKS)]
    unused = [position for position in rest if position not in (split, *masks)]
    left_out = {column_names[position]: "the model does not use it" for position in unused}
    return NodeRoles(column_names, nodes.width, id, label, split, list(features), masks), left_out


def positions_now(nodes: Table, like: Layout) -> dict[int | None, int]:
    """Where an earlier table's columns are: by name or else, with perhaps the label or more gone, by position."""
    earlier = like.columns
    if earlier.names and nodes.names:
        wanted = {earlier.id, earlier.label, earlier.split, *earlier.features}
        found = {position: nodes.named(name) for position, name in enumerate(earlier.names) if position in wanted}
        for position in [position for position in found if found[position] is None]:  # `x[0]` may be in a vector `x`.
            found[position] = nodes.named(re.sub(r"\[\d+\]$", "", earlier.names[position]))
        return {before: now for before, now in found.items() if now is not None}
    everything = list(range(earlier.width))
    for kept in (everything, [i for i in everything if i != earlier.label], sorted([earlier.id, *earlier.features])):
        if len(kept) == nodes.width:
            return {before: now for now, before in enumerate(kept)}
    return {}


def _are_display_names(nodes: Table, position: int) -> bool:
    """To Gephi and GraphML, a node's label is the name to show, and not a class."""
    is_gephi = nodes.name(position) == "Label" and "Id" in (nodes.names or ())
    is_text = len(nodes) >= 10 and not are_numbers(nodes.text(position, 100)).any()
    if found := (is_gephi or is_text) and nodes.is_nearly_distinct(position):
        nodes.note(f"column {nodes.name(position)!r} holds names, and not classes.", Choice("to choose", label=...))
    return found


def _is_split(nodes: Table, position: int) -> bool:
    if nodes.is_named(position, ["split"]):
        return True
    if any(split_of(word) is None for word in nodes.text(position, 3).to_pylist()):
        return False
    parts = {split_of(word) for word in pc.unique(nodes.text(position))[:100].to_pylist()}
    return None not in parts and "train" in parts


def _why_no_feature(nodes: Table, position: int, id: int) -> str | None:
    """The reasons that a file's habits give. `ColumnSpec` has more, which hold for any table."""
    if nodes.is_row_number(position, id):
        return "it numbers the rows"
    if nodes.is_named(position, names.MASKS):
        return "it gives the split"
    if nodes.names and not nodes.names[position]:
        raise Question(
            f"{nodes.path}: column {position} has no name. Give it one.", Choice(ignore=nodes.name(position))
        )
    nodes.named(str(nodes.name(position)))  # It must be the only one of its name, to be found again.
    return None
