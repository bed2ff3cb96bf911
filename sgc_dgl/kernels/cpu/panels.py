"""Cutting the feature columns into panels, each of which makes all k hops while it is in the cache."""

from functools import cache
from typing import NamedTuple

from sgc_dgl.kernels.cpu.simd import CACHE_LINE, register_bytes
from sgc_dgl.kernels.matrix import Pattern
from sgc_dgl.kernels.sizes import ceil_div, next_power_of_two, round_up

HALVE_FROM = 128  # The mean degree from which staying in the cache gains more than narrower panels cost.


class Run(NamedTuple):
    """Equal panels, side by side."""

    first_column: int
    panels: int
    lanes: int


def cut_columns(width: int, itemsize: int, pattern: Pattern) -> list[Run]:
    """Cut the columns into panels, the widest first."""
    lines = 4 if register_bytes() == 64 and pattern.nnz <= HALVE_FROM * pattern.size else 2
    return _cut_columns(width, itemsize, lines)


def panel_lanes(width: int, itemsize: int) -> int:
    """The padded width of a single panel: halves of a cache line, or a power of two. Neither spans a line more."""
    line = CACHE_LINE // itemsize
    return max(2, next_power_of_two(width)) if width <= line else round_up(width, line // 2)


@cache
def _cut_columns(width: int, itemsize: int, lines: int) -> list[Run]:
    """Panels of up to `lines` cache lines.

    Columns that need several panels get at least three, so that two buffers are smaller than the result. Where the
    padding of the last one would be a large share of the work, it is a narrower one.
    """
    line = CACHE_LINE // itemsize
    if width <= max(lines, 3) * line:
        return [Run(0, 1, panel_lanes(width, itemsize))]
    lanes = round_up(ceil_div(width, max(ceil_div(width, lines * line), 3)), line)
    whole, rest = divmod(width, lanes)
    if 0 < rest <= lanes - line and whole < 5:
        return [Run(0, whole, lanes), Run(whole * lanes, 1, panel_lanes(rest, itemsize))]
    return [Run(0, ceil_div(width, lanes), lanes)]
