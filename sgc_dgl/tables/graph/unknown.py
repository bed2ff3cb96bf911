"""What to do about an edge's end that is no node's id."""

import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from sgc_dgl.questions import Choice, Question
from sgc_dgl.tables.cells import has_fractions, loosely
from sgc_dgl.tables.graph.nodes import Nodes
from sgc_dgl.tables.roles.ids import IdCandidates


def ask_about_unknown(nodes: Nodes, candidates: Sequence[IdCandidates], cell: str) -> Question:
    """To add the node or drop the edge is right only if no other reading finds it."""
    table, drop = nodes.table, Choice("to leave such edges out", drop_unknown=True)
    if not candidates:  # The ids are those of the edges.
        return Question("The other ids are numbers. Correct it, or list it among the nodes.", drop)
    alike = nodes.ids.filter(pc.is_in(loosely(nodes.ids), loosely(pa.array([cell]))))
    if len(alike):
        return Question(f"{table.path} has {alike[0].as_py()!r}. Write the ids alike in both files.")
    if table.separator and cell == table.name(nodes.id):
        return Question(f"It is in the header of {table.path}.", Choice("if that row is a node", nodes_header=0))
    if re.fullmatch(r"\d\.\d+E\+\d+", cell):
        return Question("A spreadsheet has rounded it. Export the ids again, as text.")
    if has_fractions(nodes.ids):
        return Question(
            f"Column {table.name(nodes.id)!r} of {table.path} holds no ids. Add some.", Choice("if there are", id=...)
        )

    remark, choices = f"Column {table.name(nodes.id)!r} of {table.path} lacks it.", []
    if cell == str(len(nodes.ids)) and nodes.ids[0].as_py() == "0":
        remark += " Those ids count from 0: if the edges count from 1, renumber them."
    if table.separator == "space" and " " in cell:
        choices.append(Choice("if the ids hold spaces", nodes_separator="tab"))
    for each in candidates:
        holders = [position for position in each.positions if pc.index(each.nodes.text(position), cell).as_py() >= 0]
        choices += [Choice("if the edges use that column", id=each.nodes.name(position)) for position in holders]
    return Question(remark, *choices, Choice("to add such nodes, with no features or label", add_unknown=True), drop)
