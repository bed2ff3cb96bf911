"""Cells as numbers, with a decimal point or a decimal comma."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sgc_dgl.tables.table import Block, Table, as_text, listing

_SPACES = " \u00a0\u202f'\u2019"  # Besides the other mark, these can group thousands.
_OTHER = {".": ",", ",": "."}
_SIGN = "[-+\u2212]?"
_NUMBER = {
    mark: f"^{_SIGN}(([0-9]+|[1-9][0-9]?[0-9]?([{other}{_SPACES}][0-9]{{3}})+)([{mark}][0-9]*)?|[{mark}][0-9]+)"
    "([eE][-+]?[0-9]+)?$"
    for mark, other in _OTHER.items()
}
_TRUTH = "^(true|false)$"
_ANY_NUMBER = f"(?i){_NUMBER['.']}|{_NUMBER[',']}|{_TRUTH}"
_QUANTITY = rf"{_ANY_NUMBER}|^[^\pL0-9]{{0,2}}[0-9][0-9.,]*( ?[^\pL0-9]| [^0-9 ]{{1,4}})?$"  # also $5, 12% and 3 kg


def is_number(cell: str) -> bool:
    return re.match(_ANY_NUMBER, cell) is not None


def is_words(cells: pa.ChunkedArray) -> bool:
    """Tell whether a column is text through and through, and not numbers of which some are mistyped or have units."""
    if is_numeric(cells.type):
        return False
    text = as_text(cells)
    if is_number(text[0].as_py()):
        return False
    return bool(pc.max(pc.binary_length(text)).as_py()) and not _matches(pc.unique(text), _QUANTITY).any()


def read_numbers(
    table: Table, block: Block, positions: Sequence[int], decimal: str | None, way_out: str
) -> NDArray[np.float32]:
    """The columns at `positions`, one to a row. `way_out` tells how to do without column `{}`."""
    if decimal not in (None, *_OTHER):
        raise ValueError(f"--decimal must be '.' or ',', but is {decimal!r}.")
    if decimal is None and table.separator == "semicolon":
        decimal = _find_decimal(table, block, positions)
    values = np.empty((len(positions), len(block.rows)), np.float32)
    for out, position in zip(values, positions, strict=True):
        cells = block.cells.column(position)
        if not _cast(cells, out, decimal or "."):
            if decimal is None:  # The mark also tells what the 1.234 of an earlier column was, so start again.
                return read_numbers(table, block, positions, _find_decimal(table, block, positions), way_out)
            _cast(_as_plain(as_text(cells), decimal), out, ".")
        if not np.isfinite(out).all():
            index = int(np.argmin(np.isfinite(out)))
            cell = as_text(cells.slice(index, 1))[0].as_py()
            column = table.flag_value(position)
            problem = f"column {column} {_fault(cell, decimal)}, or {way_out.format(column)}."
            raise table.error(block.rows[index], problem)
    return values


def _cast(cells: pa.Array | pa.ChunkedArray, out: NDArray[np.float32], decimal: str) -> bool:
    """Fill `out` if every cell is a plain number or null. Say whether it was."""
    if not is_numeric(cells.type):
        cells = cells if cells.type == pa.string() else as_text(cells)
        if decimal == ",":
            if pc.any(pc.match_substring(cells, ".")).as_py():
                return False
            cells = pc.replace_substring(cells, ",", ".")
    with suppress(pa.ArrowInvalid):
        out[:] = pc.cast(cells, pa.float32(), safe=False).to_numpy(zero_copy_only=False)
        return True
    return False


def _as_plain(text: pa.Array, decimal: str) -> pa.Array:
    """Spell each number as a program would, and make anything else null."""
    plain = pc.replace_substring_regex(text, f"[{_OTHER[decimal]}{_SPACES}]|^[+]", "")
    plain = pc.replace_substring(pc.replace_substring(plain, decimal, "."), "\u2212", "-")
    lower = pc.ascii_lower(text)
    truth = pc.if_else(pc.equal(lower, "true"), "1", pc.if_else(pc.equal(lower, "false"), "0", pa.scalar(None, "str")))
    return pc.if_else(pc.match_substring_regex(text, _NUMBER[decimal]), plain, truth)


def _find_decimal(table: Table, block: Block, positions: Sequence[int]) -> str:
    """The mark of the first column with a cell that reads only one way, as `12,5` does and `1,234` does not.

    Failing that, the mark is the comma between semicolons and else the point, and a cell with the other is in doubt.
    """
    likely = "," if table.separator == "semicolon" else "."
    doubt = None
    for position in positions:
        if is_numeric(block.cells.column(position).type):
            continue
        text = as_text(block.cells.column(position))
        distinct = pc.unique(text)
        point, comma = (_matches(distinct, _NUMBER[mark]) for mark in ".,")
        if (point != comma).any():
            return "." if point.sum() >= comma.sum() else ","
        if doubt is None and (doubtful := point & _matches(distinct, f"[{_OTHER[likely]}]")).any():
            cell = distinct[doubtful.argmax()]
            problem = f"{cell.as_py()!r} may have decimals or thousands. Pass --decimal '.' or --decimal ','."
            doubt = table.error(block.rows[pc.index(text, cell).as_py()], problem)
    if doubt:
        raise doubt
    return likely


def _fault(cell: str, decimal: str | None) -> str:
    if not cell:
        return "is empty. Fill in a number"
    if decimal and is_number(cell) and not re.match(_NUMBER[decimal], cell):
        return f"holds {cell!r}, but the decimal mark is {decimal!r}. Write all numbers alike (see --decimal)"
    return f"holds {listing([repr(cell)])}, which is not a finite number. Correct it"


def _matches(text: pa.Array, pattern: str) -> NDArray[np.bool_]:
    return pc.match_substring_regex(text, pattern).to_numpy(zero_copy_only=False)


def is_numeric(kind: pa.DataType) -> bool:
    return any(test(kind) for test in (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean))
