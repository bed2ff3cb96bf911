"""Categories, one-hot: an output for each level that repeats, and one for missing values."""

import unicodedata
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import scipy.sparse as sp

from sgc_dgl.learning.columns.cells import MISSING_CODE, Columns, Text

MAX_LEVELS = 50_000  # The commonest are kept.
_UNSEEN = -2


@dataclass
class Categories:
    key: ClassVar[str] = "categories"
    name: str
    levels: list[str]
    has_missing: bool

    @classmethod
    def fit(cls, name: str, table: Columns) -> "Categories":
        """A level that stands in one row would only name that row, so it gets no output."""
        text = Text.of(table[name])
        counts = text.counts
        repeated = np.flatnonzero(counts > 1)
        levels = text.distinct.take(repeated).to_pylist()
        commonest_first = sorted(zip(-counts[repeated], levels, strict=True))[:MAX_LEVELS]
        return cls(name, [level for _, level in commonest_first], bool((text.codes == MISSING_CODE).any()))

    @property
    def widths(self) -> dict[str, int]:
        return {self.name: len(self.levels) + int(self.has_missing)}

    def encode(self, table: Columns) -> sp.csr_array:
        """An unseen level gives a row of zeros, unless it is only another spelling of a known one."""
        text = Text.of(table[self.name])
        exact = {level: place for place, level in enumerate(self.levels)}
        loose = {_loosely(level): place for level, place in reversed(exact.items())}  # The commonest spelling wins.
        places = [
            exact[cell] if cell in exact else loose.get(_loosely(cell), _UNSEEN) for cell in text.distinct.to_pylist()
        ]
        outputs = text.spread(np.array(places, np.int32), missing=len(self.levels) if self.has_missing else _UNSEEN)

        is_known = outputs != _UNSEEN
        starts = np.concatenate([[0], is_known.cumsum()]).astype(np.int32)
        ones = np.ones(starts[-1], np.float32)
        return sp.csr_array((ones, outputs[is_known], starts), shape=(table.n_rows, self.widths[self.name]))


def _loosely(level: str) -> str:
    """Without what typing and spreadsheets change: letter case, spaces, a full stop, and a code's zeros, as in 07.0."""
    plain = " ".join(unicodedata.normalize("NFKC", level).casefold().split()).removesuffix(".")
    digits = plain.removesuffix(".0")
    return digits.lstrip("0") if digits.isdigit() else plain
