"""A table's columns, each encoded as its kind needs, side by side in one matrix."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp
from numpy.typing import NDArray

from sgc_dgl.learning.columns.categories import Categories
from sgc_dgl.learning.columns.cells import Table
from sgc_dgl.learning.columns.kinds import Useless, recognise
from sgc_dgl.learning.columns.quantities import Quantities, fit_quantities
from sgc_dgl.learning.columns.tails import Tails
from sgc_dgl.learning.columns.values import Column
from sgc_dgl.learning.columns.words import Words
from sgc_dgl.learning.matrix import SPARSE_BELOW, FeatureMatrix
from sgc_dgl.learning.robust import RobustScaling
from sgc_dgl.learning.storage import pack_json, unpack_json

if TYPE_CHECKING:
    from pandas import DataFrame

Encoding = Quantities | Categories | Words
_ENTRIES_AT_ONCE = 2**22


class ColumnEncoder:
    """Turn a DataFrame of numbers, categories, yes/no, dates, text and vectors into a matrix of features.

    `fit` learns each column's kind and encoding, and reads no label. `transform` finds the columns again by name, in
    any rows. Names that are not strings are taken as `str` spells them.

    Args:
        keep_tails: Whether a number with a heavy tail also gets an output in its own units. That suits learning from
            labels, but a few rows would then rule every distance.

    Attributes:
        kinds_: Each feature column's kind: "number", "yes/no", "date", "vector", "category" or "text".
        left_out_: Each other column, and why it is no feature.
        slices_: Where each feature column's outputs lie in the matrix.
    """

    kinds_: dict[str, str]
    left_out_: dict[str, str]
    _encodings: list[Encoding]

    def __init__(self, *, keep_tails: bool = False) -> None:
        self.keep_tails = keep_tails

    def fit(self, frame: "DataFrame") -> "ColumnEncoder":
        table = Table(frame)
        columns, left_out = [], {}
        for name in table.names:
            try:
                columns.append(recognise(name, table[name]))
            except Useless as why:
                left_out[name] = str(why)

        quantities = [column for column in columns if column.kind not in ("category", "text")]
        encodings: list[Encoding] = [*fit_quantities(quantities, table, self.keep_tails)]
        encodings += [Categories.fit(column.name, table) for column in columns if column.kind == "category"]
        for words in (Words.fit(column.name, table) for column in columns if column.kind == "text"):
            if words.vocabulary:
                encodings.append(words)
            else:
                left_out[words.name] = "none of its words is in some cells and not in others"

        self.kinds_ = {column.name: column.kind for column in columns if column.name not in left_out}
        self.left_out_, self._encodings = left_out, encodings
        return self

    def transform(self, frame: "DataFrame") -> FeatureMatrix:
        """(N, F) finite float32 features: CSR if most are zero, or else dense. F is 0 if no column is of use."""
        if not hasattr(self, "_encodings"):
            raise ValueError("This ColumnEncoder is not fitted. Call fit first.")
        table = Table(frame)
        blocks = [encoding.encode(table) for encoding in self._encodings]
        pa.default_memory_pool().release_unused()  # Arrow would keep what NumPy now needs.
        if not blocks:
            return np.zeros((table.n_rows, 0), np.float32)
        n_stored = sum(block.size for block in blocks)  # A sparse matrix's size is what it stores.
        if n_stored < SPARSE_BELOW * table.n_rows * sum(block.shape[1] for block in blocks):
            bands = _sparse_bands(blocks, n_stored)
            del blocks  # Or three copies of the features would be held at once.
            return sp.csr_array(sp.vstack(bands, format="csr"))
        dense = [block if isinstance(block, np.ndarray) else block.toarray() for block in blocks]
        return dense[0] if len(dense) == 1 else np.hstack(dense)

    def fit_transform(self, frame: "DataFrame") -> FeatureMatrix:
        return self.fit(frame).transform(frame)

    @property
    def slices_(self) -> dict[str, slice]:
        slices, start = {}, 0
        for encoding in self._encodings:
            for name, width in encoding.widths.items():
                slices[name] = slice(start, start + width)
                start += width
        return slices

    @property
    def gap_words_(self) -> dict[str, list[str]]:
        """The words, such as `unknown`, that were taken as gaps among a column's numbers or dates."""
        groups = (encoding for encoding in self._encodings if isinstance(encoding, Quantities))
        return {column.name: column.gap_words for group in groups for column in group.columns if column.gap_words}

    def state(self) -> tuple[dict[str, Any], dict[str, NDArray]]:
        """All that `fit` learnt, as JSON-ready settings and numeric arrays."""
        arrays = {
            f"{place}.{name}": array
            for place, encoding in enumerate(self._encodings)
            for name, array in _to_arrays(encoding).items()
        }
        encodings = [type(encoding).__name__ for encoding in self._encodings]
        settings = {"keep_tails": self.keep_tails, "kinds": self.kinds_, "left_out": self.left_out_}
        return {**settings, "encodings": encodings}, arrays

    @classmethod
    def from_state(cls, settings: Mapping[str, Any], arrays: Mapping[str, NDArray]) -> "ColumnEncoder":
        """The reverse of `state`."""
        encoder = cls(keep_tails=settings["keep_tails"])
        encoder.kinds_, encoder.left_out_, encoder._encodings = dict(settings["kinds"]), dict(settings["left_out"]), []
        for place, class_name in enumerate(settings["encodings"]):
            prefix = f"{place}."
            own = {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
            encoder._encodings.append(_from_arrays(class_name, own))
        return encoder


def _sparse_bands(blocks: Sequence[FeatureMatrix], n_stored: int) -> list[sp.csr_array]:
    """The blocks side by side, some rows at a time, since making a dense block sparse takes many times its memory."""
    n_rows = blocks[0].shape[0]
    step = max(1, _ENTRIES_AT_ONCE * n_rows // max(n_stored, 1))
    return [
        sp.hstack([sp.csr_array(block[start : start + step]) for block in blocks], format="csr")
        for start in range(0, n_rows, step)
    ]


def _to_arrays(encoding: Encoding) -> dict[str, NDArray]:
    if isinstance(encoding, Categories):
        return {"fields": pack_json(asdict(encoding))}
    if isinstance(encoding, Words):
        return {"fields": pack_json({"name": encoding.name, "vocabulary": encoding.vocabulary}), "idf": encoding.idf}
    fields = {"columns": [asdict(column) for column in encoding.columns], "is_sparse": encoding.is_sparse}
    tails = {f"tail_{name}": array for name, array in encoding.tails._asdict().items()}
    return {"fields": pack_json(fields), "has_gaps": encoding.has_gaps, **encoding.scaling.to_arrays(), **tails}


def _from_arrays(class_name: str, arrays: Mapping[str, NDArray]) -> Encoding:
    fields = unpack_json(arrays["fields"])
    if class_name == Categories.__name__:
        return Categories(**fields)
    if class_name == Words.__name__:
        return Words(**fields, idf=arrays["idf"])
    columns = [Column(**column) for column in fields["columns"]]
    tails = Tails(*(arrays[f"tail_{name}"] for name in Tails._fields))
    return Quantities(columns, fields["is_sparse"], arrays["has_gaps"], RobustScaling.from_arrays(arrays), tails)
