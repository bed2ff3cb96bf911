"""From lines of text to cells. Arrow's CSV reader cuts them, once comments and padding are taken out."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

SEPARATORS = {"tab": "\t", "semicolon": ";", "comma": ",", "bar": "|", "space": " "}
COMMENT_MARKS = "#%"

_COMMENT_SIGNS = ("#", "%", "```", "--", "(")
_ATTRIBUTES = r"\{(?:'.*)?\}$"  # networkx ends each edge with a dict of them
_WEIGHT_ATTRIBUTE = r"\{.*'weight': (?:np\.\w+\()?([^,)}]+).*\}$"


class Rows(NamedTuple):
    """Rows with equally many cells."""

    columns: list[pa.ChunkedArray]
    numbers: NDArray[np.int64]  # the line on which each starts


@dataclass(frozen=True)
class Dialect:
    path: str
    separator: str  # a key of SEPARATORS; "space" is any run of spaces and tabs
    id_marks: str = COMMENT_MARKS  # those that may start an id, as in `#python`
    of_edges: bool = False

    def cut(self, text: str, width: int, first_line: int = 1) -> list[Rows]:
        """The rows of whole lines, grouped by their number of cells. Those with `width` cells take least time."""
        # Patterns that start with a line break are quicker than those with ^. An open quote swallows the empty end.
        text = self._tidy(f"\n{text}\n")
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
        """Empty the lines of comments, and leave only the separator before each cell. Lines keep their numbers."""
        mark = SEPARATORS[self.separator]
        if self.of_edges and "}" in text and re.search(_ATTRIBUTES, text, re.MULTILINE):
            text = re.sub(_WEIGHT_ATTRIBUTE, r"\1", text, flags=re.MULTILINE)
            text = re.sub(f"(?<=[{mark}]){_ATTRIBUTES}", "1", text, flags=re.MULTILINE)
        if self.of_edges and text.startswith("\n("):  # printed tuples
            text = re.sub(r"\n\(([^()\n]*,[^()\n]*)\),?(?=\n)", r"\n\1", text)
        if "\\" in text and re.search(f'\\\\"[^"{mark}\n]', text):  # R and MySQL write \" for "".
            text = text.replace('\\"', '""')
        if mark == " ":
            text = text.replace("\t", " ")
        elif '"' in text and f"{mark} " in text:
            text = re.sub(f'([{mark}\n]) +"(?!"[^{mark}\\s])', r'\1"', text)
        # A single character is found many times faster than two, and two faster than a pattern.
        if any(start[0] in text and start in text for start in _COMMENT_SIGNS) and re.search(self._comment, text):
            text = re.sub(f"({self._quoted})|{self._comment}", lambda match: match[1] or match[2] or "", text)
        if mark == " ":
            while "  " in text:
                text = text.replace("  ", " ")
            text = text.replace("\n ", "\n").replace(" \n", "\n")
        return text

    @property
    def _quoted(self) -> str:
        return f'"(?<=[{SEPARATORS[self.separator]}\n]")[^"]*(?:""[^"]*)*"?'

    @property
    def _comment(self) -> str:
        """A line that is no row, with the line break before it as a group, or a comment after a row's cells."""
        mark = SEPARATORS[self.separator]
        lines = [
            "[#%][ #%\t].*",
            f"[#%][^{mark}\n]*",
            *(f"{sign}(?!N/A|[A-Z/0]+[!?]).*" for sign in COMMENT_MARKS if sign not in self.id_marks),  # not #REF!
            "```.*",
            f"[+|: ]*--[-+|: {mark}]*",  # SQL shells draw rules, and count the rows.
            r"\(\d+ rows?( affected)?\)",
        ]
        after_cells = r"| #(?=\s).*" if mark == " " else ""
        return f"(\n) *(?:{'|'.join(lines)})(?=\n){after_cells}"

    def _check_quotes(self, text: str, first_line: int) -> None:
        """A cell may hold line breaks only if its quotes are closed where it ends."""
        cell_end = re.compile(f'" *[{SEPARATORS[self.separator]}\n]')
        for quoted in re.finditer(self._quoted, text):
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
    return Rows([cells.filter(is_filled) for cells in columns], numbers[is_filled])
