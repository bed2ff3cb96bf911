"""The one figure that each command draws."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import colormaps, font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from numpy.typing import NDArray

if TYPE_CHECKING:
    from sgc_dgl.tasks.clustering import Clustering

MOST_CLASSES = 16
MOST_POINTS = 10_000
LONGEST_NAME = 22


def draw_training(path: Path, metrics: Mapping[str, Any], truth: NDArray, predicted: NDArray) -> None:
    """Validation accuracy against k, and the confusion matrix of the held-out nodes."""
    figure = Figure(figsize=(12, 5.6))
    left, right = figure.add_axes((0.075, 0.26, 0.33, 0.62)), figure.add_axes((0.6, 0.26, 0.38, 0.62))
    _curve(left, metrics["validation_accuracy_by_k"], metrics["settings"]["k"], "best validation accuracy")
    left.yaxis.set_major_formatter(PercentFormatter(1))
    left.set_title("How far to look (0 ignores the graph)")
    if len(truth):
        _confusion(right, truth.tolist(), predicted.tolist(), metrics["classes"])
        right.set_title(
            f"{len(truth):,} {metrics['scored_on']} nodes: {metrics['accuracy']:.1%} right\n"
            f"(with the features only, {metrics['features_only']['accuracy']:.1%})"
        )
    else:
        right.set_title("Too few labels to hold any out")
        right.set_axis_off()
    _save(figure, path)


def draw_clusters(path: Path, found: "Clustering") -> None:
    """The modularity against k, and the nodes in the plane where the clusters' centres lie furthest apart."""
    figure = Figure(figsize=(12, 5.6))
    left, right = figure.add_axes((0.075, 0.11, 0.3, 0.8)), figure.add_axes((0.42, 0.04, 0.56, 0.87))
    _curve(left, found.curve, found.k, "modularity")
    left.set_title("How far to look")

    shown = np.random.RandomState(0).permutation(len(found.labels))[:MOST_POINTS]
    labels, rows = found.labels[shown], found.embedding[shown]
    points = _in_two_dimensions(rows, labels)
    palette = colormaps["tab20"](np.r_[0:20:2, 1:20:2])
    size = np.clip(20_000 / len(points), 4, 50)
    right.scatter(points[:, 0], points[:, 1], size, palette[labels % len(palette)], alpha=0.75, linewidths=0)
    for label in np.unique(labels)[: len(palette)]:
        ring = {"boxstyle": "circle", "facecolor": "white", "edgecolor": palette[label % len(palette)], "linewidth": 2}
        x, y = np.median(points[labels == label], axis=0)
        right.text(x, y, str(label), ha="center", va="center", bbox=ring)
    count = f"{len(points):,}" + (f" of {len(found.labels):,}" if len(points) < len(found.labels) else "")
    right.set(title=f"{count} nodes, by their smoothed features and their cluster", xticks=[], yticks=[])
    _save(figure, path)


def _in_two_dimensions(rows: NDArray, labels: NDArray) -> NDArray:
    rows = np.pad(rows - rows.mean(axis=0), [(0, 0), (0, 1)])  # A single feature needs a second axis.
    centres = np.stack([rows[labels == label].mean(axis=0) for label in np.unique(labels)])
    # Two centres give only one direction, and then the nodes' own spread gives the other.
    _, directions = np.linalg.eigh(centres.T @ centres + 1e-3 * rows.T @ rows / len(rows))
    return rows @ directions[:, :-3:-1]


def _curve(axes: Axes, by_k: Mapping[int, float], chosen: int, name: str) -> None:
    """The k that were tried stand evenly spaced, since they grow by leaps."""
    axes.plot(list(by_k.values()), "o-")
    if chosen in by_k:
        style: dict[str, Any] = {"markersize": 14, "markerfacecolor": "none", "markeredgewidth": 2, "color": "C3"}
        axes.plot(list(by_k).index(chosen), by_k[chosen], "o", label=f"chosen: k = {chosen}", **style)
        axes.legend(borderpad=0.8)
    axes.set_xticks(range(len(by_k)), map(str, by_k))
    axes.set(xlabel="hops, k", ylabel=name)
    axes.margins(0.08)
    axes.grid(alpha=0.3)


def _confusion(axes: Axes, truth: list[str], predicted: list[str], classes: list[str]) -> None:
    """Counts, shaded by their share of the row. Rare classes share one row if there are too many."""
    common = [name for name, _ in Counter(truth + predicted).most_common()]
    shown = sorted(common if len(common) <= MOST_CLASSES else common[: MOST_CLASSES - 1])
    names = [_legible(name, classes.index(name)) for name in shown]
    names += [f"({len(common) - len(shown):,} others)"] * (len(shown) < len(common))
    places = {name: place for place, name in enumerate(shown)}
    counts = np.zeros((len(names), len(names)), int)
    np.add.at(counts, tuple([places.get(name, -1) for name in side] for side in (truth, predicted)), 1)
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)

    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    size = min(11, 420 / len(names) / (len(str(counts.max())) + 0.5))
    for row, column in np.argwhere(counts):
        colour = "white" if shares[row, column] > 0.55 else "black"
        axes.text(column, row, str(counts[row, column]), ha="center", va="center", color=colour, size=size)
    ticks: dict[str, Any] = {"ticks": range(len(names)), "labels": names, "parse_math": False, "size": 9}
    axes.set_xticks(**ticks, rotation=35, ha="right", rotation_mode="anchor")
    axes.set_yticks(**ticks)
    axes.set(xlabel="predicted class", ylabel="true class")


def _legible(name: str, position: int) -> str:
    """A class's name, shortened in the middle, or its place in metrics.json if the font lacks its letters."""
    letters = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    if not all(letters.get_char_index(ord(letter)) for letter in name):
        return f"classes[{position}]"
    half = LONGEST_NAME // 2
    return name if len(name) <= LONGEST_NAME else f"{name[:half]}\u2026{name[1 - half :]}"


def _save(figure: Figure, path: Path) -> None:
    figure.savefig(path, dpi=110, pil_kwargs={"compress_level": 3})
