"""The id is the column of the node table whose values the edges use."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from sgc_dgl.tables import names
from sgc_dgl.tables.cells import canonical, has_fractions
from sgc_dgl.tables.roles.nodes import NodeRules
from sgc_dgl.tables.table import Table

_NAMES_OF_THINGS = ("name", "key", "user", "username", "account", "paper", "page")


@dataclass(frozen=True)
class IdCandidates:
    """The columns of a node table that could be its id."""

    nodes: Table
    positions: list[int]

    @classmethod
    def of(cls, nodes: Table, rules: NodeRules) -> "IdCandidates":
        """The columns without repeats. The first, and one that is named id, stay to have their repeats refused."""
        if (known := rules.known_id(nodes)) is not None:
            return cls(nodes, [known])
        ignored = {nodes.find(column, "ignore") for column in rules.ignore}
        free = [position for position in range(nodes.width) if position not in ignored] or [0]
        label = None if rules.label is None else nodes.find(rules.label, "label")
        free = [position for position in free if position != label or nodes.is_named(position, names.IDS)] or free
        first = next((position for position in free if not nodes.is_named(position, names.ROW_NUMBERS)), free[0])

        def could_be_id(position: int) -> bool:
            if position == first or nodes.is_named(position, names.IDS):
                return True
            return not has_fractions(nodes.text(position, 100)) and nodes.is_nearly_distinct(position)

        return cls(nodes, list(filter(could_be_id, free)))

    def among(self, cells: pa.Array) -> set[str]:
        """The cells that some candidate holds."""
        return {
            cell for position in self.positions for cell in pc.filter(cells, self._hold(position, cells)).to_pylist()
        }

    def may_start_with(self, mark: str) -> bool:
        return any(pc.starts_with(self.nodes.text(position), mark).true_count for position in self.positions)

    def choose(self, edges: Table, ends: Sequence[int]) -> int:
        """The candidate that the `edges` use, given the columns that could be their `ends`."""
        nodes = self.nodes
        ranked = sorted(self.positions, key=self._rank)
        shares = {position: self._share_found(position, edges, ends) for position in ranked} if ranked[1:] else {}
        if not any(shares.values()):
            return ranked[0]
        fitting = [position for position in ranked if 2 * shares[position] >= max(shares.values())]
        named = [position for position in fitting if self._has_id_name(position)]
        fitting = [column for column in fitting if column in named or nodes.is_nearly_distinct(column)] or fitting
        complete = [position for position in fitting if shares[position] == 1]
        # A name settles the matter, unless the edges fit another column better.
        best, *others = [position for position in named if position in complete] or named + complete or fitting
        for other in others:
            if not canonical(nodes.text(other)).equals(canonical(nodes.text(best))):
                one, another = nodes.name(best), nodes.name(other)
                raise ValueError(
                    f"{nodes.path}: the edges may use the ids in column {one!r} or those in column {another!r}. "
                    f"Pass `id={one!r}` or `id={another!r}`."
                )
        return best

    def advice_on_unknown(self, chosen: int, edges: Table, ends: Sequence[int], cell: str) -> str:
        """What to do about an edge's end that is no id. To drop the edge is right only if no other reading finds it."""
        nodes, ids = self.nodes, self.nodes.text(chosen)
        if nodes.names is None and nodes.separator is None:  # The ids are those of the edges.
            return "The others are numbers. Pass `drop_unknown=True`, or list the nodes in `nodes=`."
        is_alike = pc.is_in(_loosely(ids), _loosely(pa.array([cell])))
        if is_alike.true_count:
            return f"{nodes.path} has {pc.filter(ids, is_alike)[0].as_py()!r}. Write the ids alike in both files."
        if nodes.separator and cell == nodes.name(chosen):
            return f"It is in the row taken as the header of {nodes.path}. If that is a node, pass `nodes_header=0`."
        if re.fullmatch(r"\d\.\d+E\+\d+", cell):
            return "A spreadsheet has rounded it. Export the ids again, as text."
        advice = "Add the node, or pass `drop_unknown=True`."
        if self._share_found(chosen, edges, ends) == 0:
            way_out = "Name the column of ids with `id=`, or add one."
            if nodes.separator == "space":
                way_out += " If its ids hold spaces, pass `nodes_separator='tab'`."
            return f"Column {nodes.name(chosen)!r} of {nodes.path} does not fit the edges. {way_out}"
        if cell == str(len(ids)) and ids[0].as_py() == "0":
            return f"The ids of {nodes.path} count from 0. If the edges count from 1, renumber them. If not: {advice}"
        for other in self.positions:
            if pc.index(nodes.text(other), cell).as_py() >= 0:
                name = nodes.name(other)
                return f"If the edges use column {name!r}, pass `id={name!r}`. If not: {advice}"
        return advice

    def _rank(self, position: int) -> tuple[bool, bool]:
        return not self._has_id_name(position), self.nodes.is_named(position, names.ROW_NUMBERS)

    def _has_id_name(self, position: int) -> bool:
        if self.nodes.is_named(position, names.ROW_NUMBERS):
            return False
        return names.is_identifier(str(self.nodes.name(position))) or self.nodes.is_named(position, _NAMES_OF_THINGS)

    def _share_found(self, position: int, edges: Table, ends: Sequence[int]) -> float:
        """Take the two columns with most of this candidate's values as the ends, and give the worse one's share."""
        shares = sorted(self._hold(position, edges.text(end)).true_count / len(edges) for end in ends)
        return min(shares[-2:], default=0)

    def _hold(self, position: int, cells: pa.Array) -> pa.BooleanArray:
        cells, ids = canonical(cells), canonical(self.nodes.text(position))
        used = ids.filter(pc.is_in(ids, cells))  # This way round, only the few cells go into a hash table.
        return pc.and_(pc.is_in(cells, used), pc.not_equal(cells, ""))


def _loosely(text: pa.Array) -> pa.Array:
    """Without what spreadsheets and people change: case, leading zeros, and the marks that group digits."""
    return pc.replace_substring_regex(pc.utf8_lower(pc.utf8_normalize(text, "NFKC")), "^0+|[ .,]", "")
