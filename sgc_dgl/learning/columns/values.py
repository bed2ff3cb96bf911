"""Reading a column of numbers, yes/no, dates or vectors as numbers, whether its cells are typed or are text."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp
from numpy.typing import NDArray

from sgc_dgl.learning.columns.cells import Text, is_date_type, is_list_type, is_map_type, is_number_type, matches
from sgc_dgl.learning.columns.dates import AmbiguousDates, as_seconds, find_day_first
from sgc_dgl.learning.columns.decimals import AmbiguousNumbers, find_decimal
from sgc_dgl.learning.columns.numbers import parse_numbers, parse_vectors

YES = ("yes", "y", "true", "t", "on", "1", "1.0", "ja", "wahr", "oui", "vrai", "si", "s\u00ed", "sim")
NO = ("no", "n", "false", "f", "off", "0", "0.0", "nein", "falsch", "non", "faux", "nee", "n\u00e3o")
_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


@dataclass
class Column:
    """A column's kind, and what its cells have told about their spelling."""

    name: str
    kind: str  # "number", "yes/no", "date", "vector", "category", "text", or "code": a number and a category
    decimal: str | None = None  # of numbers
    day_first: bool | None = None  # of dates
    length: int = 1  # of vectors
    gap_words: list[str] = field(default_factory=list)  # such as "unknown", among numbers or dates

    def values(self, cells: pa.Array) -> NDArray | sp.csr_array:
        """(N, length) numbers, with NaN for gaps. Dates are seconds since 1970."""
        if self.kind == "vector":
            return self._vectors(cells)
        if self.kind == "date" and is_date_type(cells):
            return _typed_seconds(cells)[:, None]
        if self.kind != "date" and pa.types.is_boolean(cells.type):
            cells = cells.cast(pa.int8())
        if self.kind != "date" and is_number_type(cells):
            return cells.to_numpy(zero_copy_only=False)[:, None]

        text = Text.of(cells)
        values = self.parse(text.distinct)
        is_gap_word = pc.is_in(text.distinct, pa.array(self.gap_words, text.distinct.type))
        strays = np.flatnonzero(np.isnan(values) & ~is_gap_word.to_numpy(zero_copy_only=False))
        if len(strays):
            raise ValueError(
                f"Column {self.name!r} is of the kind {self.kind}, but holds {text.distinct[strays[0]].as_py()!r:.60}. "
                f"Correct or empty that cell, or leave the column out."
            )
        return text.spread(values)[:, None]

    def parse(self, text: pa.Array) -> NDArray[np.float64]:
        """Each cell's value, or NaN where it is not of this kind."""
        if self.kind == "yes/no":
            return parse_yes_no(text)
        if self.kind == "number":
            return parse_numbers(text, self.find_decimal(text) or ".")
        return as_seconds(text, self.find_day_first(text))

    def find_decimal(self, text: pa.Array) -> str | None:
        """The decimal mark that the cells tell, or else the earlier one. None where it does not matter."""
        if self.decimal != "," and not matches(text, ",").any():  # Most columns need no more.
            return "." if matches(text, r"\.").any() else self.decimal
        try:
            return find_decimal(text, usual=self.decimal or ".", elsewhere=self.decimal)
        except AmbiguousNumbers as doubt:
            raise ValueError(f"Column {self.name!r}: {doubt}") from None

    def find_day_first(self, text: pa.Array) -> bool | None:
        try:
            return find_day_first(text, earlier=self.day_first)
        except AmbiguousDates as doubt:
            raise AmbiguousDates(f"Column {self.name!r}: {doubt}") from None

    def _vectors(self, cells: pa.Array) -> NDArray | sp.csr_array:
        if is_map_type(cells):
            return sparse_rows(cells, self.length)
        vectors = read_vectors(cells)
        if vectors is None and not len(Text.of(cells).distinct):
            return np.full((len(cells), self.length), np.nan, np.float32)
        if vectors is None or vectors.shape[1] != self.length:
            raise ValueError(f"Column {self.name!r} must hold {self.length:,} numbers in each cell, as in training.")
        return vectors


def parse_yes_no(text: pa.Array) -> NDArray[np.float64]:
    words = pc.utf8_lower(text)
    answers = [pc.is_in(words, pa.array(answer, words.type)).to_numpy(zero_copy_only=False) for answer in (YES, NO)]
    return np.select(answers, [1.0, 0.0], np.nan)


def read_vectors(cells: pa.Array) -> NDArray | None:
    """Equally long lists of numbers, typed or spelt out, as a matrix. None if the cells are anything else."""
    if not is_list_type(cells):
        text = Text.of(cells)
        vectors = parse_vectors(text.distinct)
        return None if vectors is None else text.spread(vectors)
    items = cells.flatten()
    items = items.cast(pa.int8()) if pa.types.is_boolean(items.type) else items
    lengths = pc.list_value_length(cells).fill_null(0).to_numpy()
    is_present = lengths > 0
    if not is_number_type(items) or len(np.unique(lengths[is_present])) != 1:
        return None
    vectors = items.to_numpy(zero_copy_only=False).reshape(is_present.sum(), -1)
    if is_present.all():
        return vectors
    with_gaps = np.full((len(cells), vectors.shape[1]), np.nan, np.result_type(vectors.dtype, np.float32))
    with_gaps[is_present] = vectors
    return with_gaps


def sparse_rows(cells: pa.MapArray, length: int | None = None) -> sp.csr_array:
    """Maps from column numbers to values, as a matrix that is `length` wide, or else as wide as they need."""
    keys, items = (part.to_numpy(zero_copy_only=False) for part in (cells.keys, cells.items))
    starts = cells.offsets.to_numpy()
    stored = slice(starts[0], starts[-1])
    width = max(int(keys.max(initial=0)) + 1, length or 0)
    rows = sp.csr_array((items[stored], keys[stored], starts - starts[0]), shape=(len(cells), width))
    return rows if length in (None, width) else rows[:, :length]


def _typed_seconds(cells: pa.Array) -> NDArray[np.float64]:
    if pa.types.is_date(cells.type):
        cells = cells.cast(pa.timestamp("ms"))
    ticks = cells.cast(pa.int64()).to_numpy(zero_copy_only=False)
    return np.floor(ticks / _TICKS_PER_SECOND[cells.type.unit])
