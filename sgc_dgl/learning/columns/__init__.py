"""From a table's columns to a matrix of features.

cells          a table's columns as Arrow arrays
numbers        the spellings of numbers, missing values and vectors
decimals       which decimal mark a column uses
dates          the spellings of dates
spec           `ColumnSpec`: what a column holds, and its cells as numbers
inference      deciding that, once for files and DataFrames
quantities     the encoding of numbers, yes/no, dates and vectors
categories     the encoding of categories
words          the encoding of free text
encoder        all of a table's columns, concatenated
copies         columns that give the label away

Reading files needs only the spellings, so the encoder, which loads torch, is imported on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sgc_dgl.learning.columns.copies import label_copies
    from sgc_dgl.learning.columns.encoder import ColumnEncoder

__all__ = ["ColumnEncoder", "label_copies"]
_HOMES = {"ColumnEncoder": "encoder", "label_copies": "copies"}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
