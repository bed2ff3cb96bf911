"""A table from any file: its column names, a glance at its first rows, and all its rows, a block at a time."""

import unicodedata
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sgc_dgl.progress import progress_bar

Column = str | int
T = TypeVar("T")

HEAD_ROWS = 50
SEPARATORS = {"tab": "\t", "semicolon": ";", "comma": ",", "bar": "|", "space": " "}  # On a tie, the earlier wins.


class Block(NamedTuple):
    """Some rows of a table. Messages name them by `rows`: line numbers in a text file, and else 1, 2, 3..."""

    cells: pa.Table
    rows: NDArray[np.int64]

    @classmethod
    def join(cls, blocks: Sequence["Block"]) -> "Block":
        return cls(pa.concat_tables(block.cells for block in blocks), np.concatenate([block.rows for block in blocks]))


@dataclass
class Table:
    path: str
    role: str  # "edges" or "nodes", as in the flags
    names: list[str] | None  # None without a header
    head: list[list[str]]  # the first rows below the header, all equally long
    loaders: Iterable[Callable[[], Block]]
    separator: str | None = None  # a key of SEPARATORS, for a text file
    first_row: int = 1
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, path: str, role: str, columns: Sequence[pa.Array], names: list[str] | None) -> "Table":
        """Wrap columns that are already in memory."""
        cells = pa.table(list(columns), names=[str(position) for position in range(len(columns))])
        if not len(cells):
            raise ValueError(f"{path} holds no {role}. Export it again.")
        head = [list(row) for row in zip(*(as_text(column[:HEAD_ROWS]).to_pylist() for column in columns), strict=True)]
        size = 1 << 16

        def load(start: int) -> Block:
            return Block(cells.slice(start, size), np.arange(start, min(start + size, len(cells))) + 1)

        return cls(path, role, names, head, [partial(load, start) for start in range(0, len(cells), size)])

    @property
    def width(self) -> int:
        return len(self.head[0])

    def map(self, function: Callable[[Block], T]) -> list[T]:
        """Load each block and apply `function`, on all cores, with few blocks in memory. A table is read once."""

        def results(pool: ThreadPoolExecutor) -> Iterator[T]:
            running: deque[Future[T]] = deque()
            for loader in self.loaders:
                running.append(pool.submit(lambda load: function(load()), loader))
                if len(running) > 2 * pa.cpu_count():
                    yield running.popleft().result()
            yield from (future.result() for future in running)

        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            return list(progress_bar(f"Reading {self.role}", results(pool), unit=" blocks"))

    def named(self, *names: str) -> int | None:
        """The position of the column with the first of `names` that there is. Letter case only settles a tie."""
        for name in names:
            found = self._positions.get(fold(name), [])
            exact = [position for position in found if self.names and self.names[position] == name]
            if len(exact or found) > 1:
                raise ValueError(f"{self.path} has more than one column named {name!r}. Rename or delete the others.")
            if found:
                return (exact or found)[0]
        return None

    def find(self, column: Column, flag: str) -> int:
        """The position of a column given by name or by position, where 0 is the first and -1 the last."""
        position = self.named(column) if isinstance(column, str) else None
        if position is not None:
            return position
        if is_position(column) and -self.width <= int(column) < self.width:
            return int(column) % self.width
        if self.names:
            there = f"its columns are {listing(map(repr, self.names))}. Give {flag} one of these or a position"
        else:
            there = f"it has no header. Give {flag} a position"
        way_out = f"{there}, from 0 to {self.width - 1} (or -1 for the last).{self.other_readings}"
        raise ValueError(f"{self.path} has no column {column!r}: {way_out}")

    def flag_value(self, position: int) -> str:
        """What to type after a flag to mean this column."""
        return repr(self.names[position]) if self.names and self.names[position] else str(position)

    def error(self, row: int, problem: str) -> ValueError:
        """A fault in one row. One in the very first row may mean that the table's shape was misjudged."""
        return ValueError(f"{self.path}, row {row}: {problem}{self.other_readings if row == self.first_row else ''}")

    @property
    def other_readings(self) -> str:
        if self.separator is None:
            return ""
        return (
            f" The rows were taken to start at row {self.first_row}, separated by {self.separator}s; "
            f"--{self.role}-header ROW and --{self.role}-separator change that."
        )

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(self.names or ()):
            positions.setdefault(fold(name), []).append(position)
        return positions


def is_position(column: Column) -> bool:
    return str(column).removeprefix("-").isdecimal()


def fold(name: str) -> str:
    """The form in which two spellings of a name are equal."""
    return unicodedata.normalize("NFKC", name).strip().casefold()


def as_text(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Cells as one array of text, where a missing value is empty and the number 3.0 is `3`."""
    if pa.types.is_floating(cells.type):
        cells = pc.cast(cells, pa.float64())
        whole = pc.and_(pc.equal(cells, pc.floor(cells)), pc.less(pc.abs(cells), 2.0**63))
        digits = pc.cast(pc.cast(cells, pa.int64(), safe=False), pa.string())
        cells = pc.if_else(whole, digits, pc.if_else(pc.is_nan(cells), "", pc.cast(cells, pa.string())))
    cells = pc.cast(cells, pa.string())
    if isinstance(cells, pa.ChunkedArray):
        cells = cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks()
    return cells.fill_null("") if cells.null_count else cells


def composed(text: pa.Array) -> pa.Array:
    """Text with each accent joined to its letter (NFC), so that what looks equal is equal."""
    if pc.all(pc.string_is_ascii(text)).as_py():
        return text
    return pa.array([unicodedata.normalize("NFC", cell) for cell in text.to_pylist()], pa.string())


def listing(items: Iterable[str], most: int = 8) -> str:
    """A few items for a message."""
    shown = [item if len(item) <= 60 else f"{item[:57]}..." for item in items]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")
