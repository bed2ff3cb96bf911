"""Tables in text files, as people save them: any separator, with comments, titles and a header or without."""

import io
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice, repeat

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sgc_dgl.questions import Choice, Question
from sgc_dgl.tables.cells import listing
from sgc_dgl.tables.files.dialect import HEAD_ROWS, SEPARATORS, Dialect, Rows
from sgc_dgl.tables.files.header import Clues, Row, find_header, usual
from sgc_dgl.tables.layout import Options
from sgc_dgl.tables.table import Blocks, Source, Table

BLOCK_CHARACTERS = 1 << 22  # A block stays in the processor's cache from its bytes to its node numbers.
CHARACTERS_PER_COLUMN = 1 << 14  # Wide tables take larger blocks, as each column of each block has a fixed cost.
MAX_ROW_CHARACTERS = 1 << 24


class TextFile:
    """A text file of "edges" or of "nodes", and what the user said about it."""

    def __init__(self, path: str, role: str, options: Options) -> None:
        self.path, self.role, self.options = path, role, options
        self.header: int | None = getattr(options, f"{role}_header")  # the row of the column names, or 0 for none

    def open(self, clues: Clues) -> Blocks:
        text = self._start()
        dialect = Dialect(self.path, self._separator(text), clues.id_marks, of_edges=self.role == "edges")
        head = dialect.head(text, HEAD_ROWS + (self.header or 0))
        if not head:
            raise ValueError(f"{self.path} holds no {self.role}. Export it again.")
        last_above = find_header(self.path, self.role, head, clues) if self.header is None else self.header
        above = [row for row in head if row.number <= last_above]
        below = head[len(above) :]
        if not below:
            problem = f"{self.path} holds no {self.role} below its header, row {last_above}. Export it again."
            raise Question(problem, self._header_is(0, f"if that row is one of the {self.role}"))

        lengths = [len(row.cells) for row in below]
        header = self._header(dialect, clues, above, text.split("\n")[: below[0].number - 1], max(lengths))
        names = None if header is None else _names(header, below)
        width = max(lengths) if dialect.separator == "space" else usual(lengths)  # Spaces cannot mark an empty cell.
        width = len(names) if names else width

        empty = Table(
            [Source(self.path, dialect.separator)], names, [pa.chunked_array([], pa.string())] * width, np.arange(0)
        )
        has_known_names = header is not None and clues.count_names(header) > 0
        if titles := [row.number for row in above if row is not header]:
            empty.note(f"skipped the title above the table (row {listing(titles)}).")
        if self.header is None and header and not has_known_names:
            empty.note(f"took {listing(header.cells)} to be the header.", self._header_is(0, "if it is not"))
        if self.header is None and below[0].number == 1 and below[0].counts_columns:
            empty.note(f"took row 1 to be one of the {self.role}.", self._header_is(1, "if it is a header"))

        def load(block: str, line: int) -> Table:
            table = _as_table(empty, dialect.cut(block, usual(lengths), line))
            return _without_headers(table) if has_known_names else table

        size = np.clip(width * CHARACTERS_PER_COLUMN, BLOCK_CHARACTERS, 16 * BLOCK_CHARACTERS)
        return Blocks(partial(self._loaders, load, below[0].number, int(size)))

    def _header_is(self, row: int, when: str) -> Choice:
        return Choice(when, **{f"{self.role}_header": row})

    def _separator(self, text: str) -> str:
        if text.startswith("% bip") and not self.options.bipartite:
            raise Question(f"{self.path} has two kinds of node (% bip).", Choice(bipartite=True))
        given = getattr(self.options, keyword := f"{self.role}_separator")
        for name, mark in SEPARATORS.items():
            if given in (name, mark):
                return name
        if given is not None:
            raise Question(f"There is no separator {given!r}.", *(Choice(**{keyword: name}) for name in SEPARATORS))
        is_konect = text.startswith(("% sym", "% asym", "% bip"))  # It mixes spaces and tabs.
        return "space" if is_konect else Dialect.sniff(self.path, text, of_edges=self.role == "edges")

    def _header(self, dialect: Dialect, clues: Clues, above: list[Row], lines: list[str], width: int) -> Row | None:
        """The last row above the data, unless it is a title, or else a comment there, as `numpy.savetxt` writes it."""
        for row in above[-1:]:
            is_title = row.filled < min(width, 2) or (dialect.separator == "space" and row.filled > width)
            if row.number == self.header or not is_title or (clues.count_names(row) and row.filled <= width + 1):
                return row
        if lines and self.header != 0 and lines[-1].count('"') % 2 == 0:
            for row in dialect.head(lines[-1].lstrip("#% \t") + "\n"):
                if len(row.cells) == width and (self.header == len(lines) or clues.count_names(row)):
                    return Row(len(lines), row.cells)
        return None

    def _start(self) -> str:
        """Enough of the file to judge its shape by, however long its comments or its rows are."""
        blocks, n_rows, size = [], -(self.header or 0), 0
        for block in self._blocks(size=1 << 12):
            blocks.append(block)
            n_rows += len(re.findall("^[^#%\n]|^.[^#% ]", block, re.MULTILINE))
            size += len(block)
            if n_rows >= (HEAD_ROWS if size < BLOCK_CHARACTERS else 5):
                break
        return "".join(blocks)

    def _loaders(self, load: Callable[[str, int], Table], line: int, size: int) -> Iterator[Callable[[], Table]]:
        for block in self._blocks(size, skip=line - 1):
            yield partial(load, block, line)
            line += int(np.count_nonzero(np.frombuffer(block.encode(), np.uint8) == ord("\n")))

    def _blocks(self, size: int, skip: int = 0) -> Iterator[str]:
        """The text below `skip` lines, about `size` characters at a time, each up to a line's end outside quotes."""
        try:
            with io.TextIOWrapper(pa.input_stream(self.path), self.options.encoding) as stream:
                lines = iter(partial(stream.readline, MAX_ROW_CHARACTERS), "")
                list(islice(lines, skip))
                sizes = chain([size // 4], repeat(size))  # The first block is also loaded alone, as a sample.
                while start := stream.read(next(sizes)):
                    parts, n_quotes = [start], start.count('"') if '"' in start else 0
                    for line in islice(lines, 10_000):
                        if len(line) == MAX_ROW_CHARACTERS:
                            raise ValueError(f"{self.path} has a row of over {len(line):,} characters. Is it a table?")
                        parts.append(line)
                        n_quotes += line.count('"')
                        if n_quotes % 2 == 0:
                            break
                    block = "".join(parts).removeprefix("\ufeff")
                    yield block if block.endswith("\n") else block + "\n"
        except (LookupError, UnicodeError):
            problem = f"{self.path} is not {self.options.encoding} text. Save it as CSV in UTF-8, or name its encoding."
            choices = Choice("if it is from Excel", encoding="cp1252"), Choice(encoding="utf-16")
            raise Question(problem, *choices) from None
        except OSError as error:
            raise ValueError(f"{self.path} cannot be read ({error}). Copy or compress it again.") from None


def _names(header: Row, below: list[Row]) -> list[str]:
    """A name for each column. R's `write.table` gives none to its first column, of row names."""
    names = header.cells
    reach = max(position + 1 for row in below for position, cell in enumerate(row.cells) if cell)
    if reach == usual(len(row.cells) for row in below) == len(names) + 1:
        return ["", *names]
    while len(names) > reach and not names[-1]:  # A separator ends each row.
        names = names[:-1]
    return names


def _as_table(empty: Table, groups: list[Rows]) -> Table:
    """Rows of any length in the columns of `empty`. The cells that a short row lacks are null."""
    parts = []
    for columns, numbers in groups:
        lacking = [pa.chunked_array([pa.nulls(len(numbers), pa.string())])] * (empty.width - len(columns))
        parts.append(replace(empty, columns=columns[: empty.width] + lacking, rows=numbers))
        for surplus in columns[empty.width :]:
            if (index := pc.index(pc.not_equal(surplus, ""), True).as_py()) >= 0:
                raise parts[-1].error(
                    index,
                    f"there are {len(columns)} cells, but the table has {empty.width} columns. "
                    f"Put quotes around a cell that holds a {empty.separator}; start a comment with '# '.",
                )
    table = Table.of_blocks(parts)
    return table if len(parts) == 1 else table[np.argsort(table.rows)]


def _without_headers(table: Table) -> Table:
    """The header recurs where several files were joined."""
    if not table.names or not pc.any(pc.equal(table.columns[0], table.names[0])).as_py():
        return table
    are_names = [pc.equal(table.text(position), name) for position, name in enumerate(table.names)]
    return table[np.flatnonzero(~np.all(are_names, axis=0))]
