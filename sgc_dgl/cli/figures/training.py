"""report.png: what the graph added, which columns mattered, how far to look, and where the model errs."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from numpy.typing import NDArray

from sgc_dgl.cli.figures.drawing import draw_search, legible, save
from sgc_dgl.cli.figures.errors import draw_confusion, draw_precision_and_recall, draw_predicted_against_true
from sgc_dgl.cli.predictions import NumberPredictions, Predictions
from sgc_dgl.cli.summary import SCORES, Metrics, contenders

_MOST_COLUMNS = 12
_COLOURS = {"with the graph": "C0", "features only": "C1"}


def draw_training(path: Path, metrics: Metrics, truth: NDArray, predictions: Predictions) -> None:
    """`truth` and `predictions` are those of the held-out nodes."""
    figure = Figure(figsize=(14, 10))
    margins = {"left": 0.06, "right": 0.98, "bottom": 0.13, "top": 0.96, "wspace": 0.42, "hspace": 0.25}
    (scores, columns), (hops, errors) = figure.subplots(2, 2, height_ratios=[4, 5], gridspec_kw=margins)
    _draw_importances(columns, metrics)
    _draw_hops(hops, metrics)

    positive = metrics.get("positive_class")
    if not len(truth):
        _leave_empty(scores, "Too few labels to hold any out")
        _leave_empty(errors, "")
    elif isinstance(predictions, NumberPredictions):
        draw_predicted_against_true(errors, truth, predictions.values)
    elif positive is not None and metrics["auc"] is not None:
        errors.remove()
        halves = errors.get_subplotspec().subgridspec(2, 1, hspace=0.5, height_ratios=[3, 1])
        upper, lower = figure.add_subplot(halves[0]), figure.add_subplot(halves[1])
        chance = predictions.chances[:, predictions.positive(truth)]
        draw_precision_and_recall(upper, truth == positive, chance, positive)
        draw_confusion(lower, truth.tolist(), predictions.values.tolist(), metrics["classes"])
    else:
        draw_confusion(errors, truth.tolist(), predictions.values.tolist(), metrics["classes"])
    if len(truth):
        _draw_scores(scores, metrics)
    save(figure, path)


def _draw_scores(axes: Axes, metrics: Metrics) -> None:
    """Scores share one axis. An error has the target's unit, so it is drawn as a share of the largest."""
    keys = [key for key in SCORES if metrics.get(key) is not None]
    rivals = contenders(metrics)
    largest_error = max(scores.get("mae") or 0 for scores in rivals.values()) or 1
    width = 0.84 / len(rivals)
    for place, (name, scores) in enumerate(rivals.items()):
        heights = [scores[key] / largest_error if key == "mae" else max(scores[key], 0) for key in keys]
        centres = np.arange(len(keys)) + (place - (len(rivals) - 1) / 2) * width
        bars = axes.bar(centres, heights, width, label=name, color=_COLOURS.get(name, "0.7"))
        axes.bar_label(bars, [format(scores[key], SCORES[key][1]).removesuffix("%") for key in keys], size=9, padding=2)
    axes.set_xticks(range(len(keys)), [SCORES[key][0] + (" (less is better)" if key == "mae" else "") for key in keys])
    axes.set(title=f"What the graph added, on {metrics['scored_nodes']:,} {metrics['scored_on']} nodes")
    axes.set(ylim=(0, 1.25), yticks=[])
    axes.legend(loc="upper center", ncols=len(rivals), frameon=False, columnspacing=1, handlelength=1, fontsize=9)


def _draw_importances(axes: Axes, metrics: Metrics) -> None:
    shares = dict(list(metrics["column_importances"].items())[:_MOST_COLUMNS])
    if not shares:
        _leave_empty(axes, "No columns were used")
        return
    prefix = "" if metrics["data"]["feature_columns"] else "column "
    names = [legible(prefix + name, f"column_importances[{place}]") for place, name in enumerate(shares)]
    colours = ["C3" if name in metrics["label_copies"] else "C0" for name in shares]
    bars = axes.barh(range(len(shares)), list(shares.values()), color=colours)
    remarks = dict.fromkeys(metrics["label_copies"], " (copies the label)")
    axes.bar_label(bars, [f"{share:.1%}{remarks.get(name, '')}" for name, share in shares.items()], padding=3)
    axes.set_yticks(range(len(shares)), names)
    axes.set(xlim=(0, 1.5 * max(shares.values()) or 1), ylim=(max(len(shares), 5) - 0.4, -0.6), xticks=[])
    n_columns = len(metrics["column_importances"])
    axes.set_title("Which columns mattered" + (f": {len(shares)} of {n_columns:,}" if len(shares) < n_columns else ""))


def _draw_hops(axes: Axes, metrics: Metrics) -> None:
    key = "r2" if metrics["task"] == "regression" else "accuracy"
    by_k = metrics[f"validation_{key}_by_k"]
    if not by_k:
        _leave_empty(axes, "")
        return
    draw_search(axes, by_k, metrics["settings"]["k"])
    if key == "accuracy":
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set(title="How far the linear model should look", xlabel="hops, k (0 ignores the graph)")
    axes.set_ylabel(f"best validation {SCORES[key][0]}")


def _leave_empty(axes: Axes, why: str) -> None:
    axes.text(0.5, 0.5, why, ha="center", va="center", size=12, color="0.4")
    axes.set_axis_off()
