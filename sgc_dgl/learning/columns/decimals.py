"""Which decimal mark a column's numbers use. `12,5` tells, and `1,234` does not."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sgc_dgl.learning.columns.numbers import GROUPING_MARK, parse_numbers
from sgc_dgl.questions import Choice, Question

_SURELY_GROUPED = r"\d[.,]\d{3}[.,]\d"


def needed_marks(text: pa.Array) -> dict[str, NDArray[np.intp]]:
    """Each mark that some cells need to be numbers, and which cells those are."""
    is_number = {mark: ~np.isnan(parse_numbers(text, mark)) for mark in GROUPING_MARK}
    needing = {mark: np.flatnonzero(is_number[mark] & ~is_number[other]) for mark, other in GROUPING_MARK.items()}
    return {mark: cells for mark, cells in needing.items() if len(cells)}


def find_decimal(text: pa.Array, usual: str = ".", elsewhere: str | None = None) -> str:
    """The mark that the cells need, or else the one that numbers `elsewhere` need, or else the `usual` one.

    To read `1,234` as thousands takes more: a cell such as `1,234.5`, or evidence for the usual mark that such cells
    do not outnumber. Beside a lone `1,5`, several like `1.234` may well be decimals typed by another hand.
    """
    needed = needed_marks(text)
    if len(needed) > 1:
        first, later = sorted(int(cells[0]) for cells in needed.values())
        one, other = text[first].as_py(), text[later].as_py()
        raise Question(f"{other!r} has another decimal mark than {one!r}. Write all numbers alike.", cell=other)
    mark = next(iter(needed), elsewhere or usual)
    if not pc.match_substring(text, GROUPING_MARK[mark]).true_count:
        return mark
    in_doubt = np.flatnonzero(np.abs(parse_numbers(text, mark)) > np.abs(parse_numbers(text, GROUPING_MARK[mark])))
    has_evidence = len(needed[mark]) >= len(in_doubt) if needed else elsewhere is not None
    is_proven = pc.match_substring_regex(text, _SURELY_GROUPED).true_count > 0
    if not len(in_doubt) or is_proven or (has_evidence and mark == usual):
        return mark
    cell = text[in_doubt[0]].as_py()
    raise Question(f"{cell!r} may have decimals or thousands.", Choice(decimal="."), Choice(decimal=","), cell=cell)
