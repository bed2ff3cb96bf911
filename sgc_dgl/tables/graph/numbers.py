"""The numbers of one file, whose columns are evidence for each other's decimal mark."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from sgc_dgl.learning.columns.decimals import AmbiguousNumbers, find_decimal, needed_marks
from sgc_dgl.learning.columns.numbers import parse_numbers
from sgc_dgl.tables.cells import are_numbers, is_text
from sgc_dgl.tables.table import Table


@dataclass
class NumberReader:
    table: Table
    witnesses: Sequence[int]  # the columns to take evidence from
    decimal: str | None  # as the user gave it

    def read(self, position: int, is_gap: NDArray[np.bool_] | None = None) -> NDArray[np.float64]:
        """A column's values, NaN where a cell is a gap or no number."""
        text = self.table.text(position)
        text = text if is_gap is None else pc.if_else(is_gap, "", text)
        if not is_text(self.table.columns[position]):
            return parse_numbers(text)
        if self.decimal or not (self.expects_commas or pc.match_substring(text, ",").true_count):
            return parse_numbers(text, self.decimal or ".")
        usual = "," if self.table.separator == "semicolon" else "."
        elsewhere = next(iter(self.marks)) if len(self.marks) == 1 else None
        try:
            return parse_numbers(text, find_decimal(text, usual, elsewhere))
        except AmbiguousNumbers as doubt:
            raise self.table.error(doubt.index, str(doubt)) from None

    @cached_property
    def expects_commas(self) -> bool:
        return self.decimal == "," or self.table.separator == "semicolon" or self.marks == {","}

    @cached_property
    def marks(self) -> set[str]:
        """The marks that the first cells of the columns of numbers need."""
        table = self.table
        columns = [table.text(position, 1000) for position in self.witnesses[:50] if is_text(table.columns[position])]
        return {mark for text in columns if are_numbers(text).mean() > 0.5 for mark in needed_marks(text)}
