"""What the figures share."""

import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

_MOST_POINTS = 10_000
_MOST_TICKS = 12
_LONGEST_NAME = 28


def draw_search(axes: Axes, scores: Mapping[int, float], chosen: int) -> None:
    """The values that were tried stand evenly spaced, since they grow by leaps."""
    tried = sorted(scores)
    axes.plot([scores[value] for value in tried], "o-", markersize=6 if len(tried) <= _MOST_TICKS else 3)
    if chosen in scores:
        place, label = tried.index(chosen), f"chosen: {chosen}"
        axes.scatter(place, scores[chosen], s=200, facecolors="none", edgecolors="C3", linewidths=2, label=label)
        axes.legend(borderpad=0.8)
    step = math.ceil(len(tried) / _MOST_TICKS) or 1
    axes.set_xticks(range(len(tried))[::step], map(str, tried[::step]))
    axes.margins(0.08)
    axes.grid(alpha=0.3)


def draw_shares(axes: Axes, shares: Mapping[str, float], title: str, remarks: Mapping[str, str] | None = None) -> None:
    """A bar for each of the first few."""
    shown = dict(list(shares.items())[:_MOST_TICKS])
    bars = axes.barh(range(len(shown)), list(shown.values()))
    axes.bar_label(bars, [f"{share:.1%}{(remarks or {}).get(name, '')}" for name, share in shown.items()], padding=3)
    axes.set_yticks(range(len(shown)), [legible(name, f"number {place + 1}") for place, name in enumerate(shown)])
    axes.set(
        xlim=(0, (1.7 if remarks else 1.2) * max(shown.values()) or 1), ylim=(max(len(shown), 4) - 0.4, -0.6), xticks=[]
    )
    axes.set_title(title + (f": {len(shown)} of {len(shares):,}" if len(shown) < len(shares) else ""))


def some_nodes(n_nodes: int) -> NDArray[np.int64]:
    """As many as a scatter plot can show."""
    return np.random.RandomState(0).permutation(n_nodes)[:_MOST_POINTS]


def dot_size(n_dots: int) -> float:
    return float(np.clip(20_000 / n_dots, 4, 50))


def legible(name: str, stand_in: str) -> str:
    """A name, shortened in the middle, or `stand_in` if the font lacks its letters."""
    font = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    if not all(font.get_char_index(ord(letter)) for letter in name):
        return stand_in
    half = _LONGEST_NAME // 2
    short = name if len(name) <= _LONGEST_NAME else f"{name[:half]}\u2026{name[1 - half :]}"
    return short.replace("$", r"\$")  # A pair of them would start a formula.


def save(figure: Figure, path: Path) -> None:
    figure.savefig(path, dpi=100, pil_kwargs={"compress_level": 3})
