"""The form that every file is given: columns of cells, which know their file and their rows."""

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sgc_dgl.learning.columns.numbers import parse_numbers
from sgc_dgl.progress import progress_bar
from sgc_dgl.questions import Advice, Choice, Question
from sgc_dgl.tables.cells import as_text, is_text, listing
from sgc_dgl.tables.names import ROW_NUMBERS, plain, spellings

Column = str | int  # a name, or a position: 0 is the first and -1 the last
Result = TypeVar("Result")
BLOCK_ROWS = 1 << 16
SAMPLE_EDGES = 20_000  # The roles of an edge list's columns are decided from these.
ROWS_PER_FILE = 1 << 40  # In a table of several files, the row numbers of each start this far from the last's.


@dataclass(eq=False)
class Source:
    """A file, or a DataFrame."""

    path: str
    separator: str | None = None  # of a text file
    marks: set[str] = field(default_factory=set)  # the decimal marks that its first numbers need
    notes: list[Advice] = field(default_factory=list)

    @property
    def usual_decimal(self) -> str:
        return "," if self.separator == "semicolon" else "."


@dataclass
class Table:
    sources: list[Source]
    names: list[str] | None  # None without a header
    columns: list[pa.ChunkedArray]
    rows: NDArray[np.int64]  # for messages: lines of a text file, and else 1, 2, 3...
    origins: dict[int, NDArray[np.int64]] = field(default_factory=dict)  # the `rows` of columns that were joined on
    first_position: int = 0  # What the user counts from. A DataFrame's index stands before it.

    @classmethod
    def of(cls, path: str, columns: Sequence[pa.Array], names: list[str] | None) -> "Table":
        if not columns or not len(columns[0]):
            raise ValueError(f"{path} holds no rows. Export it again.")
        chunked = [pa.chunked_array([cells]) if isinstance(cells, pa.Array) else cells for cells in columns]
        return cls([Source(path)], names, chunked, np.arange(len(columns[0])) + 1)

    @classmethod
    def of_blocks(cls, blocks: Sequence["Table"]) -> "Table":
        """The parts of one file, one below the other."""
        parts = [pa.table(block.columns, [""] * block.width) for block in blocks]
        columns = pa.concat_tables(parts).columns
        return replace(blocks[0], columns=columns, rows=np.concatenate([block.rows for block in blocks]))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: slice | NDArray[np.int64]) -> "Table":
        columns = [cells[rows] if isinstance(rows, slice) else cells.take(rows) for cells in self.columns]
        origins = {position: own[rows] for position, own in self.origins.items()}
        return replace(self, columns=columns, rows=self.rows[rows], origins=origins)

    def column(self, position: int) -> "Table":
        """One column, which knows the rows that its own cells came from."""
        rows = self.origins.get(position, self.rows)
        return Table(self.sources, [str(self.name(position))], [self.columns[position]], rows)

    @property
    def path(self) -> str:
        return " and ".join(dict.fromkeys(source.path for source in self.sources))

    @property
    def separator(self) -> str | None:
        return self.sources[0].separator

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
        return self.names[position] if self.names and self.names[position] else position - self.first_position

    def is_nearly_distinct(self, position: int) -> bool:
        glances = (self.text(position, first) for first in (100, 10_000, 100_000))  # The first rules out most.
        return all(pc.count_distinct(text).as_py() >= 0.8 * len(text) for text in glances)

    def is_row_number(self, position: int, id: int) -> bool:
        """Whether a column is one that pandas or R has put before the others."""
        if position == id or self.names is None:
            return False
        is_unnamed_index = position == 0 and self.is_named(0, ROW_NUMBERS[:2])
        return is_unnamed_index or (position < id and len(self) > 2 and self.counts_rows(position))

    def counts_rows(self, position: int) -> bool:
        numbers = parse_numbers(self.text(position))
        return numbers[0] in (0, 1) and bool((np.diff(numbers) == 1).all())

    def is_named(self, position: int, names: Collection[str]) -> bool:
        return self.names is not None and not spellings(self.names[position]).isdisjoint(names)

    def named(self, *names: str) -> int | None:
        """The column with the first of `names` that there is. Case and punctuation only settle a tie."""
        for name in names:
            found = self.positions_by_name.get(plain(name), [])
            found = [position for position in found if self.name(position) == name] or found
            if len(found) > 1:
                raise ValueError(f"{self.path} has more than one column named {name!r}. Rename or delete the others.")
            if found:
                return found[0]
        return None

    def position(self, column: Column | None) -> int | None:
        """That of a column as the user gives it, if there is such a column."""
        if isinstance(column, str) and (position := self.named(column)) is not None:
            return position
        width = self.width - self.first_position
        is_in_range = column is not None and is_position(column) and -width <= int(column) < width
        return self.first_position + int(column or 0) % width if is_in_range else None

    def find(self, column: Column, keyword: str) -> int:
        """The position of the column that the user gave for `keyword`."""
        if (position := self.position(column)) is not None:
            return position
        there = f"its columns are {listing(self.names, most=20)}" if self.names else "it has no header"
        way_out = Choice("with a name or a position, where 0 is the first and -1 the last", **{keyword: ...})
        raise Question(f"{self.path} has no column {column!r}: {there}.", way_out)

    def where(self, index: int | np.integer, named: bool = False) -> str:
        """A row, with its file if there are several."""
        file, row = divmod(int(self.rows[index]), ROWS_PER_FILE)
        return f"{self.sources[file].path}, row {row}" if named or len(self.sources) > 1 else f"row {row}"

    def error(self, index: int | np.integer, problem: str, *choices: Choice) -> Question:
        return Question(f"{self.where(index, named=True)}: {problem}", *choices)

    def note(self, remark: str, *choices: Choice, named: bool = True) -> None:
        """Keep a remark, by default under the names of the files that fill the first column."""
        files = np.unique(self.rows[self.columns[0].is_valid().to_numpy()] // ROWS_PER_FILE).tolist() or [0]
        path = " and ".join(self.sources[file].path for file in files)
        self.sources[0].notes.append(Advice(f"{path}: {remark}" if named else remark, *choices))

    @contextmanager
    def locating_cells(self) -> Iterator[None]:
        """Name the row in a question about a cell of the first column."""
        try:
            yield
        except Question as doubt:
            text, cell = self.text(0), doubt.cell or ""
            row = max(pc.index(text, cell).as_py(), 0) or pc.match_substring(text, cell).to_numpy(False).argmax()
            raise self.error(row, f"in column {self.name(0)!r}, {doubt.problem}", *doubt.choices) from None

    @cached_property
    def positions_by_name(self) -> dict[str, list[int]]:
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

    @cached_property
    def sample(self) -> Table:
        first = next(iter(self.loaders()))()
        return first[np.arange(min(len(first), SAMPLE_EDGES))]  # A slice would keep the whole block in memory.

    def jobs(self, function: Callable[[Table], Result]) -> Iterator[Callable[[], Result]]:
        """For each block, loading it and applying `function`."""
        return (partial(lambda load: function(load()), loader) for loader in self.loaders())


def run_all(jobs: Iterable[Callable[[], Result]]) -> list[Result]:
    """On all cores. Only a few jobs are taken ahead, since each holds a block of text."""

    def results(pool: ThreadPoolExecutor) -> Iterator[Result]:
        running: deque[Future[Result]] = deque()
        for job in jobs:
            running.append(pool.submit(job))
            if len(running) > 2 * pa.cpu_count():
                yield running.popleft().result()
        yield from (future.result() for future in running)

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return list(progress_bar("Reading", results(pool), unit=" blocks"))


def is_position(column: Column) -> bool:
    return str(column).removeprefix("-").isdecimal()
