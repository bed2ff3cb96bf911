"""Cutting lines of text into cells: Arrow for a regular block, and a general way for any other."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from sgc_dgl.tables.table import HEAD_ROWS, SEPARATORS, Block

_COMMENT_AFTER_CELLS = re.compile(r"\s#(\s|$)")


class Row(NamedTuple):
    number: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")


def usual(counts: Iterable[int]) -> int:
    """The commonest count, and the larger on a tie."""
    return max(Counter(counts).items(), key=lambda item: item[::-1], default=(0, 0))[0]


def _single_spaced(text: str) -> str:
    """Lines with one space between cells, and none around them. (A regular expression is many times slower.)"""
    text = text.replace("\t", " ")
    while "  " in text:
        text = text.replace("  ", " ")
    return text.replace("\n ", "\n").replace(" \n", "\n").strip(" ")


@dataclass(frozen=True)
class Dialect:
    path: str
    separator: str  # a key of SEPARATORS; "space" is any run of spaces and tabs
    hash_ids: bool  # whether a row may start with an id such as `#python`

    @classmethod
    def sniff(cls, path: str, text: str, hash_ids: bool) -> "Dialect":
        """Take the separator that cuts the most of the first rows alike. Spaces, being common, count half."""

        def score(dialect: Dialect) -> float:
            lengths = []
            with suppress(ValueError):
                for row in islice(dialect.rows(text), HEAD_ROWS):
                    lengths.append(len(row.cells))
            width = usual(lengths)
            alike = sum(length > 1 and abs(length - width) <= 1 for length in lengths) if width > 1 else 0
            return alike / 2 if dialect.separator == "space" else alike

        return max((cls(path, separator, hash_ids) for separator in SEPARATORS), key=score)

    def rows(self, text: str, start: int = 1) -> Iterator[Row]:
        """Every row that is neither empty nor a comment or code fence, stripped. `start` numbers the first line."""
        mark = None if self.separator == "space" else SEPARATORS[self.separator]
        lines = enumerate((match[0] for match in re.finditer("^.*", text, re.MULTILINE)), start)
        for number, line in lines:
            if ("#" in line and self._is_comment(line.strip(), mark)) or line.startswith("```"):
                continue
            if '"' in line:
                cells = self._quoted(number, line, (later for _, later in lines))
            elif mark:
                cells = line.split(mark)
            else:
                cells = _single_spaced(_COMMENT_AFTER_CELLS.split(line)[0] if "#" in line else line).split(" ")
            cells = [cell.strip() for cell in cells]
            if any(cells):
                yield Row(number, cells)

    def block(self, text: str, start: int, n_lines: int, width: int) -> Block:
        """The same rows as `width` columns. Cells that a short row lacks are null."""
        cells = self._regular(text, width)
        if cells is None and self.separator == "space" and '"' not in text:
            cells = self._regular(_single_spaced(text), width)
        if cells is not None and len(cells) == n_lines:
            return Block(cells, np.arange(start, start + n_lines))
        rows = list(self.rows(text, start))
        for row in rows:
            if any(row.cells[width:]):
                raise ValueError(
                    f"{self.path}, row {row.number}: there are {len(row.cells)} cells, but the table has {width} "
                    f"columns. Put quotes around a cell that holds a {self.separator}; start a comment with '# '."
                )
        columns = [[row.cells[i] if i < len(row.cells) else None for row in rows] for i in range(width)]
        cells = pa.table({str(i): pa.array(column, pa.string()) for i, column in enumerate(columns)})
        return Block(cells, np.array([row.number for row in rows], np.int64))

    def _is_comment(self, line: str, mark: str | None) -> bool:
        return line[0] == "#" and (not self.hash_ids or line[1:2] in " #" or len(line.split(mark, 1)) == 1)

    def _quoted(self, number: int, line: str, later: Iterator[str]) -> list[str]:
        """Cut a row that has quotes. Inside them it may go on over `later` lines, if it then closes them properly."""
        mark = SEPARATORS[self.separator]
        taken: list[str] = []

        def lines() -> Iterator[str]:
            more: str | None = line
            while more is not None:
                taken.append((more.replace("\t", " ") if mark == " " else more) + "\n")
                yield taken[-1]
                more = next(later, None)

        try:
            cells = next(csv.reader(lines(), delimiter=mark, skipinitialspace=True))
            if len(taken) > 1:
                next(csv.reader(taken, delimiter=mark, skipinitialspace=True, strict=True))
        except csv.Error:
            raise ValueError(f"{self.path}, row {number}: a double quote is not closed. Close or delete it.") from None
        return cells[:-1] if mark == " " and taken[-1].endswith(" \n") else cells

    def _regular(self, text: str, width: int) -> pa.Table | None:
        """Let Arrow cut a block with no comments, empty rows or uneven rows. For any other, return None."""
        by_spaces = self.separator == "space"
        mark = SEPARATORS[self.separator]
        if "#" in text and re.search(r"#(?<!\S#)", text):
            return None
        if (by_spaces and "\t" in text) or (not by_spaces and '"' in text and ' "' in text):
            return None
        names = [str(position) for position in range(width)]
        data = f"{text}\n{mark.join(names)}".encode()  # An open quote swallows this last row, so one goes missing.
        try:
            cells = pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
                pyarrow.csv.ParseOptions(delimiter=mark),
                pyarrow.csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.string())),
            )[:-1]
        except pa.ArrowInvalid:
            return None
        if not text.isascii() or any(sign in text for sign in ' \t"' if sign != mark):
            cells = pa.table([pc.utf8_trim_whitespace(column) for column in cells.columns], names)
        # Where spaces separate, an empty cell is a run of them. Elsewhere, an empty row leaves one in every column.
        has_no_gaps = (pc.min(pc.binary_length(column)).as_py() for column in cells.itercolumns())
        return cells if (all if by_spaces else any)(has_no_gaps) else None
