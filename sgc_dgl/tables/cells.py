"""The spellings under which two cells are the same value."""

import unicodedata
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sgc_dgl.learning.columns.numbers import parse_numbers

_FLOAT = r"^-?\d+(\.\d*|(\.\d*)?[eE][-+]\d+)$"


def as_text(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Cells as one array of text, where a missing value is empty and the number 3.0 is `3`."""
    if pa.types.is_floating(cells.type):
        cells = cells.cast(pa.float64())
        is_whole = pc.and_(pc.equal(cells, pc.floor(cells)), pc.less(pc.abs(cells), 2.0**63))
        digits = cells.cast(pa.int64(), safe=False).cast(pa.string())
        cells = pc.if_else(is_whole, digits, pc.if_else(pc.is_nan(cells), "", cells.cast(pa.string())))
    cells = cells.cast(pa.string())
    if isinstance(cells, pa.ChunkedArray):
        cells = cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks()
    return cells.fill_null("") if cells.null_count else cells


def composed(text: pa.Array) -> pa.Array:
    """Text with each accent joined to its letter (NFC), so that what looks equal is equal."""
    if pc.all(pc.string_is_ascii(text), min_count=0).as_py():
        return text
    return pa.array([unicodedata.normalize("NFC", cell) for cell in text.to_pylist()], pa.string())


def canonical(text: pa.Array) -> pa.Array:
    """Composed text in which whole numbers that went through a float, `12.0` and R's `1e+05`, are digits again."""
    characters = bytes(text.buffers()[2] or b"")  # To search these takes a hundredth of the pattern's time.
    if b"." in characters or b"+" in characters:
        is_float = pc.match_substring_regex(text, _FLOAT)
        values = pc.if_else(is_float, text, None).cast(pa.float64())
        is_whole = pc.and_(pc.equal(values, pc.floor(values)), pc.less(pc.abs(values), 2.0**53))
        text = pc.if_else(is_whole.fill_null(False), as_text(values), text)
    return composed(text)


def loosely(text: pa.Array) -> pa.Array:
    """Without what spreadsheets and people change: case, leading zeros, and the marks that group digits."""
    return pc.replace_substring_regex(pc.utf8_lower(pc.utf8_normalize(text, "NFKC")), "^0+|[ .,]", "")


def with_prefix(prefix: str, ids: pa.Array) -> pa.Array:
    return pc.if_else(pc.equal(ids, ""), "", pc.binary_join_element_wise(prefix, canonical(ids), ""))


def overlap(one: pa.Array, other: pa.Array) -> float:
    """The number of values that two columns share, times the share that those are of all their values."""
    one, other = pc.unique(canonical(one)), pc.unique(canonical(other))
    shared = pc.is_in(one, other).true_count
    return shared**2 / (len(one) + len(other) - shared)


def has_fractions(text: pa.Array) -> bool:
    return bool((np.modf(parse_numbers(text))[0] > 0).any())


def is_text(cells: pa.Array | pa.ChunkedArray) -> bool:
    return cells.type in (pa.string(), pa.large_string())


def fold(word: str) -> str:
    """The form in which two spellings of a word are equal."""
    return unicodedata.normalize("NFKC", word).strip().casefold()


def listing(items: Iterable[object], most: int = 8) -> str:
    """A few items for a message."""
    shown = [text if len(text) <= 60 else f"{text[:57]}..." for text in map(repr, items)]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest
