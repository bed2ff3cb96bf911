"""Finding the header: the row that is unlike those below it."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from sgc_dgl.learning.columns.numbers import MISSING, are_numbers
from sgc_dgl.questions import Choice, Question
from sgc_dgl.tables.cells import fold, listing
from sgc_dgl.tables.files.tidy import COMMENT_MARKS
from sgc_dgl.tables.names import spellings

_COLUMNS_JUDGED = 100  # at each end of a wide table


class Row(NamedTuple):
    number: int
    cells: list[str]

    @property
    def filled(self) -> int:
        """The cells that hold something. The first counts in any case, as pandas leaves it empty in a header."""
        return len(self.cells) - self.cells[1:].count("")

    @property
    def counts_columns(self) -> bool:
        """Whether this is `0,1,2` or `,0,1`, as pandas names columns that have no names."""
        cells = self.cells if self.cells[0] else self.cells[1:]
        return len(self.cells) > 1 and all(cell == str(position) for position, cell in enumerate(cells))


@dataclass(frozen=True)
class Clues:
    """What is known about a table before it is opened."""

    names: set[str]  # plain names that give a header away
    ids_among: Callable[[pa.Array], set[str]] = lambda _: set()  # For edges: which of some cells are nodes' ids?
    id_marks: str = COMMENT_MARKS

    def count_names(self, row: Row) -> int:
        return sum(not self.names.isdisjoint(spellings(cell)) for cell in _judged(row.cells))


def usual(counts: Iterable[int]) -> int:
    """The commonest count, and the larger on a tie."""
    return max(Counter(counts).items(), key=lambda item: item[::-1], default=(0, 0))[0]


def find_header(path: str, role: str, head: list[Row], clues: Clues) -> int:
    """The number of the last row above the data, which is the header or a title, or 0."""
    if clues.count_names(head[0]) == len(head[0].cells) >= max(2, usual(len(row.cells) for row in head)):
        return head[0].number
    cells = pa.array({cell for row in head for cell in _judged(row.cells)}, pa.string())
    ids = clues.ids_among(cells)
    values = ids | set(pc.filter(cells, are_numbers(cells)).to_pylist())

    lower = head[len(head) // 2 :]
    width, filled = usual(len(row.cells) for row in lower), usual(row.filled for row in lower)
    fitting = [row for row in head if 2 * row.filled > filled and len(row.cells) >= width - 1] or head
    first, *below = fitting
    columns = [[row.cells[i] for row in below if i < len(row.cells)] for i in _judged(list(range(width)))]
    holds_values = [_is_mostly(column[len(column) // 2 :] if len(column) > 9 else column, values) for column in columns]

    def above_values(row: Row) -> list[str]:
        padded = _judged((row.cells + [""] * width)[:width])
        return [cell for cell, holds in zip(padded, holds_values, strict=True) if holds]

    for row in fitting[:10]:
        stands_out = any(holds_values) and values.isdisjoint(above_values(row))
        is_no_edge = ids.isdisjoint(row.cells)
        if (count := clues.count_names(row)) > 1 or (count and is_no_edge and (row is first or stands_out)):
            return row.number
    if first.counts_columns and (not first.cells[0] or (ids and "0" not in ids)):
        return first.number

    words = [cell for cell in above_values(first) if cell not in values and fold(cell) not in MISSING]
    recurs = any(cell and cell in column for cell, column in zip(_judged(first.cells), columns, strict=False))
    if not any(holds_values):
        is_header = not recurs and not _is_like(first, below) and values.isdisjoint(first.cells[:1])
    elif not words or (values.isdisjoint(above_values(first)) and not recurs):
        is_header = bool(words)
    elif ids or words == first.cells[:1]:  # An edge may name an unknown node, and ids may mix numbers and text.
        is_header = False
    else:
        problem = f"{path}, row {first.number}: {listing(words[:1])} stands in a column of numbers."
        key = f"{role}_header"
        raise Question(
            problem, Choice("if this row is the header", **{key: first.number}), Choice("if not", **{key: 0})
        )
    if is_header:
        return first.number
    above = head[: head.index(first)]
    are_titles = all(values.isdisjoint(row.cells) and (len(row.cells) != width or width > 2) for row in above)
    return above[-1].number if above and are_titles else 0


def _is_mostly(column: list[str], values: set[str]) -> bool:
    present = [cell for cell in column if cell in values or fold(cell) not in MISSING]
    return 2 * sum(cell in values for cell in present) > len(present)


def _is_like(first: Row, below: list[Row]) -> bool:
    """Whether a row of text among rows of text is one of them: it has an empty cell, or one like `u17` above `u4`."""

    def shapes(row: Row) -> set[str]:
        return {"@" if re.search("@|://", cell) else re.sub(r"\d+", "0", cell) for cell in row.cells[:2]}

    has_gap = any(fold(cell) in MISSING for cell in first.cells[1:2])
    return not below or has_gap or any(shapes(first) & shapes(row) for row in below)


def _judged(cells: list) -> list:
    return cells if len(cells) <= 2 * _COLUMNS_JUDGED else cells[:_COLUMNS_JUDGED] + cells[-_COLUMNS_JUDGED:]
