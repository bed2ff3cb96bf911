"""Deciding what a column holds, or why it is of no use, from its type, its name and its cells."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sgc_dgl.learning.columns.cells import GAP, Text, is_date_type, is_list_type, is_map_type, is_number_type, matches
from sgc_dgl.learning.columns.dates import MOSTLY, looks_like_dates
from sgc_dgl.learning.columns.numbers import parse_numbers
from sgc_dgl.learning.columns.values import Column, parse_yes_no, read_vectors, sparse_rows
from sgc_dgl.learning.tokens import tokenize

EMPTY, CONSTANT = "it is empty", "it is the same in every row"
IDENTIFIER = "it is an identifier"
MIXED_UNITS = "its numbers are in different units"

_ID_NAME = re.compile(
    r"(?i:^id[\W_]|(^|[\W_])(id|key|pk|phone|ssn|isbn)$|[\W_](no|nr)$|^(index|idx|row|level_0|unnamed: \d+|)$)"
    r"|[a-z](Id|ID)$"
)
_CODE_NAME = re.compile(r"(?i:(^|[\W_])(id|code|zip|zipcode|postcode|fips)$)|[a-z](Id|ID|Code)$")
_SEVERAL_WORDS = r"[\s,;|\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_AMOUNT = r"^[\d.,]*\d ?\pL{1,3}$"
_SAMPLE = 1000  # distinct cells
_FEW = 20  # So few distinct values are levels.
_NEARLY_ALL = 0.9
_SENTENCE = 5  # words


class Useless(Exception):
    """A column is no feature. The message says why."""


def recognise(name: str, cells: pa.Array) -> Column:
    """The column's kind and spelling. Raises `Useless` for one that is no feature."""
    if cells.null_count == len(cells):
        raise Useless(EMPTY)
    if pa.types.is_dictionary(cells.type):
        return _category(name, Text.of(cells))
    if is_map_type(cells):
        return Column(name, "vector", length=sparse_rows(cells).shape[1])
    if is_list_type(cells):
        return _recognise_lists(name, cells)
    if pa.types.is_boolean(cells.type):
        return _quantity(Column(name, "yes/no"), cells)
    if is_number_type(cells):
        return _quantity(Column(name, "number"), cells)
    if is_date_type(cells):
        return _quantity(Column(name, "date"), cells)
    return _recognise_text(name, cells)


def _recognise_lists(name: str, cells: pa.Array) -> Column:
    """Lists that are no vectors are tags."""
    if (vectors := read_vectors(cells)) is not None:
        return Column(name, "vector", length=vectors.shape[1])
    text = Text.of(cells)
    return Column(name, "text") if len(text.distinct) > _FEW else _category(name, text)


def _recognise_text(name: str, cells: pa.Array) -> Column:
    text = Text.of(cells)
    if not len(text.distinct):
        raise Useless(EMPTY)
    sample = text.sample(_SAMPLE)
    if _is_yes_no(text):
        return _quantity(Column(name, "yes/no"), cells)
    if looks_like_dates(text):
        column = Column(name, "date")
        column.day_first = column.find_day_first(text.distinct)
        return _quantity(_with_gap_words(column, text), cells)
    if looks_like_numbers(text):
        column = Column(name, "number")
        column.decimal = column.find_decimal(text.distinct)
        return _quantity(_with_gap_words(column, text), cells)
    if read_vectors(sample) is not None and (vectors := read_vectors(text.distinct)) is not None:
        if _ID_NAME.search(name) and (vectors % 1 == 0).all():  # as a phone's 555 123 4567
            return _category(name, text)
        return Column(name, "vector", length=vectors.shape[1])
    return Column(name, "text") if _looks_like_prose(text, sample) else _category(name, text)


def _is_yes_no(text: Text) -> bool:
    if len(text.distinct) > _FEW:
        return False
    letters = {word for word in pc.utf8_lower(text.distinct).to_pylist() if len(word) == 1}
    is_one_pair = any(letters <= set(pair) for pair in ("yn", "tf", "10"))  # n, f and t are three levels.
    return is_one_pair and not np.isnan(parse_yes_no(text.distinct)).any()


def looks_like_numbers(text: Text) -> bool:
    """Tell numbers, of which a few may be mistyped, from codes and from levels that are spelt with digits."""
    sample = text.sample(_SAMPLE)
    if not len(sample) or matches(sample, r"^0\d+$").any():  # Leading zeros mark codes, as of places.
        return False
    is_number = ~np.isnan(parse_numbers(sample, ".")) | ~np.isnan(parse_numbers(sample, ","))
    has_few_levels = len(sample) <= min(_FEW, len(text.codes) / 2)  # as 0, 1, 2 and 3+
    return bool(is_number.all() or (is_number.mean() >= MOSTLY and not has_few_levels))


def is_mistyped(strays: pa.Array) -> NDArray[np.bool_]:
    """Among numbers or dates, `unknown`, `-` and `0000-00-00` only mark gaps, but `about 5` holds a value."""
    return matches(strays, "[1-9]")


def _looks_like_prose(text: Text, sample: pa.Array) -> bool:
    """Cells of several words are prose, unless they are short names that repeat whole, as `New York` does."""
    if matches(sample, _SEVERAL_WORDS).mean() < 1 - MOSTLY:
        return False
    documents = [tokenize(cell) for cell in sample.to_pylist()]
    are_long = np.mean([len(words) for words in documents]) >= _SENTENCE
    are_combinations = 2 * len({word for words in documents for word in words}) < len(sample)
    return bool(_share_of_unique(text) > MOSTLY or (len(sample) > _FEW and (are_long or are_combinations)))


def _with_gap_words(column: Column, text: Text) -> Column:
    strays = pc.filter(text.distinct, np.isnan(column.parse(text.distinct)))
    column.gap_words = sorted(pc.filter(strays, ~is_mistyped(strays)).to_pylist())
    return column


def _quantity(column: Column, cells: pa.Array) -> Column:
    values = np.asarray(column.values(cells))[:, 0]
    present = values[np.isfinite(values)]
    if not len(present):
        raise Useless(EMPTY)
    least, greatest = float(present.min()), float(present.max())
    if least == greatest and len(present) == len(values):
        raise Useless(CONSTANT)
    if column.kind != "number":
        return column

    has_id_name, has_code_name = _ID_NAME.search(column.name), _CODE_NAME.search(column.name)
    if (has_id_name or has_code_name) and (present % 1 == 0).all():
        are_distinct = len(np.unique(present)) >= _NEARLY_ALL * len(present)
        if has_id_name and are_distinct:
            raise Useless(IDENTIFIER)
        if has_code_name and not are_distinct:
            return replace(column, kind="code")
    return column


def _category(name: str, text: Text) -> Column:
    if not len(text.distinct):
        raise Useless(EMPTY)
    if len(text.distinct) == 1 and (text.codes != GAP).all():
        raise Useless(CONSTANT)
    if _share_of_unique(text) >= _NEARLY_ALL and text.counts.max() < _FEW:
        raise Useless(MIXED_UNITS if matches(text.sample(_SAMPLE), _AMOUNT).mean() > 0.5 else IDENTIFIER)
    return Column(name, "category")


def _share_of_unique(text: Text) -> float:
    """Of the rows with a value, the share whose value no other row has."""
    counts = text.counts
    return float((counts == 1).sum() / counts.sum())
