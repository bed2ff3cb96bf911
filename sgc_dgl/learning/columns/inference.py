"""Deciding what a column holds, or why it is of no use, from its type, its name and its cells."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sgc_dgl.learning.columns.cells import Columns, Text, is_date_type, is_list_type, is_map_type, is_number_type
from sgc_dgl.learning.columns.dates import are_dates, find_day_first
from sgc_dgl.learning.columns.numbers import are_numbers, matches, parse_plain_numbers
from sgc_dgl.learning.columns.spec import SCALARS, ColumnSpec, naming_column, parse_yes_no, read_vectors, sparse_rows
from sgc_dgl.learning.tokens import tokenize

if TYPE_CHECKING:
    from pandas import DataFrame

EMPTY, CONSTANT = "it is empty", "it is the same in every row"
IDENTIFIER = "it is an identifier"
MIXED_UNITS = "its numbers are in different units"

ID_NAME = re.compile(
    r"(?i:(^|[\W_]|node|user)(id|uuid|guid)($|[\W_])|(^|[\W_])(key|pk|phone|ssn|isbn)$|[\W_](no|nr)$"
    r"|^(node|vertex|index|idx|row|rowid|row.?names|level_0|unnamed: [\d.]+|)$)|[a-z](Id|ID)$"
)
_CODE_NAME = re.compile(r"(?i:(^|[\W_])(id|code|zip|zipcode|postcode|fips)$)|[a-z](Id|ID|Code)$")
_SEVERAL_WORDS = r"[\s,;|\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_AMOUNT = r"^[\d.,]*\d ?\pL{1,3}$"
_SAMPLE_ROWS, _SAMPLE_CELLS, _SAMPLE_DATES = 10_000, 1000, 50  # The last two count distinct cells.
_FEW_LEVELS = 20
_MOSTLY, _NEARLY_ALL = 0.75, 0.9
_SENTENCE = 5  # words


def read_columns(frame: "DataFrame | Columns") -> Columns:
    """A table with a spec for each column."""
    table = Columns.of(frame)
    cells, specs = dict(table.cells), dict(table.specs)
    for name in [name for name in cells if name not in specs]:
        with naming_column(name):
            specs[name], cells[name] = read_column(infer_spec(name, cells[name]), cells[name])
    return Columns(cells, table.n_rows, specs)


def infer_spec(name: str, cells: pa.Array) -> ColumnSpec:
    """The kind of a column."""
    if pa.types.is_dictionary(cells.type):
        return ColumnSpec(name, "category")
    if is_map_type(cells):
        return ColumnSpec(name, "vector", length=sparse_rows(cells).shape[1])
    if is_list_type(cells) and (vectors := read_vectors(cells)) is not None:
        return ColumnSpec(name, "vector", length=vectors.shape[1])
    if is_list_type(cells):  # of tags
        return ColumnSpec(name, "text" if len(Text.of(cells).distinct) > _FEW_LEVELS else "category")
    if cells.type == pa.bool_():
        return ColumnSpec(name, "yes/no")
    if is_date_type(cells):
        return ColumnSpec(name, "date")
    return ColumnSpec(name, "number") if is_number_type(cells) or _are_plain(cells) else _infer_from_text(name, cells)


def read_column(
    spec: ColumnSpec, cells: pa.Array, read_numbers: Callable[[pa.Array], NDArray] | None = None
) -> tuple[ColumnSpec, pa.Array]:
    """The spec with what all the cells tell, and the cells in the type of their kind.

    A file has more evidence of its decimal mark than one column has, so its reader brings `read_numbers`.
    """
    spec = replace(spec)
    if spec.kind in SCALARS and not spec.is_typed(cells):
        cells = _parsed(spec, cells, read_numbers)
    if spec.kind in SCALARS:
        values = np.asarray(spec.values(cells))[:, 0]
        return _judged_by_values(spec, values[np.isfinite(values)], len(values)), cells
    return replace(spec, unused=_why_no_category(Text.of(cells)) if spec.kind == "category" else None), cells


def _are_plain(cells: pa.Array) -> bool:
    """The quick test for numbers as programs write them, which most columns of a wide table pass."""
    if cells.type not in (pa.string(), pa.large_string()):
        return False
    sample = _spread(cells, _SAMPLE_CELLS)
    values = parse_plain_numbers(sample)
    return values is not None and not np.isnan(values).all() and not _has_codes(sample)


def _infer_from_text(name: str, cells: pa.Array) -> ColumnSpec:
    text = Text.of(_spread(cells, _SAMPLE_ROWS))
    if len(text.distinct) <= _FEW_LEVELS:  # The sample may have missed those that tell.
        text = Text.of(cells)
    sample = text.sample(_SAMPLE_CELLS)
    if not len(sample):
        return ColumnSpec(name, "category")
    if _are_yes_no(sample):
        return ColumnSpec(name, "yes/no")
    if _are_dates(text.sample(_SAMPLE_DATES)):
        return ColumnSpec(name, "date")
    if _are_numbers(sample, len(cells)):
        return ColumnSpec(name, "number")
    if read_vectors(sample) is not None and (vectors := read_vectors(cells)) is not None:
        is_phone_number = ID_NAME.search(name) and not (vectors % 1 > 0).any()
        return ColumnSpec(name, "category") if is_phone_number else ColumnSpec(name, "vector", length=vectors.shape[1])
    return ColumnSpec(name, "text" if _are_prose(sample, cells) else "category")


def _spread(cells: pa.Array, size: int) -> pa.Array:
    """About `size` cells from all over the column. The step is odd, or it might meet only one of two kinds of row."""
    return cells.take(np.arange(0, len(cells), len(cells) // size | 1))


def _has_codes(text: pa.Array) -> bool:
    """Leading zeros mark codes, as of places."""
    return bool(pc.match_substring_regex(text, r"^0\d+$").true_count)


def _are_yes_no(sample: pa.Array) -> bool:
    letters = {word for word in pc.utf8_lower(sample).to_pylist() if len(word) == 1}
    is_one_pair = any(letters <= set(pair) for pair in ("yn", "tf", "10"))  # n, f and t are three levels.
    return is_one_pair and not np.isnan(parse_yes_no(sample)).any()


def _are_dates(sample: pa.Array) -> bool:
    """Dates beside numbers are dates too, of which a spreadsheet has turned some into its count of days."""
    is_date = are_dates(sample)
    return bool(is_date.mean() >= (1 - _MOSTLY if (is_date | are_numbers(sample)).all() else _MOSTLY))


def _are_numbers(sample: pa.Array, n_rows: int) -> bool:
    """Tell numbers, of which a few may be mistyped, from codes, levels such as `3+` and lists such as `521,92,111`."""
    is_number = are_numbers(sample)
    has_few_levels = len(sample) <= min(_FEW_LEVELS, n_rows / 2)
    has_lists = (matches(sample, r"^\d+(,\d+){2,}$") & ~is_number).sum() > 1
    is_mostly = is_number.mean() >= _MOSTLY and not has_few_levels and not has_lists
    return bool(is_number.all() or is_mostly) and not _has_codes(sample)


def _are_prose(sample: pa.Array, cells: pa.Array) -> bool:
    """Cells of several words are prose, unless they are short names that repeat whole, as `New York` does."""
    if matches(sample, _SEVERAL_WORDS).mean() < 1 - _MOSTLY:
        return False
    documents = [tokenize(cell) for cell in sample.to_pylist()]
    are_long = np.mean([len(words) for words in documents]) >= _SENTENCE
    are_combinations = 2 * len({word for words in documents for word in words}) < len(sample)
    if len(sample) > _FEW_LEVELS and (are_long or are_combinations):
        return True
    return _share_of_unique(Text.of(cells).counts) > _MOSTLY


def _parsed(spec: ColumnSpec, cells: pa.Array, read_numbers: Callable[[pa.Array], NDArray] | None) -> pa.Array:
    """`spec` learns the spelling. `unknown`, `-` and `0000-00-00` are missing values, but `about 5` holds one."""
    if read_numbers is not None and spec.kind in ("number", "code"):
        values = read_numbers(cells)
    else:
        text = Text.of(cells)
        if spec.kind == "date":
            spec.day_first = find_day_first(text.distinct, spec.day_first)
        elif spec.kind == "number":
            spec.decimal = spec.find_decimal(text.distinct)
        values = text.spread(spec.parse(text.distinct))
    is_missing = np.isnan(values)
    strays = Text.of(pc.filter(cells, is_missing)).distinct if is_missing.any() else pa.array([], pa.string())
    spec.missing_words = sorted(cell for cell in strays.to_pylist() if not re.search("[1-9]", cell))
    spec.refuse_strays(strays)
    if spec.kind == "date":
        return pa.array(values, mask=is_missing).cast(pa.int64()).cast(pa.timestamp("s"))
    return pa.array(values == 1, mask=is_missing) if spec.kind == "yes/no" else pa.array(values)


def _judged_by_values(spec: ColumnSpec, present: NDArray, n_rows: int) -> ColumnSpec:
    if not len(present):
        return replace(spec, unused=EMPTY)
    if len(present) == n_rows and present.min() == present.max():
        return replace(spec, unused=CONSTANT)
    has_id_name, has_code_name = ID_NAME.search(spec.name), _CODE_NAME.search(spec.name)
    if spec.kind == "number" and (has_id_name or has_code_name) and (present % 1 == 0).all():
        if len(np.unique(present)) < _NEARLY_ALL * len(present):
            return replace(spec, kind="code") if has_code_name else spec
        return replace(spec, unused=IDENTIFIER) if has_id_name else spec
    return spec


def _why_no_category(text: Text) -> str | None:
    counts = text.counts
    if not len(counts):
        return EMPTY
    if counts[0] == len(text.codes):
        return CONSTANT
    if _share_of_unique(counts) >= _NEARLY_ALL and counts.max() < _FEW_LEVELS:
        return MIXED_UNITS if matches(text.sample(_SAMPLE_CELLS), _AMOUNT).mean() > 0.5 else IDENTIFIER
    return None


def _share_of_unique(counts: NDArray[np.int64]) -> float:
    """Of the rows with a value, the share whose value no other row has."""
    return float((counts == 1).sum() / counts.sum())
