"""A table's columns, each encoded as its kind needs, side by side in one matrix."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from sgc_dgl.learning.columns.categories import Categories
from sgc_dgl.learning.columns.cells import Table
from sgc_dgl.learning.columns.kinds import Useless, recognise
from sgc_dgl.learning.columns.quantities import Quantities, fit_quantities
from sgc_dgl.learning.columns.words import Words
from sgc_dgl.learning.matrix import SPARSE_BELOW, FeatureMatrix, as_dense

if TYPE_CHECKING:
    from pandas import DataFrame

Encoding = Quantities | Categories | Words
_QUANTITIES = ("number", "yes/no", "date", "vector")
_ENTRIES_AT_ONCE = 2**22


@dataclass(kw_only=True, eq=False)
class ColumnEncoder:
    """Turn a DataFrame of numbers, categories, yes/no, dates, text and vectors into a matrix of features.

    `fit` learns each column's kind and encoding, and reads no label. `transform` finds the columns again by name, in
    any rows. Names that are not strings are taken as `str` spells them.

    Args:
        keep_tails: Whether a number with a heavy tail, which becomes its ranks, also gets a linear output. That suits
            learning from labels, but a few rows would then rule every distance.

    Attributes:
        kinds_: Each feature column's kind: "number", "yes/no", "date", "vector", "category" or "text".
        left_out_: Each other column, and why it is no feature.
        slices_: Where each feature column's outputs lie in the matrix.
    """

    keep_tails: bool = False
    kinds_: dict[str, str] = field(default_factory=dict, repr=False)
    left_out_: dict[str, str] = field(default_factory=dict, repr=False)
    encodings_: list[Encoding] = field(default_factory=list, repr=False)
    is_fitted_: bool = field(default=False, repr=False)

    def fit(self, frame: "DataFrame") -> "ColumnEncoder":
        table = Table(frame)
        columns, left_out = [], {}
        for name in table.names:
            try:
                columns.append(recognise(name, table[name]))
            except Useless as why:
                left_out[name] = str(why)

        encodings: list[Encoding] = [*fit_quantities([each for each in columns if each.kind in _QUANTITIES], table)]
        for column in columns:
            if column.kind == "code":  # Only its name says that it is no quantity, so it is offered as both.
                encodings += fit_quantities([replace(column, kind="number")], table)
            if column.kind in ("code", "category"):
                encodings.append(Categories.fit(column.name, table))
        for words in (Words.fit(column.name, table) for column in columns if column.kind == "text"):
            if words.vocabulary:
                encodings.append(words)
            else:
                left_out[words.name] = "none of its words is in some cells and not in others"

        kinds = {column.name: "category" if column.kind == "code" else column.kind for column in columns}
        self.kinds_ = {name: kind for name, kind in kinds.items() if name not in left_out}
        self.left_out_, self.is_fitted_ = left_out, True
        self.encodings_ = encodings if self.keep_tails else _ranks_only(encodings)
        return self

    def transform(self, frame: "DataFrame") -> FeatureMatrix:
        """(N, F) finite float32 features: CSR if most are zero, or else dense. F is 0 if no column is of use."""
        if not self.is_fitted_:
            raise ValueError("This ColumnEncoder is not fitted. Call fit first.")
        table = Table(frame)
        blocks = [encoding.encode(table) for encoding in self.encodings_]
        pa.default_memory_pool().release_unused()  # Arrow would keep what NumPy now needs.
        if not blocks:
            return np.zeros((table.n_rows, 0), np.float32)
        n_stored = sum(block.size for block in blocks)  # A sparse matrix's size is what it stores.
        if n_stored < SPARSE_BELOW * table.n_rows * sum(block.shape[1] for block in blocks):
            bands = _sparse_bands(blocks, n_stored)
            del blocks  # Or three copies of the features would be held at once.
            return sp.csr_array(sp.vstack(bands, format="csr"))
        dense = list(map(as_dense, blocks))
        return dense[0] if len(dense) == 1 else np.hstack(dense)

    def fit_transform(self, frame: "DataFrame") -> FeatureMatrix:
        return self.fit(frame).transform(frame)

    @property
    def slices_(self) -> dict[str, slice]:
        slices: dict[str, slice] = {}
        start = 0
        for encoding in self.encodings_:
            for name, width in encoding.widths.items():
                slices[name] = slice(slices[name].start if name in slices else start, start + width)
                start += width
        return slices

    @property
    def gap_words_(self) -> dict[str, list[str]]:
        """The words, such as `unknown`, that were taken as gaps among a column's numbers or dates."""
        groups = (encoding for encoding in self.encodings_ if isinstance(encoding, Quantities))
        return {column.name: column.gap_words for group in groups for column in group.columns if column.gap_words}

    @property
    def has_ranks(self) -> bool:
        """Whether `keep_tails` makes any difference."""
        return any(isinstance(each, Quantities) and each.transformer.has_ranks for each in self.encodings_)

    def ranks_only(self) -> "ColumnEncoder":
        """What `fit` would have made with `keep_tails=False`."""
        return replace(self, keep_tails=False, encodings_=_ranks_only(self.encodings_))


def _ranks_only(encodings: list[Encoding]) -> list[Encoding]:
    return [each.ranks_only() if isinstance(each, Quantities) else each for each in encodings]


def _sparse_bands(blocks: Sequence[FeatureMatrix], n_stored: int) -> list[sp.csr_array]:
    """The blocks side by side, some rows at a time, since making a dense block sparse takes many times its memory."""
    n_rows = blocks[0].shape[0]
    step = max(1, _ENTRIES_AT_ONCE * n_rows // max(n_stored, 1))
    return [
        sp.hstack([sp.csr_array(block[start : start + step]) for block in blocks], format="csr")
        for start in range(0, n_rows, step)
    ]
