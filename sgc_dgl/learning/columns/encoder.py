"""A table's columns, each encoded as its kind needs, concatenated in one matrix."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from sgc_dgl.learning.columns.categories import Categories
from sgc_dgl.learning.columns.cells import Columns
from sgc_dgl.learning.columns.inference import read_columns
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
    """Turn a DataFrame of numbers, categories, yes/no values, dates, text and vectors into a matrix of features.

    It reads no label. Column names that are not strings are taken as `str` spells them.

    Args:
        keep_tails: Whether a number with a heavy tail, which becomes its ranks, also gets a linear output. That suits
            learning from labels, but outliers would then dominate every distance.

    Attributes:
        kinds_: Each feature column's kind: "number", "yes/no", "date", "vector", "category" or "text".
        left_out_: Each other column, and why it is no feature.
        slices_: Where each feature column's outputs lie in the matrix.

    Examples:
        >>> import pandas as pd
        >>> from sgc_dgl.learning.columns import ColumnEncoder
        >>> people = pd.DataFrame({"age": [31, 45, None, 52], "city": ["Oslo", "Lima", "Oslo", "Lima"]})
        >>> ColumnEncoder().fit(people).kinds_
        {'age': 'number', 'city': 'category'}
    """

    keep_tails: bool = False
    kinds_: dict[str, str] = field(default_factory=dict, repr=False)
    left_out_: dict[str, str] = field(default_factory=dict, repr=False)
    encodings_: list[Encoding] = field(default_factory=list, repr=False)
    is_fitted_: bool = field(default=False, repr=False)

    def fit(self, frame: "DataFrame | Columns") -> "ColumnEncoder":
        """Learn the kind and the encoding of each column of `frame`, and return this encoder."""
        table = read_columns(frame)
        left_out = {name: spec.unused for name, spec in table.specs.items() if spec.unused}
        specs = [spec for spec in table.specs.values() if not spec.unused]

        encodings: list[Encoding] = [*fit_quantities([spec for spec in specs if spec.kind in _QUANTITIES], table)]
        for spec in specs:
            if spec.kind == "code":  # Only its name says that it is no quantity, so it is offered as both.
                encodings += fit_quantities([spec], table)
            if spec.kind in ("code", "category"):
                encodings.append(Categories.fit(spec.name, table))
        for words in (Words.fit(spec.name, table) for spec in specs if spec.kind == "text"):
            if words.vocabulary:
                encodings.append(words)
            else:
                left_out[words.name] = "none of its words is in some cells and not in others"

        kinds = {spec.name: "category" if spec.kind == "code" else spec.kind for spec in specs}
        self.kinds_ = {name: kind for name, kind in kinds.items() if name not in left_out}
        self.left_out_, self.is_fitted_ = left_out, True
        self.encodings_ = encodings if self.keep_tails else _ranks_only(encodings)
        return self

    def transform(self, frame: "DataFrame | Columns") -> FeatureMatrix:
        """Encode any rows.

        Args:
            frame: A table with the feature columns of `fit`, which are found by name. Others are ignored.

        Returns:
            Finite float32 features of shape (N, F): a SciPy CSR array if under a fifth is filled, and otherwise dense.
            F is 0 if no column is of use.
        """
        if not self.is_fitted_:
            raise ValueError("This ColumnEncoder is not fitted. Call fit first.")
        table = Columns.of(frame, self.kinds_)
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

    def fit_transform(self, frame: "DataFrame | Columns") -> FeatureMatrix:
        """Learn from `frame`, and return its features."""
        table = read_columns(frame)
        return self.fit(table).transform(table)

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
    def has_ranks(self) -> bool:
        """Whether `keep_tails` makes any difference."""
        return any(isinstance(each, Quantities) and each.transformer.has_ranks for each in self.encodings_)

    def ranks_only(self) -> "ColumnEncoder":
        """What `fit` would have made with `keep_tails=False`."""
        return replace(self, keep_tails=False, encodings_=_ranks_only(self.encodings_))


def _ranks_only(encodings: list[Encoding]) -> list[Encoding]:
    return [each.ranks_only() if isinstance(each, Quantities) else each for each in encodings]


def _sparse_bands(blocks: Sequence[FeatureMatrix], n_stored: int) -> list[sp.csr_array]:
    """The blocks concatenated, some rows at a time, since making a dense block sparse takes many times its memory."""
    n_rows = blocks[0].shape[0]
    step = max(1, _ENTRIES_AT_ONCE * n_rows // max(n_stored, 1))
    return [
        sp.hstack([sp.csr_array(block[start : start + step]) for block in blocks], format="csr")
        for start in range(0, n_rows, step)
    ]
