"""The panels that show where a model is right and wrong."""

from collections import Counter

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from numpy.typing import NDArray
from sklearn.metrics import precision_recall_curve

from sgc_dgl.cli.figures.drawing import dot_size, legible, some_nodes

_MOST_CLASSES = 16
_HEAVY_TAIL = 20  # The greatest value is this many times the median.


def draw_confusion(axes: Axes, truth: list[str], predicted: list[str], classes: list[str]) -> None:
    """Counts, shaded by their share of the row. Rare classes share one row if there are too many."""
    common = [name for name, _ in Counter(truth + predicted).most_common()]
    shown = sorted(common if len(common) <= _MOST_CLASSES else common[: _MOST_CLASSES - 1])
    names = [legible(name, f"classes[{classes.index(name)}]") for name in shown]
    if len(shown) < len(common):
        names.append(f"({len(common) - len(shown):,} others)")
    places = {name: place for place, name in enumerate(shown)}
    rows, columns = ([places.get(name, len(shown)) for name in side] for side in (truth, predicted))
    counts = np.zeros((len(names), len(names)), int)
    np.add.at(counts, (rows, columns), 1)
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)

    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    n_digits = len(str(counts.max()))
    size = min(11, 400 / len(names) / (n_digits + 0.5))
    for row, column in np.argwhere(counts):
        colour = "white" if shares[row, column] > 0.55 else "black"
        axes.text(column, row, str(counts[row, column]), ha="center", va="center", color=colour, size=size)
    axes.set_xticks(range(len(names)), names, size=9, rotation=35, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(names)), names, size=9)
    axes.set(title="Which classes are confused", xlabel="predicted class", ylabel="true class")


def draw_precision_and_recall(axes: Axes, is_positive: NDArray[np.bool_], probability: NDArray, name: str) -> None:
    precision, recall, _ = precision_recall_curve(is_positive, probability)
    axes.plot(recall, precision, drawstyle="steps-post", label="by the model's probabilities")
    axes.axhline(is_positive.mean(), color="0.6", linestyle="--", label="at random")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set(xlabel="recall: how many are found", ylabel="precision: how many picks are right", ylim=(0, 1.03))
    axes.set_title(f"Picking out {legible(name, 'the rarer class')}")
    axes.legend(loc="lower left")
    axes.grid(alpha=0.3)


def draw_predicted_against_true(axes: Axes, truth: NDArray, predicted: NDArray) -> None:
    shown = some_nodes(len(truth))
    axes.scatter(truth[shown], predicted[shown], s=dot_size(len(shown)) / 2, alpha=0.6, linewidths=0)
    ends = [truth[shown].min(), truth[shown].max()]
    axes.plot(ends, ends, color="0.5", linewidth=1)
    median = np.median(truth)
    if 0 < _HEAVY_TAIL * median < truth.max():
        axes.set_xscale("symlog", linthresh=median)
        axes.set_yscale("symlog", linthresh=median)
    axes.set(title="Predicted against true", xlabel="true value", ylabel="predicted value")
    axes.grid(alpha=0.3)
