"""Finding the values that would ruin a scaling: sentinels, far values and heavy tails."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

_NINES = [10.0**digits - last for digits in range(2, 16) for last in (1, 0.1, 0.01)]  # 99, 99.9, 99.99, 999, ...
_INTEGER_LIMITS = [2.0**bits - less for bits in (15, 16, 31, 32, 63, 64) for less in (0, 1)]
_FILL_VALUES = [1e20, 1e30, 9.969209968386869e36, float(np.finfo(np.float32).max)]
_CODES = np.array(_NINES + _INTEGER_LIMITS + _FILL_VALUES)
_CODES = np.union1d(_CODES, _CODES.astype(np.float32))

LEAST_BULK = 0.6  # A tail is heavy if the middle half spans fewer deviations than this. A normal one's spans 1.35.
KNOT_SHARES = ndtr(np.linspace(-3, 3, 25))
LEAST_GROUP = 0.03  # A gap is kept if this share of the values lies on each side,
WIDEST_GAP = 3  # as at most this many deviations.
FAR_IN_SPARSE = 50  # times a column's typical entry
PRIOR_ENTRIES = 5  # A sparse column's typical entry is found as if it also held this many of the whole matrix's.


class Limits(NamedTuple):
    """For one column, or for each."""

    low: NDArray | float  # Values are capped at these.
    high: NDArray | float
    lowest_code: NDArray | float  # Outside these, a code is a sentinel.
    highest_code: NDArray | float


def is_code(values: NDArray) -> NDArray[np.bool_]:
    """Where a value is one that people write for "missing", such as -999. It may still be a true measurement."""
    sizes = np.abs(values)
    found = sizes >= _CODES[0]
    large = sizes[found]
    nearest_code = _CODES.take(np.searchsorted(_CODES, large), mode="clip")
    found[found] = large == nearest_code
    return found


def dense_limits(ordered: NDArray) -> Limits:
    """The limits of one column, from its sorted, finite values."""
    measured = ordered[~is_code(ordered)]
    if len(measured) and measured[0] < measured[-1]:
        low, high = _fences(measured)
        lowest_code, highest_code = min(low, measured[0]), max(high, measured[-1])
        ordered = ordered[(lowest_code <= ordered) & (ordered <= highest_code)]
    else:  # The codes are all that varies, so they must count.
        lowest_code, highest_code = -np.inf, np.inf
    return Limits(*_fences(ordered), lowest_code, highest_code)


def sparse_limits(matrix: sp.csr_array, cap: float) -> Limits:
    """Limits at `cap` times each column's typical entry. Many have few entries, so they borrow from the others."""
    width = matrix.shape[1]
    is_measured = np.isfinite(matrix.data) & (matrix.data != 0) & ~is_code(matrix.data)
    if not is_measured.any():
        return Limits(*(np.full(width, sign * np.inf) for sign in (-1, 1, -1, 1)))
    values, columns = matrix.data[is_measured].astype(np.float64), matrix.indices[is_measured]

    logs = np.log(np.abs(values))
    usual_log = np.median(logs)
    log_sums = np.bincount(columns, logs, width) + PRIOR_ENTRIES * usual_log
    high = cap * np.exp(log_sums / (np.bincount(columns, minlength=width) + PRIOR_ENTRIES))

    # Counts stay counts, unless some negative entries are of the usual size, or are usual for their column.
    far = FAR_IN_SPARSE * np.exp(usual_log)
    is_far = np.abs(values) > far
    is_negative = (values < 0) & (values >= -high[columns])
    is_signed = (is_negative & ~is_far).any() or np.bincount(columns[is_negative]).max(initial=0) >= PRIOR_ENTRIES
    low = -high if is_signed else np.zeros(width)

    lowest_code, highest_code = np.full(width, -far), np.full(width, far)
    np.minimum.at(lowest_code, columns[is_far], 2 * values[is_far])
    np.maximum.at(highest_code, columns[is_far], 2 * values[is_far])
    return Limits(low, high, lowest_code, highest_code)


def has_heavy_tail(ordered: NDArray, deviation: float) -> bool:
    """Tell whether a few far values, or one far value many times over, make up nearly all of a column's deviation."""
    distinct = ordered[np.diff(ordered, prepend=-np.inf) > 0]
    bulks = [_quantile(values, 0.75) - _quantile(values, 0.25) for values in (ordered, distinct)]
    return len(distinct) > 2 and any(0 < bulk < LEAST_BULK * deviation for bulk in bulks)


def normal_scores(ordered: NDArray) -> tuple[NDArray, NDArray]:
    """The knots of a rising map that makes a column about normal, and what each becomes. Gaps between groups stay."""
    knots = np.unique(ordered[np.rint(KNOT_SHARES * (len(ordered) - 1)).astype(int)])
    below, up_to = (np.searchsorted(ordered, knots, side) / len(ordered) for side in ("left", "right"))
    scores = ndtri((below + up_to) / 2)

    widths, rises = np.diff(knots), np.diff(scores)
    beside = np.pad(widths, 1)
    stretch = widths / np.maximum(np.maximum(beside[:-2], beside[2:]), widths * 1e-9)
    parts_groups = np.minimum(up_to[:-1], 1 - below[1:]) >= LEAST_GROUP
    gaps = np.where(parts_groups & (stretch > 2), np.minimum(rises * stretch, WIDEST_GAP), 0)
    scores[1:] = scores[0] + np.cumsum(np.maximum(rises, gaps))

    padding = (0, len(KNOT_SHARES) - len(knots))
    return np.pad(knots, padding, "edge"), np.pad(scores, padding, "edge")


def _fences(ordered: NDArray) -> tuple[float, float]:
    """The middle 90% of the values, widened on each side by its own width."""
    low, high = _quantile(ordered, 0.05), _quantile(ordered, 0.95)
    reach = high - low
    if not reach:  # Nearly all values are equal, so the others give the scale.
        distances = np.sort(np.abs(ordered[ordered != low] - low))
        reach = 2 * distances[int(0.9 * (len(distances) - 1))] if len(distances) else 0
    return low - reach, high + reach


def _quantile(ordered: NDArray, share: float) -> float:
    """The nearest value on the side of the median, so that even a short column's outlier is passed over."""
    from_end = min(int(np.ceil(min(share, 1 - share) * (len(ordered) - 1))), (len(ordered) - 1) // 2)
    return float(ordered[from_end if share < 0.5 else -1 - from_end])
