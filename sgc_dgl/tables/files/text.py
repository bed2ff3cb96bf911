"""Tables in text files, as people save them: any separator, with comments, titles and a header or without."""

import io
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sgc_dgl.tables.cells import listing
from sgc_dgl.tables.files.dialect import SEPARATORS, Dialect
from sgc_dgl.tables.files.header import Clues, Row, find_header, usual
from sgc_dgl.tables.table import Blocks, Table

HEAD_ROWS = 50  # The table's shape is judged by these.
BLOCK_CHARACTERS = 1 << 22  # A block stays in the processor's cache from its bytes to its node numbers.
CHARACTERS_PER_COLUMN = 1 << 14  # Wide tables take larger blocks, as each column of each block has a fixed cost.
MAX_ROW_CHARACTERS = 1 << 24
MAX_COLUMNS = 200_000


@dataclass(frozen=True)
class TextFile:
    """A text file and what the user said about it."""

    path: str
    role: str  # "edges" or "nodes", as in the keywords
    header: int | None = None  # the row of the column names, or 0 for none
    separator: str | None = None
    encoding: str = "utf-8"

    def open(self, clues: Clues) -> Blocks:
        text = self._start()
        dialect = Dialect(self.path, self._find_separator(text), clues.id_marks, self.role == "edges")
        head = _rows(dialect, text)[: HEAD_ROWS + (self.header or 0)]
        if not head:
            raise ValueError(f"{self.path} holds no {self.role}. Export it again.")
        last_above = find_header(self.path, self.role, head, clues) if self.header is None else self.header
        above = [row for row in head if row.number <= last_above]
        below = head[len(above) :]
        if not below:
            raise ValueError(
                f"{self.path} holds no {self.role} below its header, row {last_above}. Export it again or, if that "
                f"row is one of the {self.role}, pass `{self.role}_header=0`."
            )
        lengths = [len(row.cells) for row in below]
        lines = text.split("\n")[: below[0].number - 1]
        header = self._header(dialect, clues, above, lines, max(lengths))
        names = None if header is None else _names(header, below)
        width = max(lengths) if dialect.separator == "space" else usual(lengths)  # Spaces cannot mark an empty cell.
        width = len(names) if names else width
        if width > MAX_COLUMNS:
            raise ValueError(
                f"{self.path} has {width:,} columns, and the most is {MAX_COLUMNS:,}. "
                "Save the features as .npy or .npz, and pass them with `features=`."
            )

        shape = Table(self.path, names, [], np.empty(0, np.int64), dialect.separator)
        if titles := [row.number for row in above if row is not header]:
            shape.note(f"skipped the title above the table (row {listing(titles)}).")
        if header and self.header is None and not clues.count_names(header):
            shape.note(f"took {listing(header.cells)} to be the header. If not, pass `{self.role}_header=0`.")
        elif not header and self.header is None and below[0].number == 1 and below[0].counts_columns:
            shape.note(f"took row 1 to be one of the {self.role}. If it is a header, pass `{self.role}_header=1`.")
        may_recur = header is not None and (self.role == "nodes" or clues.count_names(header) > 0)
        load = partial(_load, shape, dialect, width, usual(lengths), may_recur)
        size = np.clip(width * CHARACTERS_PER_COLUMN, BLOCK_CHARACTERS, 16 * BLOCK_CHARACTERS)
        return Blocks(partial(self._loaders, load, below[0].number, int(size)))

    def _find_separator(self, text: str) -> str:
        """The separator that cuts the most rows alike. Spaces, being common, count half, and the earlier wins a tie."""
        for name, mark in SEPARATORS.items():
            if self.separator in (name, mark):
                return name
        if self.separator is not None:
            raise ValueError(f"`{self.role}_separator=` must be one of {listing(SEPARATORS)}, not {self.separator!r}.")
        if text.startswith("% bip"):
            raise ValueError(f"{self.path} numbers its two kinds of node alike (`% bip`). Give them different ids.")
        if text.startswith(("% sym", "% asym")):  # KONECT mixes spaces and tabs.
            return "space"

        def score(separator: str) -> float:
            dialect, lengths = Dialect(self.path, separator, of_edges=self.role == "edges"), []
            if SEPARATORS[separator] in text:
                with suppress(ValueError):
                    lengths = [len(row.cells) for row in _rows(dialect, text)[:HEAD_ROWS]]
            width = usual(lengths)
            alike = sum(length > 1 and abs(length - width) <= 1 for length in lengths)
            share = alike / len(lengths) if width > 1 else 0
            return share / 2 if separator == "space" else share

        best = max(SEPARATORS, key=score)
        return best if score(best) else next((name for name, mark in SEPARATORS.items() if mark in text), best)

    def _header(self, dialect: Dialect, clues: Clues, above: list[Row], lines: list[str], width: int) -> Row | None:
        """The last row above the data, unless it is a title, or else a comment there, as `numpy.savetxt` writes it."""
        for row in above[-1:]:
            is_sentence = dialect.separator == "space" and row.filled > width + bool(clues.count_names(row))
            if row.number == self.header or not (row.filled < min(width - 1, 2) or is_sentence):
                return row
        if lines and self.header != 0 and lines[-1].count('"') % 2 == 0:
            for row in _rows(dialect, lines[-1].lstrip("#% \t") + "\n"):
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
            with io.TextIOWrapper(pa.input_stream(self.path), self.encoding) as stream:
                lines = iter(partial(stream.readline, MAX_ROW_CHARACTERS), "")
                list(islice(lines, skip))
                while start := stream.read(size):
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
        except LookupError:
            raise ValueError(f"`encoding=` must be a name such as cp1252 or utf-16, not {self.encoding!r}.") from None
        except UnicodeError:
            raise ValueError(
                f"{self.path} is not {self.encoding} text. Save it as CSV in UTF-8, or name its encoding, "
                "as in `encoding='cp1252'` or `encoding='utf-16'`."
            ) from None
        except OSError as error:
            raise ValueError(f"{self.path} cannot be read ({error}). Copy or compress it again.") from None


def _rows(dialect: Dialect, text: str) -> list[Row]:
    rows = []
    for columns, numbers in dialect.cut(text, width=1):
        cells = zip(*(column[: 4 * HEAD_ROWS].to_pylist() for column in columns), strict=True)
        rows += [Row(number, list(row)) for number, row in zip(numbers.tolist(), cells, strict=False)]
    return sorted(rows)


def _names(header: Row, below: list[Row]) -> list[str]:
    """A name for each column. R's `write.table` gives none to its first column, of row names."""
    names = header.cells
    reach = max(position + 1 for row in below for position, cell in enumerate(row.cells) if cell)
    if reach == usual(len(row.cells) for row in below) == len(names) + 1:
        return ["", *names]
    while len(names) > reach and not names[-1]:  # A separator ends each row.
        names = names[:-1]
    return names


def _load(shape: Table, dialect: Dialect, width: int, usual_width: int, may_recur: bool, text: str, line: int) -> Table:
    """A block of text as `width` columns. The cells that a short row lacks are null.

    A header that `may_recur`, as it does where files were joined, is dropped.
    """
    parts = []
    for columns, numbers in dialect.cut(text, usual_width, line):
        lacking = [pa.chunked_array([pa.nulls(len(numbers), pa.string())])] * (width - len(columns))
        parts.append(replace(shape, columns=columns[:width] + lacking, rows=numbers))
        for surplus in columns[width:]:
            if (index := pc.index(pc.not_equal(surplus, ""), True).as_py()) >= 0:
                raise parts[-1].error(
                    index,
                    f"there are {len(columns)} cells, but the table has {width} columns. "
                    f"Put quotes around a cell that holds a {dialect.separator}; start a comment with '# '.",
                )
    block = Table.join(parts)
    block = block if len(parts) == 1 else block[np.argsort(block.rows)]
    if may_recur and shape.names and pc.any(pc.equal(block.columns[0], shape.names[0])).as_py():
        are_names = [pc.equal(block.text(position), name) for position, name in enumerate(shape.names)]
        return block[np.flatnonzero(~np.all(are_names, axis=0))]
    return block
