"""The id is the column of the node table whose values the edges use."""

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from sgc_dgl.questions import Choice, Question
from sgc_dgl.tables import names
from sgc_dgl.tables.cells import canonical, has_fractions
from sgc_dgl.tables.files.header import Clues
from sgc_dgl.tables.files.tidy import COMMENT_MARKS
from sgc_dgl.tables.layout import Options
from sgc_dgl.tables.roles.ends import end_candidates
from sgc_dgl.tables.roles.nodes import positions_now
from sgc_dgl.tables.table import Table

_NAMES_OF_THINGS = ("name", "key", "user", "username", "account", "paper", "page")


@dataclass(frozen=True)
class IdCandidates:
    """The columns of a node table that could be its id."""

    nodes: Table
    positions: list[int]

    @classmethod
    def of(cls, nodes: Table, options: Options, is_first: bool) -> "IdCandidates":
        """The columns without repeats. The first, and one that is named id, stay to have their repeats refused.

        The user's columns are sought in the joined table later. Here only the first table must have `id`.
        """
        if options.id is not None and (is_first or nodes.position(options.id) is not None):
            return cls(nodes, [nodes.find(options.id, "id")])
        if options.like and (known := positions_now(nodes, options.like).get(options.like.columns.id)) is not None:
            return cls(nodes, [known])
        ignored = set(map(nodes.position, options.ignore))
        free = [position for position in range(nodes.width) if position not in ignored] or [0]
        label = nodes.position(options.label)
        if label is not None and nodes.width == 1:
            raise Question(f"{nodes.path} has one column, and so no ids. Add a column of the ids that the edges use.")
        free = [position for position in free if position != label or nodes.is_named(position, names.IDS)] or free
        first = next((position for position in free if not nodes.is_named(position, names.ROW_NUMBERS)), free[0])

        def could_be_id(position: int) -> bool:
            if position == first or nodes.is_named(position, names.IDS):
                return True
            return not has_fractions(nodes.text(position, 100)) and nodes.is_nearly_distinct(position)

        return cls(nodes, list(filter(could_be_id, free)))

    def choose(self, edges: Table, options: Options) -> int:
        """The candidate that the first rows of the `edges` use."""
        nodes, ends = self.nodes, end_candidates(edges, options)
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
                problem = f"the edges may use the ids in column {one!r} or those in column {another!r}."
                raise Question(f"{nodes.path}: {problem}", Choice(id=one), Choice(id=another))
        return best

    def hold(self, position: int, cells: pa.Array) -> pa.BooleanArray:
        cells, ids = canonical(cells), canonical(self.nodes.text(position))
        used = ids.filter(pc.is_in(ids, cells))  # This way round, only the few cells go into a hash table.
        return pc.and_(pc.is_in(cells, used), pc.not_equal(cells, ""))

    def _rank(self, position: int) -> tuple[bool, bool]:
        return not self._has_id_name(position), self.nodes.is_named(position, names.ROW_NUMBERS)

    def _has_id_name(self, position: int) -> bool:
        return names.is_identifier(str(self.nodes.name(position))) or self.nodes.is_named(position, _NAMES_OF_THINGS)

    def _share_found(self, position: int, edges: Table, ends: Sequence[int]) -> float:
        """The mean share of this candidate's values in the two columns that have the most."""
        shares = sorted(self.hold(position, edges.text(end)).true_count / len(edges) for end in ends)
        return sum(shares[-2:]) / 2


def edge_clues(candidates: Sequence[IdCandidates], options: Options) -> Clues:
    """What tells an edge list's header, and its comments, from its edges."""
    given = names.plain_names(
        [*names.SOURCES, *names.TARGETS, "weight", options.source, options.target, options.weight]
    )
    if not candidates:
        return Clues(given)
    columns = [(each, position) for each in candidates for position in each.positions]

    def ids_among(cells: pa.Array) -> set[str]:
        return {cell for each, position in columns for cell in cells.filter(each.hold(position, cells)).to_pylist()}

    def may_start_an_id(mark: str) -> bool:
        return any(pc.starts_with(each.nodes.text(position), mark).true_count for each, position in columns)

    return Clues(given, ids_among, "".join(filter(may_start_an_id, COMMENT_MARKS)))
