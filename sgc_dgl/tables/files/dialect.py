"""From lines of text to cells. Arrow's CSV reader cuts them, once `tidy` has made them plain CSV."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from sgc_dgl.questions import Choice, Question
from sgc_dgl.tables.files import tidy
from sgc_dgl.tables.files.header import Row, usual

SEPARATORS = {"tab": "\t", "semicolon": ";", "comma": ",", "bar": "|", "space": " "}
HEAD_ROWS = 50  # A table's shape is judged by these.
MAX_COLUMNS = 200_000


class Rows(NamedTuple):
    """Rows with equally many cells."""

    columns: list[pa.ChunkedArray]
    numbers: NDArray[np.int64]  # the line on which each starts


@dataclass(frozen=True)
class Dialect:
    path: str
    separator: str  # a key of SEPARATORS; "space" is any run of spaces and tabs
    id_marks: str = tidy.COMMENT_MARKS  # those that may start an id, as in `#python`
    of_edges: bool = False

    @classmethod
    def sniff(cls, path: str, text: str, of_edges: bool) -> str:
        """The separator that cuts the most rows alike. Spaces, being common, count half, and the earlier wins a tie."""

        def score(separator: str) -> float:
            try:
                lengths = [len(row.cells) for row in cls(path, separator, of_edges=of_edges).head(text)]
            except ValueError as error:
                lengths = [MAX_COLUMNS] if isinstance(error, Question) else []  # Rows that are too wide were cut well.
            width = usual(lengths)
            alike = sum(length > 1 and abs(length - width) <= 1 for length in lengths)
            share = alike / len(lengths) if width > 1 else 0
            return share / 2 if separator == "space" else share

        present = [name for name, mark in SEPARATORS.items() if mark in text]
        return max(present, key=score, default="comma")

    def head(self, text: str, n_rows: int = HEAD_ROWS) -> list[Row]:
        """The first rows, however many cells each has."""
        rows = []
        for columns, numbers in self.cut(text, width=1):
            cells = zip(*(column[:n_rows].to_pylist() for column in columns), strict=True)
            rows += [Row(number, list(row)) for number, row in zip(numbers[:n_rows].tolist(), cells, strict=True)]
        return sorted(rows)[:n_rows]

    def cut(self, text: str, width: int, first_line: int = 1) -> list[Rows]:
        """The rows of whole lines, grouped by their number of cells. Those with `width` cells take least time."""
        text = self._tidy(f"\n{text}\n")  # A quote that is not closed swallows the empty line at the end.
        even, uneven = self._parse(memoryview(text.encode())[1:], width)
        n_rows = len(even) + len(uneven)
        places = np.arange(n_rows)
        groups = [(even.columns, np.delete(places, [row.number - 1 for row in uneven]) if uneven else places)]
        for other_width in {row.actual_columns for row in uneven}:
            alike = [row for row in uneven if row.actual_columns == other_width]
            cells, _ = self._parse("".join(row.text + "\n" for row in alike).encode(), other_width)
            groups.append((cells.columns, np.array([row.number - 1 for row in alike])))

        starts = first_line + places
        if '"' in text and n_rows != text.count("\n") - 1:
            self._check_quotes(text, first_line)
            breaks = np.zeros(n_rows, np.int64)  # inside each row's cells
            for columns, rows in groups:
                breaks[rows] = sum(pc.count_substring(cells, "\n").to_numpy() for cells in columns)
            starts += breaks.cumsum() - breaks
        may_be_padded = not text.isascii() or any(sign in text for sign in ' \t"' if sign != SEPARATORS[self.separator])
        return [_filled(columns, starts[rows], may_be_padded) for columns, rows in groups]

    def _parse(self, content: bytes | memoryview, width: int) -> tuple[pa.Table, list[pyarrow.csv.InvalidRow]]:
        """The rows that have `width` cells, and the text of the others."""
        if width > MAX_COLUMNS:
            problem = f"{self.path} has {width:,} columns, and the most is {MAX_COLUMNS:,}."
            raise Question(f"{problem} Save the features as .npy or .npz.", Choice("with that file", features=...))
        uneven = []

        def set_aside(row: pyarrow.csv.InvalidRow) -> str:
            uneven.append(row)
            return "skip"

        names = [str(position) for position in range(width)]
        cells = pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=len(content) + 1, column_names=names),
            pyarrow.csv.ParseOptions(
                delimiter=SEPARATORS[self.separator], ignore_empty_lines=False, invalid_row_handler=set_aside
            ),
            pyarrow.csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.string())),
        )
        return cells, uneven

    def _tidy(self, text: str) -> str:
        mark = SEPARATORS[self.separator]
        text = text.replace("\t", " ") if mark == " " else text
        text = tidy.plain_edges(text, mark) if self.of_edges else text
        text = tidy.without_comments(tidy.plain_quotes(text, mark), mark, self.id_marks)
        return tidy.single_spaced(text) if mark == " " else text

    def _check_quotes(self, text: str, first_line: int) -> None:
        """A cell may hold line breaks only if its quotes are closed where it ends."""
        mark = SEPARATORS[self.separator]
        cell_end = re.compile(f'" *[{mark}\n]')
        for quoted in re.finditer(tidy.quoted_cell(mark), text):
            if "\n" in quoted[0] and not cell_end.match(text, quoted.end() - 1):
                line = first_line + text.count("\n", 1, quoted.start())
                raise ValueError(f"{self.path}, row {line}: a double quote is not closed. Close or delete it.")


def _filled(columns: list[pa.ChunkedArray], numbers: NDArray[np.int64], may_be_padded: bool) -> Rows:
    """The rows that are not empty, with their cells trimmed."""
    if may_be_padded:
        columns = [pc.utf8_trim_whitespace(cells) for cells in columns]
    is_filled = np.zeros(len(numbers), bool)
    for cells in columns:
        is_filled |= pc.binary_length(cells).to_numpy() > 0
    n_filled = int(is_filled.sum())
    if is_filled[:n_filled].all():
        return Rows([cells[:n_filled] for cells in columns], numbers[:n_filled])
    return Rows([pc.filter(cells, is_filled) for cells in columns], numbers[is_filled])
