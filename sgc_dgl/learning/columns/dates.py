"""Text as moments in time, in the usual spellings of dates."""

import re
from contextlib import suppress
from datetime import datetime, timezone
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sgc_dgl.learning.columns.numbers import matches
from sgc_dgl.questions import Choice, Question

_CLOCK = (
    r"(?i)(?:^|[T ,]+)(?:at )?(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)? ?(?P<half>[ap]m)?"
    r" ?(?:Z|UTC|GMT)? ?(?:(?P<sign>[-+])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?"
)
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*")
_ORDINAL = re.compile(r"(?<=\d)(st|nd|rd|th)\b( of\b)?")
_MONTH = re.compile(
    r"(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(tember|t)?|oct(ober)?|(nov|dec)(ember)?)"
)
_SEPARATORS = re.compile("[-/., \u5e74\u6708\u65e5]+")  # the last three are year, month and day in Chinese
_YEAR_FIRST = re.compile(r"\d{4}(\D ?\d\d?\D ?\d\d?\D?|[-/]\d\d)")
_YEAR_LAST = re.compile(r"\d\d?[-/]\d\d?[-/](\d\d)?\d\d")
_MAY_BE_IN_DOUBT = rf"(^|\D){_YEAR_LAST.pattern}"
_DOTTED = re.compile(r"\d\d?\. ?\d\d?\. ?\d{4}|\d\d\.\d\d\.\d\d")  # Versions, such as 1.2.10, are not dates.


def are_dates(text: pa.Array) -> NDArray[np.bool_]:
    return ~np.isnan(as_seconds(text, day_first=True)) | ~np.isnan(as_seconds(text, day_first=False))


def find_day_first(text: pa.Array, earlier: bool | None = None) -> bool | None:
    """Whether the day precedes the month: as the cells tell, or else as `earlier`. None where it does not matter."""
    days = pc.unique(_without_clock(pc.filter(text, matches(text, _MAY_BE_IN_DOUBT)))).to_pylist()
    day_first, month_first = (np.array([_midnight(day, order) for day in days]) for order in (True, False))
    only_day_first = np.flatnonzero(np.isnan(month_first) & ~np.isnan(day_first))
    only_month_first = np.flatnonzero(np.isnan(day_first) & ~np.isnan(month_first))
    if len(only_day_first) and len(only_month_first):
        one, other = days[only_day_first[0]], days[only_month_first[0]]
        raise Question(f"{one!r} has the day first, but {other!r} the month. Write all dates alike.", cell=other)
    if len(only_day_first) or len(only_month_first):
        return bool(len(only_day_first))
    in_doubt = np.flatnonzero(np.abs(day_first - month_first) > 0)
    if len(in_doubt) and earlier is None:
        day, choices = days[in_doubt[0]], (Choice(day_first=True), Choice(day_first=False))
        raise Question(f"{day!r} may have the day or the month first.", *choices, cell=day)
    return earlier


def as_seconds(text: pa.Array, day_first: bool | None) -> NDArray[np.float64]:
    """Each cell in seconds since 1970, or NaN where it is no date. A time with no zone is taken as UTC."""
    for iso_type in (pa.timestamp("s"), pa.timestamp("s", "UTC")):
        with suppress(pa.ArrowInvalid):
            return text.cast(iso_type).cast(pa.int64()).to_numpy().astype(np.float64)
    days = pc.dictionary_encode(_without_clock(text))
    midnights = np.array([_midnight(day, day_first) for day in days.dictionary.to_pylist()])
    return midnights[days.indices.to_numpy()] + _seconds_into_day(text)


def _without_clock(text: pa.Array) -> pa.Array:
    return pc.utf8_trim_whitespace(pc.replace_substring_regex(text, _CLOCK, " ", max_replacements=1))


def _seconds_into_day(text: pa.Array) -> NDArray[np.float64]:
    clock = pc.extract_regex(text, _CLOCK)

    def field(name: str) -> pa.Array:
        return pc.struct_field(clock, name).fill_null("")

    def number(name: str) -> NDArray[np.float64]:
        return pc.utf8_lpad(field(name), 1, "0").cast(pa.float64()).to_numpy()

    def equals(name: str, value: str) -> NDArray[np.bool_]:
        return pc.equal(pc.ascii_lower(field(name)), value).to_numpy(zero_copy_only=False)

    hour = number("hour")
    hour = np.select([equals("half", "am"), equals("half", "pm")], [hour % 12, hour % 12 + 12], hour)
    zone = 3600 * number("zone_hour") + 60 * number("zone_minute")
    return 3600 * hour + 60 * number("minute") + number("second") - np.where(equals("sign", "-"), -zone, zone)


@lru_cache(maxsize=2**16)  # `strptime` is slow, and a column is read several times.
def _midnight(day: str, day_first: bool | None) -> float:
    if not day:  # The cell is a time of day.
        return 0.0
    day = _ORDINAL.sub("", _WEEKDAY.sub("", day.lower())).strip(" ,")
    day = _MONTH.sub(lambda month: f" {month[0][:3]} ", day)
    fields = _SEPARATORS.sub(" ", day).strip()
    for pattern in _patterns(day, day_first):
        with suppress(ValueError):
            return datetime.strptime(fields, pattern).replace(tzinfo=timezone.utc).timestamp()
    return np.nan


def _patterns(day: str, day_first: bool | None) -> tuple[str, ...]:
    if _MONTH.search(day):
        return ("%d %b %Y", "%b %d %Y", "%Y %b %d", "%d %b %y", "%b %d %y", "%b %Y")
    if _YEAR_FIRST.fullmatch(day):
        return ("%Y %m %d",) if len(day) > len("2024-01") else ("%Y %m",)
    if _DOTTED.fullmatch(day) or (_YEAR_LAST.fullmatch(day) and day_first):  # Dots go with the day first.
        return ("%d %m %Y", "%d %m %y")
    return ("%m %d %Y", "%m %d %y") if _YEAR_LAST.fullmatch(day) else ()
