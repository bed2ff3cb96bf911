"""Text as numbers, in the spellings that programs, spreadsheets and people use."""

from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

# What R, pandas, SQL, Weka and spreadsheets write for "no value", in lower case.
MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "-nan", "nat", "<na>", "null", "(null)", "none", "\\n", "?"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)
GROUPING_MARK = {".": ",", ",": "."}  # by decimal mark

_SPACES = " '\u2019"  # These group thousands too, beside either decimal mark.
_CURRENCY = "[$\u20ac\u00a3\u00a5\u20b9]"
_UNIT = "%|[A-Za-z\u00b0\u03bc][A-Za-z/23]{0,3}"  # (A class of all letters would take 5 ms to compile, at each call.)
_LONGEST_NUMBER = 64


def matches(text: pa.Array, pattern: str) -> NDArray[np.bool_]:
    return pc.match_substring_regex(text, pattern).to_numpy(zero_copy_only=False)


def is_missing(text: pa.Array, markers: Collection[str] = MISSING) -> NDArray[np.bool_]:
    """Which cells are null, empty, or one of `markers` in any letter case."""
    markers = ["", *(marker.lower() for marker in markers)]
    longest = max(map(len, markers))
    starts = pc.utf8_slice_codeunits(text.fill_null(""), 0, longest + 1)  # Long texts need not be lowered whole.
    return pc.is_in(pc.utf8_lower(starts), pa.array(markers, text.type)).to_numpy(zero_copy_only=False)


def parse_numbers(text: pa.Array, decimal: str = ".") -> NDArray[np.float64]:
    """Each cell's value, or NaN where it is no number.

    Thousands may be grouped, and a negative number may be `(5)` or `5-`. A currency sign is dropped. So is a unit,
    such as `%` or `kg`, but only if every number has the same one: `5k` beside `500` is not 5.
    """
    if decimal == "." and (values := parse_plain_numbers(text)) is not None:
        return values
    short = pc.if_else(pc.less_equal(pc.binary_length(text), _LONGEST_NUMBER), text, None)
    encoded = pc.dictionary_encode(short.fill_null(""))
    if isinstance(encoded, pa.ChunkedArray):
        encoded = encoded.combine_chunks()
    return _parse_distinct(encoded.dictionary, decimal)[encoded.indices.to_numpy()]


def are_numbers(text: pa.Array) -> NDArray[np.bool_]:
    """Which cells are numbers, under either decimal mark."""
    is_number = ~np.isnan(parse_numbers(text, "."))
    return is_number if is_number.all() else is_number | ~np.isnan(parse_numbers(text, ","))


def parse_plain_numbers(text: pa.Array) -> NDArray[np.float64] | None:
    """The quick way, for a column in which each cell is empty or a number as a program writes it. Else None."""
    if pc.min(pc.binary_length(text)).as_py() == 0:
        text = pc.if_else(pc.equal(text, ""), None, text)
    try:
        _as_floats(text[:100])  # Arrow takes long to fail on many cells.
        return _as_floats(text)
    except pa.ArrowInvalid:
        return None


def parse_vectors(text: pa.Array) -> NDArray[np.float32] | None:
    """Cells such as `0.9, 0.1` or `[1 2]` as a matrix. None unless all are lists of numbers, of one length."""
    inside = pc.utf8_trim(text, "[](){} \t\r\n")
    for separator in ",;|":
        inside = pc.replace_substring(inside, separator, " ")
    items = pc.ascii_split_whitespace(inside)
    lengths = np.unique(pc.list_value_length(items))
    if len(lengths) != 1 or (lengths[0] == 1 and not matches(text, r"^\[").all()):
        return None
    try:
        return _as_floats(pc.list_flatten(items)).reshape(len(text), -1).astype(np.float32)
    except pa.ArrowInvalid:
        return None


def _parse_distinct(text: pa.Array, decimal: str) -> NDArray[np.float64]:
    grouping = f"[{GROUPING_MARK[decimal]}{_SPACES}]"
    in_threes = f"[1-9][0-9]{{0,2}}(?:{grouping}[0-9]{{3}})+"
    in_twos = f"[1-9][0-9]?(?:{grouping}[0-9]{{2}})+{grouping}[0-9]{{3}}"  # as in India
    whole = f"[0-9]+|{in_threes}|{in_twos}"
    digits = f"(?:(?:{whole})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][-+]?[0-9]+)?|(?i:inf|infinity)"
    pattern = (
        f"^(?P<before>[-+(]?(?:{_CURRENCY} ?-?)?)(?P<digits>{digits})"
        f"(?P<after>[-)]?(?: ?{_CURRENCY})?)(?: ?(?P<unit>{_UNIT}))?$"
    )
    plain = pc.replace_substring(pc.utf8_normalize(text, "NFKC"), "\u2212", "-")  # wide digits, no-break spaces
    parts = pc.extract_regex(pc.utf8_trim_whitespace(plain), pattern)

    number = pc.replace_substring_regex(pc.struct_field(parts, "digits"), grouping, "")
    values = _as_floats(pc.replace_substring(number, decimal, "."))
    before, after, unit = (pc.struct_field(parts, name).fill_null("") for name in ("before", "after", "unit"))
    is_negative = matches(before, "[-(]") | matches(after, "-")
    is_unbalanced = matches(before, r"\(") != matches(after, r"\)")
    values = np.where(is_unbalanced, np.nan, np.where(is_negative, -values, values))
    if len(pc.unique(pc.filter(unit, ~np.isnan(values)))) > 1:
        values[matches(unit, ".")] = np.nan
    return values


def _as_floats(text: pa.Array) -> NDArray[np.float64]:
    return pc.cast(text, pa.float64()).to_numpy(zero_copy_only=False)
