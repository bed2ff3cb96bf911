"""The form that every file is given: columns of cells, which know their file and their rows."""

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sgc_dgl.learning.columns.numbers import parse_numbers
from sgc_dgl.progress import progress_bar
from sgc_dgl.tables.cells import as_text, is_text, listing
from sgc_dgl.tables.names import plain, spellings

Column = str | int  # a name, or a position: 0 is the first and -1 the last
Result = TypeVar("Result")
BLOCK_ROWS = 1 << 16


@dataclass
class Table:
    path: str
    names: list[str] | None  # None without a header
    columns: list[pa.ChunkedArray]
    rows: NDArray[np.int64]  # for messages: lines of a text file, and else 1, 2, 3...
    separator: str | None = None  # of a text file
    notes: list[str] = field(default_factory=list)  # shared by all parts of one file

    @classmethod
    def of(cls, path: str, columns: Sequence[pa.Array], names: list[str] | None) -> "Table":
        if not columns or not len(columns[0]):
            raise ValueError(f"{path} holds no rows. Export it again.")
        chunked = [pa.chunked_array([cells]) if isinstance(cells, pa.Array) else cells for cells in columns]
        return cls(path, names, chunked, np.arange(len(columns[0])) + 1)

    @classmethod
    def join(cls, blocks: Sequence["Table"]) -> "Table":
        parts = [pa.table(block.columns, [""] * block.width) for block in blocks]
        columns = pa.concat_tables(parts).columns
        return replace(blocks[0], columns=columns, rows=np.concatenate([block.rows for block in blocks]))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: slice | NDArray[np.int64]) -> "Table":
        columns = [cells[rows] if isinstance(rows, slice) else cells.take(rows) for cells in self.columns]
        return replace(self, columns=columns, rows=self.rows[rows])

    @property
    def width(self) -> int:
        return len(self.columns)

    def text(self, position: int, first: int | None = None) -> pa.Array:
        """A column, or its `first` cells, as text. One of lists, structs or pictures has no such form, and is empty."""
        cells = self.columns[position].slice(0, first)
        try:
            return as_text(cells)
        except pa.ArrowException:
            if is_text(cells):
                raise ValueError(f"{self.path}: column {self.name(position)!r} holds over 2 GB. Shorten it.") from None
            return pa.repeat("", len(cells))

    def name(self, position: int) -> Column:
        """What to pass for a keyword to mean this column."""
        return self.names[position] if self.names and self.names[position] else position

    def is_nearly_distinct(self, position: int) -> bool:
        glances = (self.text(position, first) for first in (100, 10_000, None))  # The first two rule out most columns.
        return all(pc.count_distinct(text).as_py() >= 0.8 * len(text) for text in glances)

    def counts_rows(self, position: int) -> bool:
        numbers = parse_numbers(self.text(position))
        return numbers[0] in (0, 1) and bool((np.diff(numbers) == 1).all())

    def is_named(self, position: int, names: Collection[str]) -> bool:
        return self.names is not None and not spellings(self.names[position]).isdisjoint(names)

    def named(self, *names: str) -> int | None:
        """The column with the first of `names` that there is. Case and punctuation only settle a tie."""
        for name in names:
            found = self._positions.get(plain(name), [])
            found = [position for position in found if self.name(position) == name] or found
            if len(found) > 1:
                raise ValueError(f"{self.path} has more than one column named {name!r}. Rename or delete the others.")
            if found:
                return found[0]
        return None

    def find(self, column: Column, keyword: str) -> int:
        """The position of the column that the user gave for `keyword`."""
        if isinstance(column, str) and (position := self.named(column)) is not None:
            return position
        if is_position(column) and -self.width <= int(column) < self.width:
            return int(column) % self.width
        there = f"its columns are {listing(self.names, most=20)}" if self.names else "it has no header"
        raise ValueError(
            f"{self.path} has no column {column!r}: {there}. "
            f"Give `{keyword}=` a name or a position, from 0 to {self.width - 1} (or -1 for the last)."
        )

    def error(self, index: int | np.integer, problem: str) -> ValueError:
        return ValueError(f"{self.path}, row {self.rows[index]}: {problem}")

    def note(self, remark: str) -> None:
        self.notes.append(f"{self.path}: {remark}")

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions = defaultdict(list)
        for position, name in enumerate(self.names or ()):
            for spelling in spellings(name):
                positions[spelling].append(position)
        return positions


@dataclass(frozen=True)
class Blocks:
    """A table that is loaded a block of rows at a time, so that a long edge list need not fit in memory."""

    loaders: Callable[[], Iterable[Callable[[], Table]]]

    @classmethod
    def of(cls, table: Table) -> "Blocks":
        slices = [slice(start, start + BLOCK_ROWS) for start in range(0, len(table), BLOCK_ROWS)]
        return cls(lambda: [partial(table.__getitem__, rows) for rows in slices])

    def first(self) -> Table:
        return next(iter(self.loaders()))()

    def whole(self) -> Table:
        table = Table.join(self.map(lambda block: block))
        for position in range(table.width):  # one at a time, so that memory never holds two whole tables
            table.columns[position] = pa.table([table.columns[position]], [""]).combine_chunks()[0]
        return table

    def map(self, function: Callable[[Table], Result]) -> list[Result]:
        """Load each block and apply `function`, on all cores."""

        def results(pool: ThreadPoolExecutor) -> Iterator[Result]:
            running: deque[Future[Result]] = deque()
            for loader in self.loaders():
                running.append(pool.submit(lambda load: function(load()), loader))
                if len(running) > 2 * pa.cpu_count():
                    yield running.popleft().result()
            yield from (future.result() for future in running)

        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            return list(progress_bar("Reading", results(pool), unit=" blocks"))


def is_position(column: Column) -> bool:
    return str(column).removeprefix("-").isdecimal()
