"""Tables in text files, as people save them: any separator, with comments, titles and a header or without."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice

import numpy as np
import pyarrow as pa

from sgc_dgl.tables.lines import Dialect, Row, usual
from sgc_dgl.tables.table import HEAD_ROWS, SEPARATORS, Block, Table, fold, listing

BLOCK_CHARACTERS = 1 << 22  # A block stays in the processor's cache from its bytes to its node numbers.
CHARACTERS_PER_COLUMN = 1 << 14  # Wide tables take larger blocks, as each column of each block has a fixed cost.
MAX_ROW_CHARACTERS = 1 << 24
MAX_COLUMNS = 200_000


@dataclass(frozen=True)
class TextFile:
    """A text file and what the user said about it."""

    path: str
    role: str
    header: int | None = None  # the row of the column names, or 0 for none
    separator: str | None = None
    encoding: str = "utf-8"

    def read(self, find_header: Callable[[list[Row]], int], hash_ids: bool, known_names: set[str]) -> Table:
        """Open the table. `find_header` gives the number of the last row above the data, or 0."""
        stream = self._open()
        text = self._next_block(stream, BLOCK_CHARACTERS)
        dialect = self._dialect(text, hash_ids)
        # Long comments or very wide rows can leave too few rows to judge the table's shape by.
        while len(list(islice(dialect.rows(text), 5))) < 5 and (more := self._next_block(stream, len(text))):
            text += more
            dialect = self._dialect(text, hash_ids)
        head = list(islice(dialect.rows(text), HEAD_ROWS + (self.header or 0)))
        if not head:
            raise ValueError(f"{self.path} holds no {self.role}. Export it again.")
        last_above = find_header(head) if self.header is None else self.header
        below = [row for row in head if row.number > last_above]
        if not below:
            raise ValueError(
                f"{self.path} holds no {self.role} below its header, row {last_above}. Export it again or, if that "
                f"row is one of the {self.role}, pass --{self.role}-header 0."
            )
        *lines_above, text = text.split("\n", below[0].number - 1)
        above = [row for row in head if row.number <= last_above]
        lengths = [len(row.cells) for row in below]
        width = max(lengths) if dialect.separator == "space" else usual(lengths)  # Spaces cannot mark an empty cell.
        header = self._header(dialect, above, lines_above, width, known_names)
        width = max(usual(lengths), len(header.cells)) if header else width
        if width > MAX_COLUMNS:
            raise ValueError(
                f"{self.path} has {width:,} columns, and the most is {MAX_COLUMNS:,}. "
                "Save the features as .npy or .npz, and pass them with --features."
            )

        def padded(row: Row) -> list[str]:
            return (row.cells + [""] * width)[:width]

        table = Table(
            self.path,
            self.role,
            names=padded(header) if header else None,
            head=[padded(row) for row in below],
            loaders=self._loaders(stream, dialect, text, below[0].number, width),
            separator=dialect.separator,
            first_row=below[0].number,
        )
        if titles := [str(row.number) for row in above if row is not header]:
            table.notes.append(f"{self.path}: skipped the title above the table (row {listing(titles)}).")
        return table

    def _header(
        self, dialect: Dialect, above: list[Row], lines_above: list[str], width: int, known_names: set[str]
    ) -> Row | None:
        """The last row above the data, unless it is a title, or else a comment there, as `numpy.savetxt` writes it."""

        def is_known(row: Row) -> bool:
            return row.number == self.header or not known_names.isdisjoint(map(fold, row.cells))

        for row in above[-1:]:
            is_sentence = dialect.separator == "space" and row.filled > width + is_known(row)
            if row.number == self.header or not (row.filled < min(width, 2) or is_sentence):
                return row
        for line in lines_above[-1:] if self.header != 0 else ():
            for row in dialect.rows(line.lstrip("# \t"), len(lines_above)):
                if len(row.cells) == width and is_known(row):
                    return row
        return None

    def _open(self) -> io.TextIOWrapper:
        try:
            return io.TextIOWrapper(pa.input_stream(self.path, compression="detect"), self.encoding)
        except LookupError:
            raise ValueError(f"--encoding must be a name such as cp1252 or utf-16, but is {self.encoding!r}.") from None

    def _dialect(self, text: str, hash_ids: bool) -> Dialect:
        if self.separator is None:
            return Dialect.sniff(self.path, text, hash_ids)
        for name, mark in SEPARATORS.items():
            if self.separator in (name, mark):
                return Dialect(self.path, name, hash_ids)
        raise ValueError(f"--{self.role}-separator must be one of {listing(SEPARATORS)}, but is {self.separator!r}.")

    def _loaders(
        self, stream: io.TextIOWrapper, dialect: Dialect, first: str, start: int, width: int
    ) -> Iterator[Callable[[], Block]]:
        size = min(max(BLOCK_CHARACTERS, width * CHARACTERS_PER_COLUMN), 16 * BLOCK_CHARACTERS)
        with stream:
            first += self._next_block(stream, max(size - BLOCK_CHARACTERS, 0))
            for text in chain([first], iter(partial(self._next_block, stream, size), "")):
                n_breaks = int(np.count_nonzero(np.frombuffer(text.encode(), np.uint8) == ord("\n")))
                yield partial(dialect.block, text, start, n_breaks + (text[-1] != "\n"), width)
                start += n_breaks

    def _next_block(self, stream: io.TextIOWrapper, size: int) -> str:
        """About `size` characters, up to the end of a line that is not inside quotes."""
        try:
            lines = [stream.read(size), stream.readline(MAX_ROW_CHARACTERS)]
            n_quotes = sum(part.count('"') for part in lines if '"' in part)
            while n_quotes % 2 and lines[-1] and len(lines) < 1000:
                lines.append(stream.readline(MAX_ROW_CHARACTERS))
                n_quotes += lines[-1].count('"')
        except UnicodeError:
            raise ValueError(
                f"{self.path} is not {self.encoding} text. Save it as CSV in UTF-8, or name its encoding, "
                "as in --encoding cp1252 or --encoding utf-16."
            ) from None
        except OSError as error:
            raise ValueError(f"{self.path} cannot be read ({error}). Copy or compress it again.") from None
        if any(len(line) == MAX_ROW_CHARACTERS for line in lines[1:]):
            raise ValueError(f"{self.path} has a row of over {MAX_ROW_CHARACTERS:,} characters. Is it a table?")
        return "".join(lines).removeprefix("\ufeff")
