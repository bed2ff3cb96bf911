"""What a column holds, and how its cells become numbers, whether they are typed or are text."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp
from numpy.typing import NDArray

from sgc_dgl.learning.columns.cells import Text, is_date_type, is_list_type, is_map_type, is_number_type
from sgc_dgl.learning.columns.dates import as_seconds, find_day_first
from sgc_dgl.learning.columns.decimals import find_decimal
from sgc_dgl.learning.columns.numbers import matches, parse_numbers, parse_vectors
from sgc_dgl.questions import Choice, Question

SCALARS = ("number", "code", "yes/no", "date")  # A code is a number that is also taken as a category.
YES = ("yes", "y", "true", "t", "on", "1", "1.0", "ja", "wahr", "oui", "vrai", "si", "s\u00ed", "sim")
NO = ("no", "n", "false", "f", "off", "0", "0.0", "nein", "falsch", "non", "faux", "nee", "n\u00e3o")
_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


@dataclass
class ColumnSpec:
    """A column's kind, and what its cells have told about their spelling. It is the same for files and DataFrames."""

    name: str
    kind: str  # one of SCALARS, "vector", "category" or "text"
    decimal: str | None = None  # of numbers
    day_first: bool | None = None  # of dates
    length: int = 1  # of vectors
    missing_words: list[str] = field(default_factory=list)  # such as "unknown", among numbers or dates
    unused: str | None = None  # why it is no feature

    def is_typed(self, cells: pa.Array) -> bool:
        """Whether the cells of a scalar need no parsing."""
        return is_date_type(cells) if self.kind == "date" else is_number_type(cells) or cells.type == pa.bool_()

    def values(self, cells: pa.Array) -> NDArray | sp.csr_array:
        """(N, length) numbers, with NaN for missing values. Dates are seconds since 1970."""
        if self.kind == "vector":
            return self._vectors(cells)
        if not self.is_typed(cells):
            text = Text.of(cells)
            values = self.parse(text.distinct)
            self.refuse_strays(pc.filter(text.distinct, np.isnan(values)))
            return text.spread(values)[:, None]
        if self.kind == "date":
            return _typed_seconds(cells)[:, None]
        return (cells.cast(pa.int8()) if cells.type == pa.bool_() else cells).to_numpy(zero_copy_only=False)[:, None]

    def parse(self, text: pa.Array) -> NDArray[np.float64]:
        """Each cell's value, or NaN where it is not of this kind."""
        if self.kind == "yes/no":
            return parse_yes_no(text)
        if self.kind == "date":
            return as_seconds(text, find_day_first(text, earlier=self.day_first))
        return parse_numbers(text, self.find_decimal(text) or ".")

    def find_decimal(self, text: pa.Array) -> str | None:
        """The decimal mark that the cells tell, or else the earlier one. None where it does not matter."""
        if self.decimal != "," and not matches(text, ",").any():  # Most columns need no more.
            return "." if matches(text, r"\.").any() else self.decimal
        return find_decimal(text, usual=self.decimal or ".", elsewhere=self.decimal)

    def refuse_strays(self, strays: pa.Array) -> None:
        """`strays` are cells that are not of this kind. Only `missing_words` may be."""
        if others := set(strays.to_pylist()) - set(self.missing_words):
            cell = min(others)
            choices = Choice("if it is a missing value", missing=cell), Choice(ignore=self.name)
            raise Question(f"{cell!r:.60} is no {self.kind}. Correct or empty that cell.", *choices, cell=cell)

    def _vectors(self, cells: pa.Array) -> NDArray | sp.csr_array:
        if is_map_type(cells):
            return sparse_rows(cells, self.length)
        vectors = read_vectors(cells)
        if vectors is None and not len(Text.of(cells).distinct):
            return np.full((len(cells), self.length), np.nan, np.float32)
        if vectors is None or vectors.shape[1] != self.length:
            raise Question(f"each cell must hold {self.length:,} numbers, as in training.")
        return vectors


@contextmanager
def naming_column(name: str) -> Iterator[None]:
    """For the cells of a DataFrame, where the reader's keywords are no answer."""
    try:
        yield
    except Question as doubt:
        advice = " To settle it, convert the column to its type." if doubt.choices else ""
        raise ValueError(f"Column {name!r}: {doubt.problem}{advice}") from None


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
    padded = np.full((len(cells), vectors.shape[1]), np.nan, np.result_type(vectors.dtype, np.float32))
    padded[is_present] = vectors
    return padded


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
